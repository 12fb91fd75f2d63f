"""What changed in a period, beside the one before it."""

from dataclasses import dataclass

from backlore.analysis.reports.quoting import Quoter
from backlore.model.dates import local_day
from backlore.model.results import Result
from backlore.model.selection import Selection
from backlore.warehouse.connection import Connection
from backlore.warehouse.failures import RecurringError, recurring_errors
from backlore.warehouse.history import Highlight, new_lessons
from backlore.warehouse.outcomes import Outcomes, outcomes_of
from backlore.warehouse.usage import TOTAL, Spending, spending

_MOST = 5


@dataclass(frozen=True)
class Period:
    first_day: str
    last_day: str
    usage: Spending
    outcomes: Outcomes  # of the sessions that were active in it


@dataclass(frozen=True)
class CostChange:
    project: str | None
    cost_usd: float | None  # None if it used only unpriced models
    previous_cost_usd: float | None


@dataclass(frozen=True)
class Digest(Result):
    period: Period
    previous: Period
    projects: list[CostChange]  # those whose cost moved most
    lessons: list[Highlight]
    memories: list[Highlight]
    errors: list[RecurringError]


def digest_of(db: Connection, selection: Selection, since: float, before: float, quoter: Quoter | None) -> Digest:
    """Times are in epoch seconds. With no `quoter`, it holds no words from transcripts."""
    now = selection.narrowed(since=since, before=before)
    then = selection.narrowed(since=2 * since - before, before=since)
    costs, earlier = ({row.name: row.cost_usd for row in spending(db, each, "project")} for each in (now, then))
    changes = [CostChange(name, costs.get(name, 0), earlier.get(name, 0)) for name in costs | earlier]
    changes.sort(key=lambda each: -abs((each.cost_usd or 0) - (each.previous_cost_usd or 0)))
    return Digest(
        _period(db, selection, since, before),
        _period(db, selection, 2 * since - before, since),
        changes[:_MOST],
        new_lessons(db, now, _MOST) if quoter else [],
        quoter.best_memories(now, _MOST) if quoter else [],
        recurring_errors(db, now, _MOST) if quoter else [],
    )


def _period(db: Connection, selection: Selection, since: float, before: float) -> Period:
    selection = selection.narrowed(since=since, before=before)
    [usage], [outcomes] = spending(db, selection, TOTAL), outcomes_of(db, selection)["all"] or [Outcomes()]
    return Period(local_day(since), local_day(before - 1), usage, outcomes)
