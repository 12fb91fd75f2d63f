"""The `prices` table, from which the view `usage` gets its costs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from backlore.warehouse.connection import Connection, Row, column, get_state, insert, set_state

RATES = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
# The widest spans.
DATES, MINUTES, TOKENS = (date(1970, 1, 1), date.max), (0, 24 * 60), (0, 2**62)
_EDITION = "prices"


@dataclass(frozen=True)
class Price:
    model: str
    source: str  # "list" or "settings"
    rates: Mapping[str, float]  # US dollars for a million tokens: "input", "output", and perhaps the rest of RATES
    dates: tuple[date, date] = DATES
    minutes: tuple[int, int] = MINUTES
    tokens: tuple[int, int] = TOKENS

    def as_row(self) -> Row:
        """Cached tokens with no price of their own cost what other input does."""
        rates = {"cache_read": self.rates["input"], "cache_write": self.rates["input"], **self.rates}
        rates.setdefault("cache_write_1h", rates["cache_write"])
        spans = {"date": self.dates, "minute": self.minutes, "tokens": self.tokens}
        return {
            "model": self.model,
            "source": self.source,
            **{
                f"{end}_{name}": at
                for name, span in spans.items()
                for end, at in zip(("from", "to"), span, strict=True)
            },
            **{name: float(rates[name]) for name in RATES},
        }


def models_to_price(db: Connection, edition: str) -> list[str]:
    """The models that have not been looked up in this edition of the prices."""
    known = "SELECT model FROM prices" if get_state(db, _EDITION) == edition else "SELECT NULL"
    return column(db, f"SELECT DISTINCT model FROM events WHERE model IS NOT NULL EXCEPT {known}")


def save_prices(db: Connection, edition: str, found: Mapping[str, Sequence[Price]]) -> None:
    db.begin()
    if get_state(db, _EDITION) != edition:
        db.execute("DELETE FROM prices")
        set_state(db, _EDITION, edition)
    insert(db, "prices", [price.as_row() for prices in found.values() for price in prices])
    insert(db, "prices", [{"model": model} for model, prices in found.items() if not prices])
    db.commit()
