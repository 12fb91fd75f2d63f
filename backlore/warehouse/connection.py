"""Opens the warehouse. DuckDB admits one process at a time, so everyone takes turns under one file lock."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import duckdb
import filelock

from backlore.errors import BackloreError, StoreBusyError
from backlore.home import Home
from backlore.warehouse import schema

if TYPE_CHECKING:
    import pyarrow as pa

Connection = duckdb.DuckDBPyConnection
Row = dict[str, Any]

LOCK_WAIT_SECONDS = 600
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "1GB",
}
# Small blocks keep a small store small; small row groups keep a checkpoint from rewriting much.
LAYOUT = "BLOCK_SIZE 32768, ROW_GROUP_SIZE 16384, STORAGE_VERSION 'v1.4.0'"
_idle_engines: dict[str, Connection] = {}


@contextmanager
def turn(home: Home) -> Iterator[None]:
    """Hold the store's lock. The queue lock stops a backfill from taking it straight back between batches."""
    home.create()
    lock = filelock.FileLock(home.path("warehouse.lock"))
    try:
        with filelock.FileLock(home.path("queue.lock")).acquire(LOCK_WAIT_SECONDS, poll_interval=0.01):
            lock.acquire(LOCK_WAIT_SECONDS, poll_interval=0.005)
    except filelock.Timeout:
        raise StoreBusyError(f"another Backlore process has held {home.folder} for {LOCK_WAIT_SECONDS} s") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def connect(path: str, *, read_only: bool = False) -> Iterator[Connection]:
    """A connection to a warehouse file, migrated unless read-only. Hold the turn for the live one."""
    spill = os.path.join(os.path.dirname(path), "spill") if os.path.isabs(path) else ""
    # Starting an engine takes longer than most writes, so one that ended well is kept for the next.
    engine = (None if read_only else _idle_engines.pop(spill, None)) or duckdb.connect(
        config={**_CONFIG, "temp_directory": spill}
    )
    with ExitStack() as unless_kept:
        db = unless_kept.enter_context(engine)
        try:
            db.execute(f"ATTACH {literal(path)} AS store ({'READ_ONLY' if read_only else LAYOUT}); USE store")
        except duckdb.Error as error:
            if "set lock" in str(error):
                raise StoreBusyError(f"another program has {path} open; close it and try again") from None
            raise BackloreError(f"cannot open the warehouse: {error}") from None
        db.execute("SET enable_progress_bar = false")
        if not read_only:
            db.execute("CREATE OR REPLACE TEMP MACRO utc_now() AS make_timestamp(epoch_us(now()))")
            schema.migrate(db)
        try:
            yield db
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # how DuckDB passes on Ctrl-C
                raise KeyboardInterrupt from None
            raise
        if not read_only and column(db, "SELECT count(*) FROM duckdb_databases() WHERE NOT internal") == [2]:
            db.execute("USE memory; DETACH store")
            unless_kept.pop_all()
            _idle_engines.clear()
            _idle_engines[spill] = db


@contextmanager
def reading(home: Home) -> Iterator[Connection]:
    """The live warehouse, for a query that ends at once. Others wait meanwhile. No store reads as an empty one."""
    if not os.path.exists(home.warehouse):
        with connect(":memory:") as db:
            yield db
        return
    with turn(home), connect(home.warehouse) as db:
        yield db


@contextmanager
def snapshot(home: Home) -> Iterator[Connection]:
    """A read-only copy taken between batches, for as long as the caller likes. It holds nobody up."""
    copy = os.path.join(home.subfolder("snapshots"), f"{os.urandom(8).hex()}.duckdb")
    try:
        with turn(home):
            # Opening it migrates it and folds in the log of a writer that was killed.
            with connect(home.warehouse) as db:
                db.execute("CHECKPOINT")
            shutil.copyfile(home.warehouse, copy)
        with connect(copy, read_only=True) as db:
            with suppress(PermissionError):  # Windows cannot remove an open file
                os.unlink(copy)
            yield db
    finally:
        with suppress(FileNotFoundError):
            os.unlink(copy)


def rows(db: Connection, query: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None) -> list[Row]:
    cursor = db.execute(query, parameters)
    names: list[str] = []
    for name, *_ in cursor.description:
        names.append(f"{name}_{len(names) + 1}" if name in names else name)
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def column(db: Connection, query: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None) -> list[Any]:
    return [row[0] for row in db.execute(query, parameters).fetchall()]


@contextmanager
def staged(db: Connection, **tables: pa.Table) -> Iterator[None]:
    """Make Arrow tables visible to SQL under the given names."""
    for name, table in tables.items():
        db.register(name, table)
    yield
    for name in tables:
        db.unregister(name)


def insert(db: Connection, table: str, new_rows: Sequence[Row] | pa.Table) -> None:
    """Append in bulk, matching columns by name."""
    if not len(new_rows):
        return
    import pyarrow as pa

    with staged(db, new_rows=new_rows if isinstance(new_rows, pa.Table) else pa.Table.from_pylist(new_rows)):
        db.execute(f"INSERT INTO {table} BY NAME FROM new_rows")


def among(values: Sequence[str]) -> str:
    """SQL for `x IN ...` over any number of strings. Binding a long Python list is far slower."""
    return (
        f"(SELECT unnest(string_split({literal(chr(31).join(values))}, chr(31))))" if values else "(SELECT '' LIMIT 0)"
    )


def literal(text: str) -> str:
    return "'" + text.replace("\0", "").replace("'", "''") + "'"


def get_state(db: Connection, name: str) -> str | None:
    return next(iter(column(db, f"SELECT value FROM state WHERE name = {literal(name)}")), None)


def set_state(db: Connection, name: str, value: str) -> None:
    if get_state(db, name) != value:
        db.execute(f"DELETE FROM state WHERE name = {literal(name)}")
        db.execute(f"INSERT INTO state VALUES ({literal(name)}, {literal(value)})")
