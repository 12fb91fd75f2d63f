"""Prints results: a table on a terminal, one JSON document otherwise. Messages go to stderr."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from itertools import accumulate, zip_longest
from typing import Any, Protocol

from backlore.terminal import harmless, say

MEMORY_COLUMNS = ("id", "created_at", "importance_score", "kind", "project", "title")
_HEADINGS = {"created_at": "date", "importance_score": "score", "memory_count": "memories"}
_GAP = 2
_NARROWEST_WRAPPED = 40
_MOST_BELOW = 2


class Described(Protocol):
    def as_json(self) -> dict[str, Any]: ...


Printable = Described | Mapping[str, Any]


def _fields_of(row: Printable) -> Mapping[str, Any]:
    return row if isinstance(row, Mapping) else row.as_json()


def wants_json(as_json: bool) -> bool:
    return as_json or not sys.stdout.isatty()


def print_json(document: Any) -> None:
    print(json.dumps(document, default=_plain, indent=2 if sys.stdout.isatty() else None))


def print_rows(results: Sequence[Printable], as_json: bool, columns: Sequence[str] | None = None) -> None:
    """`{"data": rows}`, or a table: of the given columns, else of all, under their own names."""
    rows = [_fields_of(each) for each in results]
    if wants_json(as_json):
        print_json({"data": rows})
    elif not rows:
        say("Nothing found.")
    elif columns:
        print_table(rows, columns)
    else:
        _print_grid(list(rows[0]), [list(row.values()) for row in rows])


def print_record(record: Mapping[str, Any], as_json: bool) -> None:
    """The record as JSON, or one line for each of its fields that has a value."""
    if wants_json(as_json):
        print_json(record)
    else:
        _print_fields(_field(name, value) for name, value in record.items() if value not in (None, "", [], {}))


def print_table(rows: Sequence[Printable], columns: Sequence[str]) -> None:
    cells = [
        [str(row[name])[:10] if name == "created_at" else row[name] for name in columns]
        for row in map(_fields_of, rows)
    ]
    _print_grid([_HEADINGS.get(name, name) for name in columns], cells)


def _print_grid(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Only the last column wraps. One or two that have no room go below their row; with more, each row is a record."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

    console = Console()
    lines = [[_cell(value) for value in row] for row in (headings, *rows)]
    widths = [
        max(cell_len(part) for cell in column for part in cell.split("\n")) for column in zip(*lines, strict=True)
    ]
    starts = [0, *accumulate(width + _GAP for width in widths)]
    needed = [*widths[:-1], min(widths[-1], _NARROWEST_WRAPPED)]
    beside = next((at for at, width in enumerate(needed) if starts[at] + width > console.width), len(widths))
    if not beside or len(widths) - beside > _MOST_BELOW:
        for number, line in enumerate(lines[1:]):
            console.line(min(number, 1))
            _print_fields(zip(lines[0], line, strict=True))
        return
    for number, line in enumerate(lines):
        shown = []
        wrapped = [Text(cell).wrap(console, console.width - starts[at]) for at, cell in enumerate(line[:beside])]
        for parts in zip_longest(*wrapped, fillvalue=Text()):
            padded = zip(parts, widths, strict=False)
            shown.append("".join(part.plain + " " * (width + _GAP - part.cell_len) for part, width in padded))
        for cell in filter(None, line[beside:]):
            shown += [" " * _GAP + part.plain for part in Text(cell).wrap(console, console.width - _GAP)]
        console.print(Text("\n".join(map(str.rstrip, shown))), style=None if number else "bold")


def _print_fields(fields: Iterable[tuple[str, Any]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table.grid(Column(style="bold", overflow="fold"), Column(overflow="fold"), padding=(0, _GAP))
    for name, value in fields:
        table.add_row(Text(name), Text(_cell(value)))
    Console().print(table)


def _field(name: str, value: Any) -> tuple[str, Any]:
    words = name.split("_")
    if "bytes" in words:
        from rich.filesize import decimal

        return " ".join(dict.fromkeys("size" if word == "bytes" else word for word in words)), decimal(value)
    return " ".join(words), value


def print_text(text: str) -> None:
    print(harmless(text))


def _cell(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{_cell(name)}: {_cell(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ("\n" if value and isinstance(value[0], Mapping) else ", ").join(map(_cell, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return str(_plain(value.replace(microsecond=0)))
    return "" if value is None else harmless(str(value)).expandtabs(4)


def _plain(value: Any) -> Any:
    from decimal import Decimal

    if isinstance(value, date):
        return value.isoformat() + ("Z" if isinstance(value, datetime) and not value.tzinfo else "")
    return float(value) if isinstance(value, Decimal) else str(value)
