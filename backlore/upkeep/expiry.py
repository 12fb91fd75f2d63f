"""Finds transcripts that their client will delete before they have been stored."""

from backlore.home import Home
from backlore.upkeep.found_clients import WARNING_DAYS, found_clients

__all__ = ["WARNING_DAYS", "waiting_transcripts"]


def waiting_transcripts(home: Home) -> tuple[int, list[str]]:
    """How many transcripts are new or changed, and the paths of those that are about to expire."""
    found = found_clients(home)
    return sum(each.waiting for each in found), [path for each in found for path in each.expiring]
