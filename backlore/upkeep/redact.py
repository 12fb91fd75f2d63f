"""Applies redaction patterns to text that is already stored."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from backlore.config_file import save_setting
from backlore.home import Home
from backlore.policy.redaction import Redactor
from backlore.settings import Settings
from backlore.upkeep.redacted_text import STRUCTURAL, after_redaction, redact_again
from backlore.warehouse.connection import Connection, column, staged
from backlore.warehouse.schema import MEMORY_TABLES
from backlore.writer.erase import mark_for_compaction

_ROWS_AT_ONCE = 2000


def remember_patterns(home: Home, patterns: Sequence[str]) -> None:
    """Add them to the settings. A transcript that grows is read again, and its text would otherwise return."""
    known = Settings(home).redact
    if new := [pattern for pattern in dict.fromkeys(patterns) if pattern not in known]:
        save_setting(home, "redact", known + new)


def redact_stored(db: Connection, redact: Redactor) -> list[str]:
    """Returns the memories that changed. The caller must recompute the derived rows of the sessions among them."""
    changed: set[str] = set()
    for table, owner in MEMORY_TABLES.items():
        for name, kind, *_ in db.execute(f"DESCRIBE {table}").fetchall():
            if kind.startswith("VARCHAR") and name not in STRUCTURAL:
                changed.update(_redact_column(db, table, f'{table}."{name}"', owner, redact))
    ids = sorted(changed)
    if ids:
        after_redaction(db, ids)
        mark_for_compaction(db)
    return ids


def _redact_column(db: Connection, table: str, field: str, owner: str, redact: Redactor) -> list[str]:
    changes: list[dict[str, Any]] = []
    cursor = db.execute(f"SELECT DISTINCT {field} FROM {table} WHERE {field} IS NOT NULL")
    while values := cursor.fetchmany(_ROWS_AT_ONCE):
        for (old,) in values:
            new = redact_again(redact, old) if isinstance(old, str) else [redact_again(redact, each) for each in old]
            if new != old:
                changes.append({"before": old, "after": new})
    if not changes:
        return []
    with staged(db, changes=pa.Table.from_pylist(changes)):
        owners = column(db, f"SELECT DISTINCT {owner} FROM {table} JOIN changes ON {field} = changes.before")
        name = field.partition(".")[2]
        db.execute(f"UPDATE {table} SET {name} = changes.after FROM changes WHERE {field} = changes.before")
    return owners
