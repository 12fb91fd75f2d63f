"""Remembers what each session has been told, so that it is told nothing twice. The records hold only ids."""

import os
import time
import zlib

from backlore.files import read_text
from backlore.home import Home

_FOLDER = "told"
_KEPT_SECONDS = 30 * 86400


def read_told(home: Home, session: str) -> list[str] | None:
    """None for a session that has had no briefing and no answer."""
    text = read_text(_path(home, session)) if session else None
    return None if text is None else text.split()


def save_told(home: Home, session: str, ids: set[str], *, is_new: bool) -> None:
    """A store that cannot be written to still answers."""
    try:
        folder, path = home.subfolder(_FOLDER), _path(home, session)
        with open(path, "w") as file:
            file.write(" ".join(ids))
        # Looking at every record takes time, so one new session in sixteen does it.
        for entry in os.scandir(folder) if is_new and path.endswith("0") else ():
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(entry.path)
    except OSError:
        return


def _path(home: Home, session: str) -> str:
    return home.path(_FOLDER, f"{zlib.crc32(session.encode(errors='replace')):08x}")
