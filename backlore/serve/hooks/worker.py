"""The process that a capture hook leaves behind: it empties the spool and exits. Its stdin is the worker's lock."""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from backlore.files import read_text
from backlore.home import Home
from backlore.logs import HOOK_ERRORS, log
from backlore.serve.hooks.spool import CHANGED, ENDED, SEEN, TAKEN, Spool

if TYPE_CHECKING:
    from backlore.serve.hooks.spool import Capture

# Also gives a client the time to write the turn that its event is about.
_POLL_SECONDS = 0.3
_NICENESS = 5


def take_in(home: Home, captures: list[Capture]) -> str:
    from backlore.analysis.pipeline import capture  # late, since a waiting worker should stay small

    return capture.take_in(home, captures)


def work(spool: Spool, lock: int | None) -> None:
    abandoned = spool.keys(TAKEN)
    while lock is not None:
        while abandoned or _has_work(spool):
            time.sleep(_POLL_SECONDS)
            due = _claim(spool)
            _finish(spool, due)
            # One by one and last, in case one of them is what stopped the worker before.
            for key in abandoned - due:
                _finish(spool, {key})
            abandoned = set()
        os.close(lock)
        # A hook that came just now found the lock held, and counts on this worker.
        lock = spool.lock() if _has_work(spool) else None


def _has_work(spool: Spool) -> bool:
    return bool(spool.keys(ENDED) or spool.keys(CHANGED))


def _claim(spool: Spool) -> set[str]:
    ended, changed = spool.keys(ENDED), spool.keys(CHANGED)
    held_back = {key for key in spool.keys(SEEN) - ended if spool.is_held_back(key)}
    for key in spool.keys(SEEN) - held_back:
        os.unlink(spool.path(key, SEEN))
    for state, keys in ((CHANGED, changed - held_back), (ENDED, ended)):
        for key in keys:
            os.replace(spool.path(key, state), spool.path(key, TAKEN))
    for key in changed - held_back - ended:
        spool.hold_back(key)
    return ended | (changed - held_back)


def _finish(spool: Spool, keys: set[str]) -> None:
    """After a fault the entries stay, for the next worker."""
    captures = []
    for key in keys:
        with suppress(ValueError):  # a power cut can leave an entry empty
            captures.append(json.loads(read_text(spool.path(key, TAKEN)) or ""))
    try:
        if captures:
            take_in(spool.home, captures)
    except Exception as error:
        log(spool.home, HOOK_ERRORS, f"capture worker: {type(error).__name__}: {error}")
        return
    for key in keys:
        os.unlink(spool.path(key, TAKEN))


if __name__ == "__main__":
    os.nice(_NICENESS)
    # Another descriptor takes over the lock, so that no child process can inherit it.
    inherited_lock = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    work(Spool(Home(sys.argv[1])), inherited_lock)
