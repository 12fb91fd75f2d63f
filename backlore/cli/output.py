"""Prints results: a table on a terminal, one JSON document otherwise. Messages go to stderr."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any

MEMORY_COLUMNS = ("id", "created_at", "importance_score", "kind", "project", "title")
_HEADINGS = {"created_at": "date", "importance_score": "score"}
_NEVER_CUT = ("id", "created_at", "importance_score", "kind")


def wants_json(as_json: bool) -> bool:
    return as_json or not sys.stdout.isatty()


def print_json(document: Any) -> None:
    print(json.dumps(document, default=_plain, indent=2 if sys.stdout.isatty() else None))


def print_rows(rows: Sequence[Mapping[str, Any]], as_json: bool, columns: Sequence[str] | None = None) -> None:
    """`{"data": rows}`, or a table of the given columns."""
    if wants_json(as_json):
        print_json({"data": rows})
    elif rows:
        print_table(rows, columns or list(rows[0]))
    else:
        say("Nothing found.")


def print_record(record: Mapping[str, Any], as_json: bool) -> None:
    """The record as JSON, or one line for each of its fields that has a value."""
    if wants_json(as_json):
        print_json(record)
    else:
        filled = [
            {"": name.replace("_", " "), " ": value} for name, value in record.items() if value not in (None, [], {})
        ]
        print_table(filled, ("", " "))


def print_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from backlore.redaction import printable

    table = Table(box=None, pad_edge=False, show_header=any(name.strip() for name in columns))
    for name in columns:
        table.add_column(Text(printable(_HEADINGS.get(name, name))), no_wrap=name in _NEVER_CUT, overflow="fold")
    for row in rows:
        cells = (str(row[name])[:10] if name == "created_at" else _cell(row[name]) for name in columns)
        table.add_row(*(Text(printable(cell)) for cell in cells))
    Console().print(table)


def say(message: str) -> None:
    if not message.replace("\n", "").isprintable():
        from backlore.redaction import printable

        message = printable(message)
    print(message, file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A function that takes the amounts done and in all; None without a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _cell(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {_cell(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ("\n" if value and isinstance(value[0], Mapping) else ", ").join(map(_cell, value))
    return "" if value is None else str(value)


def _plain(value: Any) -> Any:
    from datetime import datetime
    from decimal import Decimal

    if isinstance(value, date):
        return value.isoformat() + ("Z" if isinstance(value, datetime) and not value.tzinfo else "")
    return float(value) if isinstance(value, Decimal) else str(value)
