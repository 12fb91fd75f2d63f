"""Decides what to read, and cuts it into batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from backlore.model.source import Source, Unit
from backlore.warehouse.connection import Connection
from backlore.writer.folders import Folders
from backlore.writer.source_files import EXCLUDED, SourceFile, recorded_files

__all__ = ["READER_VERSION", "Plan", "Unit", "batches", "plan", "size_of"]

# Raise it when the readers would get more out of a file that they have read before.
READER_VERSION = 2

_FEW_FILES = 50
_LEAST_BYTES = 48 << 20


@dataclass
class Plan:
    to_read: list[Unit] = field(default_factory=list)
    unchanged: list[SourceFile] = field(default_factory=list)


def plan(db: Connection, folders: Folders, units: Sequence[Unit]) -> Plan:
    seen = recorded_files(db, [source.path for unit in units for source in unit] if len(units) < _FEW_FILES else None)

    def is_unchanged(source: Source) -> bool:
        version = (source.size, source.modified_ns, source.stamp, READER_VERSION)
        return source.path in seen and all(
            (file.size, file.modified_ns, file.stamp, file.reader) == version
            and file.status != "failed"
            and not (file.reason == EXCLUDED and folders.allows(file.folder))
            for file in seen[source.path]
        )

    result = Plan()
    for unit in units:
        if all(map(is_unchanged, unit)):
            result.unchanged += [file for source in unit for file in seen[source.path]]
        else:
            result.to_read.append(unit)
    return result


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
