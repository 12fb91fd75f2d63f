"""SQL that the queries on costs, outcomes and failures share."""

from collections.abc import Sequence

from backlore.model.selection import Selection
from backlore.model.text import one_line
from backlore.warehouse.connection import Connection
from backlore.warehouse.selection import where


def reported(db: Connection, selection: Selection) -> str:
    """A subquery for the selected rows of `candidates` that the gate lets a report show."""
    return f"(FROM candidates WHERE NOT is_copy AND NOT withheld AND {where(db, selection)})"


def during(selection: Selection, time: str) -> str:
    """A condition that a time column is within the selection's dates."""
    bounds = ((">=", selection.since), ("<", selection.before))
    return " AND ".join(f"epoch({time}) {sign} {at}" for sign, at in bounds if at is not None) or "true"


def local(time: str, period: str = "day") -> str:
    """The day, the week's Monday or the month of a time column, as text, in the user's zone."""
    return (
        f"strftime(date_trunc('{period}', timezone('UTC', {time})), '{'%Y-%m' if period == 'month' else '%Y-%m-%d'}')"
    )


def unquoted(text: str, withdrawn: Sequence[str]) -> str:
    """A title or a summary without the lines that quote a withdrawn lesson, whole or in part."""
    quotes = [one_line(each) for each in withdrawn]

    def quotes_one(line: str) -> bool:
        words = one_line(line).rstrip("…")
        parts = filter(None, (words, words.partition(": ")[2]))  # a summary's line starts with a label
        return any(each[:40] in part or (len(part) > 20 and part in each) for part in parts for each in quotes)

    return "\n".join(line for line in text.split("\n") if not quotes_one(line))
