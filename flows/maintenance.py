"""Upkeep as a flow. Unless asked to, it deletes and archives nothing."""

from collections import Counter

from backlore.flows.steps import job, step, summarise
from backlore.home import Home
from backlore.upkeep.cleanup import clean, removable, tally
from backlore.upkeep.compact import compact
from backlore.upkeep.doctor import examine
from backlore.upkeep.retention import assess, count_zones
from backlore.warehouse.choices import choose
from backlore.writer.transaction import writing


@job("maintenance")
def maintenance(cleanup: bool = False, archive: bool = False) -> dict[str, int]:
    """Count duplicates, noise and ageing memories, compact the files, and mend what `doctor --fix` can."""
    home = Home()
    counts = _tidy(home, cleanup) | _age(home, archive) | _compact(home) | _check(home)
    summarise("maintenance", counts)
    return counts


@step
def _tidy(home: Home, delete: bool) -> dict[str, int]:
    with writing(home) as store:
        found = clean(store.db) if delete else removable(store.db)
    return tally(found) | {"deleted": len(found) if delete else 0}


@step
def _age(home: Home, archive: bool) -> dict[str, int]:
    with writing(home) as store:
        if archive:
            choose(store.db, [each["id"] for each in assess(store.db) if each["zone"] == "expired"], archived=True)
        return count_zones(assess(store.db))


@step
def _compact(home: Home) -> dict[str, int]:
    before = home.size()
    compact(home)
    return {"bytes_before": before, "bytes_after": home.size()}


@step
def _check(home: Home) -> dict[str, int]:
    statuses = Counter(finding["status"] for finding in examine(home, fix=True))
    return {"fixed": statuses["fixed"], "warnings": statuses["warning"], "errors": statuses["error"]}
