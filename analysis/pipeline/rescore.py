"""Applies the scorer and the threshold to what is in the warehouse. No transcript is read and nothing is erased."""

import os
import time
from typing import Any

from backlore.analysis.pipeline.refresh import refresh, stale_sessions
from backlore.analysis.pipeline.version import Analyser
from backlore.config_file import save_setting
from backlore.errors import BackloreError
from backlore.files import read_text, write_atomically
from backlore.home import Home
from backlore.model.kinds import Kind
from backlore.model.selection import EVERYTHING, Selection
from backlore.settings import Settings
from backlore.warehouse.choices import choose
from backlore.warehouse.connection import Connection, column, reading, rows
from backlore.warehouse.runs import record_run
from backlore.warehouse.selection import selected_ids, where
from backlore.writer.transaction import writing

_SESSIONS = "kind = 'session'"
_PINNED = "id IN (SELECT id FROM choices WHERE name = 'threshold')"


def rescore(
    home: Home, threshold: float | None = None, selection: Selection = EVERYTHING, *, release: bool = True
) -> dict[str, Any]:
    """A threshold becomes the home setting or, with a selection, that of the selected sessions.

    With `release`, a new home threshold also replaces those that earlier `--threshold` flags gave to sessions.
    """
    started = time.monotonic()
    with reading(home) as db:
        if selection and not selected_ids(db, selection):
            raise BackloreError("nothing is in this project or space")
        before = set(column(db, "SELECT id FROM memories"))
    if threshold is not None and not selection:
        save_setting(home, "threshold", threshold)
    rescored = bring_up_to_date(home)
    with writing(home) as store:
        db, released = store.db, []
        if threshold is not None and selection:
            choose(db, selected_ids(db, selection.narrowed(kind=Kind.SESSION)), threshold=threshold)
        elif threshold is not None and release:
            released = column(
                db,
                "DELETE FROM choices WHERE name = 'threshold' AND id IN (SELECT id FROM session_details) RETURNING id",
            )
        store.folders.save()
        after = set(column(db, "SELECT id FROM memories"))
        in_force = store.settings.threshold if threshold is None else threshold
        [counts] = rows(
            db,
            f"""SELECT count(*) AS sessions, count(*) FILTER (stored) AS stored
            FROM candidates WHERE {_SESSIONS} AND {where(db, selection)}""",
        )
        summary = {
            "threshold": in_force,
            **counts,
            "rescored": rescored,
            "gained": len(after - before),
            "lost": len(before - after),
            "notes": exceptions(db, in_force, selection),
        }
        if released:
            summary["notes"].append(f"This replaces the threshold that a flag had given to {len(released)} sessions.")
        if threshold is not None and selection:
            summary["notes"].append("This holds for these sessions. For future ones, set it in .backlore.toml.")
        if rescored or before != after:
            record_run(db, "rescore", time.monotonic() - started, summary)
    return summary


def bring_up_to_date(home: Home) -> int:
    """Recompute the sessions that another scorer or release analysed, and return how many."""
    analyser = Analyser.of(home, Settings(home))
    with reading(home) as db:
        stale = stale_sessions(db, analyser)
    refresh(home, stale)
    return len(stale)


def exceptions(db: Connection, threshold: float, selection: Selection = EVERYTHING) -> list[str]:
    """Sentences on the sessions that do not follow this threshold."""
    groups = rows(
        db,
        f"""SELECT {_PINNED} AS pinned, count(*) AS sessions,
            string_agg(DISTINCT project, ', ' ORDER BY project) AS names
        FROM candidates WHERE {_SESSIONS} AND {where(db, selection)} AND threshold != {threshold}
            AND ({_PINNED} OR folder IN (SELECT folder FROM folders WHERE threshold IS NOT NULL))
        GROUP BY ALL ORDER BY ALL""",
    )
    return [
        f"{each['sessions']} sessions keep the threshold that a --threshold flag gave them; "
        f"`backlore rescore --threshold {threshold:g}` replaces it."
        if each["pinned"]
        else f"{each['sessions']} sessions follow the threshold in their project's .backlore.toml ({each['names']})."
        for each in groups
    ]


def set_personal_model(home: Home, name: str, weights: str | None) -> None:
    """None goes back to the default. The model that is replaced is kept beside it."""
    home.create()
    path = home.path(name)
    if read_text(path) not in (None, weights):
        os.replace(path, f"{path}.previous")
    if weights:
        write_atomically(path, weights.encode())
