"""Finds the files that may be transcripts."""

import os
import re
import stat
from collections.abc import Iterator, Sequence

from backlore.errors import BackloreError
from backlore.model.source import Source

_SUFFIXES = (".jsonl", ".json", ".ndjson", ".zst")
_NEVER_ENTERED = frozenset({".git", "node_modules", "tool-results"})


def discover(paths: Sequence[str]) -> list[Source]:
    """The given files, and the JSON-like files in the given folders, each once and in order of path."""
    found: dict[str, Source] = {}
    entered: set[str] = set()
    for path in map(located, paths):
        if "://" in path:
            from backlore.ingest.remote import remote_sources

            found.update((source.path, source) for source in remote_sources(path, _is_wanted_below))
            continue
        found.update(
            (source.path, source) for source in (_walk(path, entered) if os.path.isdir(path) else [source_at(path)])
        )
    return sorted(found.values())


def located(given: str) -> str:
    """A URL that is fit to store, or the full form of a local path that exists."""
    if re.search(r"://([^/]*:[^/]*@|.*\?)", given):
        raise BackloreError("a URL is stored with its sessions, so give its password or token in the environment")
    if "://" in given:
        return given
    if not os.path.exists(path := os.path.abspath(os.path.expanduser(given))):
        raise BackloreError(f"no such file or folder: {given}")
    return path


def is_candidate(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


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


def _is_wanted_below(path: str) -> bool:
    return is_candidate(path) and _NEVER_ENTERED.isdisjoint(path.split("/"))


def _walk(top: str, entered: set[str]) -> Iterator[Source]:
    unreadable: list[OSError] = []
    for folder, subfolders, names in os.walk(top, onerror=unreadable.append, followlinks=True):
        if (real := os.path.realpath(folder)) in entered:
            subfolders.clear()
            continue
        entered.add(real)
        subfolders[:] = sorted(set(subfolders) - _NEVER_ENTERED)
        yield from (source_at(os.path.join(folder, name)) for name in names if is_candidate(name))
    yield from (Source(error.filename, fault=error.strerror) for error in unreadable)
