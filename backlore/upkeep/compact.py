"""Rewrites the store's files. DuckDB and the index only mark rows as deleted, and keep their bytes."""

import os
from contextlib import suppress
from glob import glob

from backlore.analytics.publish import publish_hints
from backlore.home import Home
from backlore.search.publish import publish
from backlore.settings import Settings
from backlore.warehouse.connection import LAYOUT, connect, get_state, literal, set_state, turn
from backlore.writer.erase import UNCOMPACTED

_LITTER = ("snapshots/**", "spill/**", "*.partial", "index/*.partial")  # what killed processes leave
_MAY_QUOTE = ("logs/*.log*", "reports/**")


def compact(home: Home) -> None:
    """The old warehouse stays whole until the new one takes its name."""
    fresh = home.path("compacting.duckdb")
    settings = Settings(home)
    with turn(home):
        # Listed first and removed last, so that a process that is still using one has long finished with it.
        litter = _find(home, _LITTER)
        _remove(fresh, fresh + ".wal")
        try:
            with connect(home.warehouse) as db:
                db.execute("CHECKPOINT store")
                db.execute(f"ATTACH {literal(fresh)} AS fresh ({LAYOUT})")
                db.execute("COPY FROM DATABASE store TO fresh; CHECKPOINT fresh")
            os.chmod(fresh, 0o600)
            os.replace(fresh, home.warehouse)
        finally:
            _remove(fresh, fresh + ".wal")
        with connect(home.warehouse) as db:
            publish(home, settings, db, afresh=True)
            publish_hints(home, db)
            _remove(*litter)
            if get_state(db, UNCOMPACTED):
                _remove(*_find(home, _MAY_QUOTE))
                set_state(db, UNCOMPACTED, "")


def _find(home: Home, patterns: tuple[str, ...]) -> list[str]:
    return [home.path(path) for pattern in patterns for path in glob(pattern, root_dir=home.folder, recursive=True)]


def _remove(*paths: str) -> None:
    for path in filter(os.path.isfile, paths):
        with suppress(FileNotFoundError):
            os.unlink(path)
