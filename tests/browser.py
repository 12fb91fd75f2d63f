"""Fixtures for pages in real Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.explorer import QUIET
from tests.support import Machine


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        environment = Machine(tmp_path_factory.mktemp("browser")).env
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET, env=environment)


@pytest.fixture
def open_page(browser):
    """Opens a file. Fails the test on any console message, script error, request or markup that took effect."""
    page, faults, requests, opened = browser.new_page(), [], [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda event: faults.append(event))
    page.on("request", lambda request: requests.append(request.url))

    def go(path):
        opened.append(path.as_uri())
        page.goto(opened[-1])
        return page

    yield go
    assert page.evaluate("window.ran") is None and page.locator("img, u, i").count() == 0
    assert (faults, set(requests)) == ([], set(opened))
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.close()
