"""Lists transcripts behind an fsspec URL."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from backlore.errors import BackloreError, needs_extra
from backlore.model.source import Source

# What the file systems call a file's time in a listing.
_TIME_FIELDS = ("LastModified", "last_modified", "mtime", "updated", "modify")


class UnreachableError(BackloreError, ConnectionError):
    """A remote source did not answer. Trying again may help."""


def remote_sources(url: str, is_wanted: Callable[[str], bool]) -> list[Source]:
    """One listing gives every file's size and time. `is_wanted` gets each path below the URL."""
    try:
        import fsspec

        filesystem, root = fsspec.url_to_fs(url)
        found = filesystem.find(root, detail=True)
    except ImportError as error:
        raise BackloreError(f"reading {url} {needs_extra('remote')} ({error})") from None
    except Exception as error:  # each file system has faults of its own
        passing = re.search("Connect|Timeout", type(error).__name__)
        raise (UnreachableError if passing else BackloreError)(f"cannot list {url}: {error}") from None
    if not found:
        raise BackloreError(f"no such file or folder: {url}")
    # The URL is kept as it was given, because the listing's paths lack its host and anything chained to it.
    first, chain, rest = url.partition("::")
    folder = first if first.endswith("/") else first + "/"
    sources = []
    for path, details in found.items():
        below = path.removeprefix(root.rstrip("/")).lstrip("/")
        if not below or is_wanted(below):
            address = folder + below + chain + rest if below else url
            sources.append(Source(address, details["size"] or 0, _modified_ns(details)))
    return sources


def _modified_ns(details: dict[str, Any]) -> int:
    """0 where the listing has no time, so that a change of size alone is noticed."""
    time = next((details[name] for name in _TIME_FIELDS if details.get(name)), 0)
    if isinstance(time, str):
        time = datetime.fromisoformat(time if "-" in time else f"{time[:8]}T{time[8:]}Z")
    return int((time.timestamp() if isinstance(time, datetime) else time) * 1e9)
