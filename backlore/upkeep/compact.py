"""Rewrites the store's files. DuckDB and the index only mark rows as deleted, and keep their bytes."""

import os
from contextlib import suppress

from backlore.home import Home
from backlore.search.publish import publish
from backlore.settings import Settings
from backlore.warehouse.connection import connect, get_state, locked, set_state
from backlore.warehouse.rewriting import MAY_QUOTE, find_files, remove_files, rewrite
from backlore.writer.erase import UNCOMPACTED

_LITTER = ("snapshots/**", "spill/**", "*.partial", "index/*.partial")  # what killed processes leave


def compact(home: Home) -> None:
    settings = Settings(home)
    with locked(home), connect(home.warehouse) as db:
        # Listed first and removed last, so that a process that is still using one has long finished with it.
        litter = find_files(home.folder, _LITTER)
        rewrite(db, home.warehouse)
        publish(home, settings, db, afresh=True)
        for path in litter:
            with suppress(FileNotFoundError):
                os.unlink(path)
        if get_state(db, UNCOMPACTED):
            remove_files(home.folder, MAY_QUOTE)
            set_state(db, UNCOMPACTED, "")
