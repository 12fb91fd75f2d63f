"""A file that may hold transcripts."""

import os
import stat
from typing import NamedTuple


class Source(NamedTuple):
    """It is read again when its size, time or stamp changes. One session of a database is `<file>#<session>`."""

    path: str
    size: int = 0
    modified_ns: int = 0
    fault: str | None = None  # why it could not even be looked at
    stamp: int = 0  # a fingerprint of whatever else the reading depends on, such as a title in a side file
    client: str | None = None  # who reads it, where its records could not tell


Unit = tuple[Source, ...]  # the files that are read together, oldest first


def source_at(path: str) -> Source:
    if not path.isprintable():
        return Source(path.encode(errors="replace").decode(), fault="the file's name is not printable UTF-8")
    try:
        status = os.stat(path)
    except OSError as error:
        return Source(path, fault=error.strerror)
    return Source(
        path, status.st_size, status.st_mtime_ns, None if stat.S_ISREG(status.st_mode) else "not a regular file"
    )
