"""The commit step's frame: every change is one transaction, after which the index is brought up to date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from backlore.analytics.publish import publish_hints
from backlore.errors import BackloreError
from backlore.files import read_text, write_atomically
from backlore.home import Home
from backlore.policy.catalog import Catalog
from backlore.search.index import is_sound
from backlore.search.publish import publish
from backlore.settings import Settings
from backlore.warehouse.connection import Connection, connect, locked, reading
from backlore.warehouse.thresholds import apply_thresholds
from backlore.writer.folders import Folders
from backlore.writer.links import relink
from backlore.writer.wordings import regroup


@dataclass(frozen=True)
class Store:
    home: Home
    settings: Settings
    db: Connection
    folders: Folders


@contextmanager
def writing(home: Home, *, indexed: bool = True) -> Iterator[Store]:
    """Change any table inside this block. On an exception nothing is kept.

    Pass `indexed=False` when the block changes nothing that the index holds.
    """
    settings, refusal = Settings(home), None
    with locked(home):
        with connect(home.warehouse) as db:
            before = _stamp(home, settings)
            store = _begin(home, settings, db)
            try:
                yield store
                store.folders.save()
                db.commit()
            except BackloreError as error:
                # The change may be refused because a run that was killed before publishing had already made it.
                db.rollback()
                refusal = error
            was_current = before == read_text(_stamp_path(home)) and is_sound(home, Catalog.published(home).generation)
            if not was_current or store.folders.changed or (indexed and _stamp(home, settings) != before):
                db.begin()
                relink(db)
                regroup(db)
                db.commit()
                publish(home, settings, db)
                publish_hints(home, db)
        if (after := _stamp(home, settings)) != read_text(_stamp_path(home)):
            write_atomically(_stamp_path(home), after.encode())
    if refusal:
        raise refusal


@contextmanager
def rehearsing(home: Home) -> Iterator[Store]:
    """Like `writing`, but every change is taken back: a dry run by the same code."""
    with reading(home) as db:
        yield _begin(home, Settings(home), db)
        db.rollback()


def _begin(home: Home, settings: Settings, db: Connection) -> Store:
    db.begin()
    apply_thresholds(db, settings)
    return Store(home, settings, db, Folders(db, settings))


def _stamp(home: Home, settings: Settings) -> str:
    """Changes with any commit. While it is the one saved beside the index, there is nothing to compare or publish."""
    files = (os.stat(path) for path in (home.warehouse, home.warehouse + ".wal") if os.path.exists(path))
    versions = [(file.st_ino, file.st_size, file.st_mtime_ns) for file in files]
    return repr([settings.embedding_model, settings.thresholds, versions])


def _stamp_path(home: Home) -> str:
    return os.path.join(home.index, "stamp")
