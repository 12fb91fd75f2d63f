"""A file that may hold transcripts."""

from typing import NamedTuple


class Source(NamedTuple):
    path: str
    size: int = 0
    modified_ns: int = 0
    fault: str | None = None  # why it could not even be looked at
