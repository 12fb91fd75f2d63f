"""Prices the store's models when somebody asks for a cost, so that no backfill or capture waits for it."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from fnmatch import fnmatchcase

from backlore.home import Home
from backlore.settings import Settings
from backlore.warehouse.connection import Connection, is_writable, reading, snapshot
from backlore.warehouse.prices import Price, models_to_price, save_prices

_NEEDS_PRICES = r"(?i)usage|outcomes|prices"  # every view with a cost has one of these in its name


@contextmanager
def priced_snapshot(home: Home) -> Iterator[Connection]:
    """Like `snapshot`, with every model looked up."""
    from importlib.metadata import version

    own_prices = Settings(home).prices
    edition = json.dumps([version("backlore"), version("genai-prices"), own_prices])
    with reading(home) as db:
        if models := models_to_price(db, edition):
            save_prices(db, edition, {model: _prices_of(model, own_prices) for model in models})
        if not is_writable(home):  # then this is a private copy already, and the only one with the prices
            yield db
            return
    with snapshot(home) as db:
        yield db


def snapshot_for(home: Home, query: str) -> AbstractContextManager[Connection]:
    """A snapshot on which to run the user's own query."""
    return priced_snapshot(home) if re.search(_NEEDS_PRICES, query) else snapshot(home)


def _prices_of(model: str, own_prices: Mapping[str, Mapping[str, float]]) -> list[Price]:
    """The user's price for this name, else for the longest pattern that matches it, else the list's."""
    patterns = [each for each in own_prices if fnmatchcase(model.lower(), each.lower().replace("[", "[[]"))]
    if patterns:
        return [Price(model, "settings", own_prices[max(patterns, key=lambda each: ("*" not in each, len(each)))])]
    from backlore.analytics.list_prices import list_prices

    return list_prices(model)
