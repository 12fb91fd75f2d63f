"""Finds transcripts that their client will delete before they have been stored."""

import math
import os
import time
from contextlib import suppress

from backlore.clients.folders import client_roots, transcript_folders
from backlore.clients.setup import jsonc
from backlore.files import read_text
from backlore.home import Home
from backlore.ingest.discover import discover
from backlore.ingest.plan import group, plan
from backlore.settings import Settings
from backlore.warehouse.connection import reading
from backlore.writer.folders import Folders

WARNING_DAYS = 7
_DEFAULT_DAYS = 30
_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


def waiting_transcripts(home: Home) -> tuple[int, list[str]]:
    """How many transcripts are new or changed, and the paths of those that are about to expire."""
    settings = Settings(home)
    units = [unit for unit in group(discover(transcript_folders())) if not settings.excludes(unit[0].path)]
    with reading(home) as db:
        waiting = [unit[-1] for unit in plan(db, Folders(db, settings), units).to_read]
    expiring = []
    for client in ("claude-code", "gemini"):
        root = os.path.abspath(client_roots()[client])
        oldest_safe = (time.time() - (_days_kept(root) - WARNING_DAYS) * 86400) * 1e9
        expiring += [each.path for each in waiting if each.path.startswith(root) and each.modified_ns < oldest_safe]
    return len(waiting), expiring


def _days_kept(root: str) -> float:
    """Claude Code has `cleanupPeriodDays`, and Gemini CLI `general.sessionRetention`."""
    with suppress(ValueError, AttributeError, LookupError, TypeError):  # not set
        settings = jsonc.load(read_text(os.path.join(root, "settings.json")) or "")
        if "cleanupPeriodDays" in settings:
            return float(settings["cleanupPeriodDays"])
        retention = settings["general"]["sessionRetention"]
        if retention.get("enabled") is False:
            return math.inf
        return float(retention["maxAge"][:-1]) * _DAYS_IN[retention["maxAge"][-1]]
    return _DEFAULT_DAYS
