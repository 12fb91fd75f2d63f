import json
import shutil
from datetime import datetime

import pytest
from playwright.sync_api import sync_playwright

from tests.support import SAMPLE, VALUABLE, Machine

MARKUP = "</script><script>window.ran=1</script><img src=x.png onerror=window.ran=1><b>zq"
FAILURE = ("Bash", {"command": "make test"}, f"error: {MARKUP} on line 12", True)
EDIT, PASS = ("Edit", {"file_path": "/code/shop/<i>zq.py"}), ("Bash", {"command": "make test"}, "ok")
QUIET = [
    "--no-first-run",
    *(f"--disable-{each}" for each in ("gpu", "quic", "background-networking", "component-update", "sync")),
]


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """Both reports, with and without text, on the sample and three sessions that are full of markup."""
    machine = Machine(tmp_path_factory.mktemp("reports"))
    endings = {"seen": [FAILURE], "worked-around": [FAILURE, PASS], "fixed": [FAILURE, EDIT, PASS]}
    for day, (name, calls) in enumerate(endings.items(), 1):
        turns = [f"{MARKUP} {name}", VALUABLE[1].replace("clock skew", MARKUP), *VALUABLE[2:], *calls]
        machine.transcript(name, turns, cwd="/code/<u>a|b", start=datetime(2026, 10, day))
    machine.run("backfill", SAMPLE, machine.home / ".claude")
    machine.run("rescore", "--threshold", 3)
    extra = [{"file": "fixed.jsonl", "keep": False}, {"file": MARKUP, "keep": True}]
    lines = (SAMPLE.parent / "labels.jsonl").read_text().splitlines()[:35] + list(map(json.dumps, extra))
    (machine.work / "labels.jsonl").write_text("\n".join(lines))
    for command in (["report"], ["tune", "--labels", "labels.jsonl"]):
        machine.run(*command, "--out", "full")
        machine.run(*command, "--out", "bare", "--no-text")
    return machine


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        environment = Machine(tmp_path_factory.mktemp("browser")).env
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET, env=environment)


@pytest.fixture
def open_page(browser, reported):
    """Fails the test on any console message, script error, request or markup that took effect."""
    page, faults, requests, opened = browser.new_page(), [], [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: requests.append(request.url))

    def go(name):
        opened.append((reported.work / name).as_uri())
        page.goto(opened[-1])
        return page

    yield go
    assert page.evaluate("window.ran") is None and page.locator("img, u, i").count() == 0
    assert (faults, requests) == ([], opened)
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.close()


def shown(page, *names):
    return [int(page.locator(f"[data-show={name}]").inner_text()) for name in names]


def document(machine, name):
    return json.loads((machine.work / name).read_text())


def test_the_slider_drives_the_tuning_report(reported, open_page):
    sweep, page = document(reported, "full/tuning.json")["sweep"], open_page("full/tuning.html")
    slider, names = (
        page.get_by_label("Threshold", exact=False).and_(page.locator("input")),
        ("tp", "fp", "fn", "tn", "kept"),
    )
    for tenths in (100, 47, 0):
        slider.fill(f"{tenths / 10:g}")
        row = sweep[tenths]
        assert shown(page, *names) == [row[name] for name in names]
        assert page.locator("#flips .gained, #flips .lost").count() == row["gained"] + row["lost"]
        assert page.locator("#mistakes li").count() == row["fp"] + row["fn"]
        assert page.locator("circle[data-dot=recall]").get_attribute("cx") == f"{tenths}%"
    assert "<script>window.ran=1</script>" in page.locator("#mistakes").inner_text()
    slider.press("ArrowRight")
    assert page.locator("output").inner_text() == "0.1"
    page.get_by_role("button", name="Now").click()
    assert shown(page, "gained", "lost") == [0, 0]


@pytest.mark.parametrize("name", ["tuning", "history"])
def test_no_text_leaves_out_all_transcript_text(reported, open_page, name):
    assert "<u>a|b" in open_page(f"bare/{name}.html").inner_text("main")
    words = [row["title"] for row in reported.query("FROM sessions") if len(row["title"]) > 25]
    for path in (reported.work / "bare").glob(f"{name}.*"):
        assert [each for each in (*words, "zq", ".py", "connection slots") if each in path.read_text()] == []
    assert (reported.work / f"full/{name}.html").stat().st_mode & 0o077 == 0
    assert r"| \<u\>a\|b |" in (reported.work / f"full/{name}.md").read_text()


def test_an_empty_store_gives_empty_reports(machine):
    assert (machine.json("report")["sessions"], machine.json("tune")["labels"]) == (0, 0)
