"""SQL that the queries on costs, outcomes and failures share."""

from backlore.model.selection import Selection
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
