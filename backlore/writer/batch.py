"""What the analyse step hands to the commit step."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from backlore.warehouse.connection import Connection, Row, among, staged

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Derived:
    """Rows for the tables of the same names."""

    analyses: pa.Table
    feature_values: pa.Table
    entity_mentions: pa.Table
    found_lessons: pa.Table
    failures: pa.Table | None = None

    def save(self, db: Connection, ids: list[str]) -> None:
        """Replace the derived rows of these memories."""
        for table, new_rows in vars(self).items():
            if new_rows is not None:
                save_rows(db, table, new_rows, ids)


@dataclass(frozen=True)
class Batch:
    files: list[Row]  # for `source_files`
    sessions: list[Row]  # for `documents` and `session_details`, with `remotes`
    events: pa.Table
    derived: Derived


def save_rows(db: Connection, table: str, new_rows: pa.Table, ids: list[str]) -> None:
    """Make the table's rows for these ids equal the new ones. Rows that are already right stay, so the file
    grows by a session's new text alone."""
    if not ids:
        return
    columns = ", ".join(f'"{name}"' for name in new_rows.column_names)
    wanted, identity = f"id IN {among(ids)}", f"hash({columns})"
    with staged(db, new_rows=new_rows):
        if not db.execute(f"SELECT 1 FROM {table} WHERE {wanted} LIMIT 1").fetchall():
            db.execute(f"INSERT INTO {table} BY NAME FROM new_rows WHERE {wanted}")
            return
        db.execute(f"CREATE OR REPLACE TEMP TABLE typed AS FROM {table} LIMIT 0")
        db.execute(f"INSERT INTO typed BY NAME FROM new_rows WHERE {wanted}")
    db.execute(f"DELETE FROM {table} WHERE {wanted} AND {identity} NOT IN (SELECT {identity} FROM typed)")
    db.execute(
        f"INSERT INTO {table} FROM typed WHERE {identity} NOT IN (SELECT {identity} FROM {table} WHERE {wanted})"
    )
