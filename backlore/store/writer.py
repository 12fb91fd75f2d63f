"""The commit step's frame: every change is one transaction, after which the index is brought up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from backlore.errors import BackloreError
from backlore.home import Home
from backlore.settings import Settings
from backlore.store.folders import Folders
from backlore.store.links import relink
from backlore.store.publish import publish
from backlore.store.warehouse import Connection, connect, reading, set_state, turn


@dataclass(frozen=True)
class Store:
    home: Home
    settings: Settings
    db: Connection
    folders: Folders


@contextmanager
def writing(home: Home) -> Iterator[Store]:
    """Change any table inside this block. On an exception nothing is kept."""
    settings = Settings(home)
    with turn(home), connect(home.warehouse) as db:
        store = _begin(home, settings, db)
        try:
            yield store
        except BackloreError:
            # The change may be refused because a run that was killed before publishing had already made it.
            db.rollback()
            publish(home, settings, db)
            raise
        store.folders.save()
        relink(db)
        db.commit()
        publish(home, settings, db)


def republish(home: Home, *, afresh: bool) -> None:
    """Bring the index up to date, or build a new one."""
    with turn(home), connect(home.warehouse) as db:
        publish(home, Settings(home), db, afresh=afresh)


@contextmanager
def rehearsing(home: Home) -> Iterator[Store]:
    """Like `writing`, but every change is taken back: a dry run by the same code."""
    with reading(home) as db:
        yield _begin(home, Settings(home), db)
        db.rollback()


def _begin(home: Home, settings: Settings, db: Connection) -> Store:
    db.begin()
    set_state(db, "threshold", str(settings.threshold))
    return Store(home, settings, db, Folders(db, settings))
