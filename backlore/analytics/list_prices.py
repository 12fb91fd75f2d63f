"""Reads a model's list prices from genai-prices. Importing that takes longer than a whole rerun, so load this late."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from itertools import pairwise, product

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, StartDateConstraint, TieredPrices, TimeOfDateConstraint

from backlore.warehouse.prices import DATES, MINUTES, RATES, TOKENS, Price

_FAST = {"speed": "fast"}


def list_prices(name: str) -> list[Price]:
    """Empty for a model that the library does not know."""
    if (model := _find(name)) is None:
        return []
    # Readers name a request in Claude's dearer fast mode "<model>-fast". Some other models are simply called that.
    is_fast = name.endswith("-fast") and "-fast" not in model.id
    variants = [each for each in model.price_variants or () if is_fast and each.when == _FAST]
    if is_fast and not variants:
        return []
    constraints = [each.constraint for each in (*(model.prices if isinstance(model.prices, list) else ()), *variants)]
    dates = {each.start_date for each in constraints if isinstance(each, StartDateConstraint)}
    windows = [each for each in constraints if isinstance(each, TimeOfDateConstraint)]
    minutes = {_utc_minute(edge) for each in windows for edge in (each.start_time, each.end_time)}
    found = []
    for days, span in product(pairwise(sorted({*dates, *DATES})), pairwise(sorted({*minutes, *MINUTES}))):
        moment = datetime.combine(days[0], time(*divmod(span[0], 60)), UTC)
        for tokens, rates in _tiers(model.get_prices(moment, _FAST if is_fast else None)):
            found.append(Price(name, "list", rates, days, span, tokens))
    return found


def _find(name: str) -> ModelInfo | None:
    """By its name, as "provider/model", or without a gateway's wrapping, as in "us.anthropic.claude-…-v1:0"."""
    provider, _, rest = name.partition("/")
    bare = re.sub(r"^.*/|^(?:\w+\.)?anthropic\.|-v\d+:\d+$|@\w+$|\[\w+\]$", "", name)
    for reference, provider_id in ((name, None), *[(rest, provider)] * bool(rest), (bare, None), (name, "openrouter")):
        with suppress(LookupError):
            return get_snapshot().find_provider_model(reference, None, provider_id, None)[1]
    return None


def _tiers(prices: ModelPrice) -> Iterator[tuple[tuple[int, int], dict[str, float]]]:
    """A request of more input tokens than a tier's start pays that tier's price for all its tokens."""
    given = {rate: price for rate in RATES if (price := vars(prices).get(f"{rate}_mtok")) is not None}
    if not {"input", "output"} <= given.keys():
        return
    tiered = {rate: each if isinstance(each, TieredPrices) else TieredPrices(each, []) for rate, each in given.items()}
    starts = {tier.start + 1 for each in tiered.values() for tier in each.tiers}
    for low, high in pairwise(sorted({*starts, *TOKENS})):
        reached = {rate: [each.base, *(t.price for t in each.tiers if low > t.start)] for rate, each in tiered.items()}
        yield (low, high), {rate: float(each[-1]) for rate, each in reached.items()}


def _utc_minute(edge: time) -> int:
    moment = datetime.combine(date(2000, 1, 2), edge, edge.tzinfo or UTC).astimezone(UTC)
    return moment.hour * 60 + moment.minute
