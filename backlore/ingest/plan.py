"""Decides what to read, and cuts it into batches."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from backlore.ingest.discover import source_at
from backlore.model.source import Source
from backlore.warehouse.connection import Connection, Row, among, rows
from backlore.writer.folders import Folders

# Raise it when the readers would get more out of a file that they have read before.
READER_VERSION = 1

Unit = tuple[Source, ...]  # the files of one session, oldest first
_CODEX_THREAD = re.compile(r"(.*[/\\]rollout-[\dT-]{19}-[0-9a-f-]{36})(_[0-9a-f-]{36})?\.jsonl(?:\.zst)?")
_FEW_FILES = 50
_LEAST_BYTES = 24 << 20


@dataclass
class Plan:
    to_read: list[Unit] = field(default_factory=list)
    unchanged: list[Row] = field(default_factory=list)  # their rows in `source_files`


def plan(db: Connection, folders: Folders, units: Sequence[Unit]) -> Plan:
    only = (
        f"WHERE path IN {among([source.path for unit in units for source in unit])}" if len(units) < _FEW_FILES else ""
    )
    seen = {row["path"]: row for row in rows(db, f"FROM source_files {only}")}

    def is_unchanged(source: Source) -> bool:
        row = seen.get(source.path)
        return (
            row is not None
            and (row["size"], row["modified_ns"], row["reader"]) == (source.size, source.modified_ns, READER_VERSION)
            and row["status"] != "failed"
            and not (row["reason"] == "excluded" and folders.allows(row["folder"]))
        )

    result = Plan()
    for unit in units:
        if all(map(is_unchanged, unit)):
            result.unchanged += [seen[source.path] for source in unit]
        else:
            result.to_read.append(unit)
    return result


def with_siblings(sources: Sequence[Source]) -> list[Source]:
    """Add the other files of each reverted Codex thread: one part alone is not the session."""
    given = {source.path for source in sources}
    threads = {thread[1] for path in given if (thread := _CODEX_THREAD.fullmatch(path))}
    others: set[str] = set()
    for folder in set(map(os.path.dirname, threads)):
        with suppress(OSError):
            others.update(os.path.join(folder, name) for name in os.listdir(folder))
    siblings = (path for path in others - given if (thread := _CODEX_THREAD.fullmatch(path)) and thread[1] in threads)
    return sorted([*sources, *map(source_at, siblings)])


def group(sources: Sequence[Source]) -> list[Unit]:
    units = defaultdict(list)
    for source in sources:
        thread = _CODEX_THREAD.fullmatch(source.path)
        units[os.path.normcase(thread[1]) if thread else source.path].append(source)
    return [tuple(unit) for unit in units.values()]


def batches(units: Sequence[Unit], max_bytes: int, max_units: int) -> Iterator[list[Unit]]:
    """Large at first, since each commit has a fixed cost; smaller towards the end, which nothing overlaps."""
    left = size_of(units)
    batch: list[Unit] = []
    size = 0
    for unit in units:
        batch.append(unit)
        size += size_of([unit])
        is_full = size >= min(max(left * 0.4, _LEAST_BYTES), max_bytes) and left - size > _LEAST_BYTES / 2
        if is_full or len(batch) >= max_units:
            yield batch
            batch, left, size = [], left - size, 0
    if batch:
        yield batch


def size_of(units: Sequence[Unit]) -> int:
    return sum(source.size for unit in units for source in unit)
