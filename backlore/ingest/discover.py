"""Finds the files that may be transcripts."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from backlore.clients.contract import Client
from backlore.clients.registry import CLIENTS
from backlore.errors import BackloreError
from backlore.model.source import Source, Unit, source_at

__all__ = ["discover", "is_candidate", "located", "source_at", "units_of"]

_SUFFIXES = (".jsonl", ".json", ".ndjson", ".zst")
_NEVER_ENTERED = frozenset({".git", "node_modules", "tool-results"})
_CLAIMANTS = [client for client in CLIENTS.values() if type(client).claims is not Client.claims]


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


def units_of(sources: Sequence[Source]) -> list[Unit]:
    """What is read together, in order of path. A file stands alone unless a client claims it."""
    units: list[Unit] = []
    claimed = defaultdict(list)
    for source in sources:
        if source.fault and _is_part_of_file(source.path):
            claimed[_claimant(source.path.rpartition("#")[0])].append(Source(source.path))
        elif not source.fault and (client := _claimant(source.path)):
            claimed[client].append(source)
        else:
            units.append((source,))
    for client, own in claimed.items():
        units += client.units(own) if client else ()
    return sorted(units, key=lambda unit: unit[0].path)


def located(given: str) -> str:
    """A URL that is fit to store, or the full form of a local path that exists."""
    if re.search(r"://([^/]*:[^/]*@|.*\?)", given):
        raise BackloreError("a URL is stored with its sessions, so give its password or token in the environment")
    if "://" in given:
        return given
    path = os.path.abspath(os.path.expanduser(given))
    if not (os.path.exists(path) or _is_part_of_file(path)):
        raise BackloreError(f"no such file or folder: {given}")
    return path


def is_candidate(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES) or _claimant(path) is not None


def _claimant(path: str) -> Client | None:
    for client in _CLAIMANTS:
        if client.claims(path):
            return client
    return None


def _is_part_of_file(path: str) -> bool:
    """Whether it names one session of a database, as `<file>#<session>`."""
    file = path.rpartition("#")[0]
    return os.path.isfile(file) and _claimant(file) is not None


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
        yield from map(source_at, filter(is_candidate, (os.path.join(folder, name) for name in names)))
    yield from (Source(error.filename, fault=error.strerror) for error in unreadable)
