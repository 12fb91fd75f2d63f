"""A client's live SQLite database. Each session in it is a source of its own, named `<database>#<session id>`."""

from __future__ import annotations

import re

_SESSION_OR_LOG = re.compile(r"(.*\.(?:db|vscdb))(?:#([^/\\]*)|-wal)")


def file_of(path: str) -> str:
    """The file that holds a source: `a.db` for `a.db#ses_1` and for `a.db-wal`. Any other path is its own file."""
    found = _SESSION_OR_LOG.fullmatch(path)
    return found[1] if found else path


def session_in(path: str) -> str | None:
    """`ses_1` for `a.db#ses_1`; None for a whole database."""
    found = _SESSION_OR_LOG.fullmatch(path)
    return found[2] if found else None
