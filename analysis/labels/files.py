"""Reads the rows of a label file: JSON lines, a JSON list, or CSV as spreadsheets save it."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from backlore.errors import BackloreError

MAX_BYTES = 50 << 20
_LINES_ABOVE_HEADER, _LONGEST_HEADER = 50, 2000
_DELIMITERS = ",;\t|"
_SYNONYMS = {"id": "session_id", "session": "session_id", "path": "file", "transcript_path": "file"}

# A line's number, with its fields or with why it has none.
Line = tuple[int, dict[str, Any] | str]


def read_lines(path: str) -> list[Line]:
    with open(os.path.expanduser(path), "rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise BackloreError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a label file")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise BackloreError(f"{path} is a workbook or an archive; save the labels as CSV")
    text = io.StringIO(data.decode(json.detect_encoding(data), errors="replace"), newline=None).read()
    is_json = re.search(r'^\s*(\[\s*)?\{\s*"', text[:4096], re.MULTILINE)
    return list(_json_lines(text) if is_json else _table_lines(text, path))


def _json_lines(text: str) -> Iterator[Line]:
    whole = _decoded(text)
    if isinstance(whole, dict):
        whole = whole.get("data", [whole])
    if isinstance(whole, list):
        records = list(enumerate(whole, 1))
    else:
        records = [(number, _decoded(line)) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    for number, record in records:
        if isinstance(record, dict):
            yield number, _fields(list(record), list(record.values()))
        else:
            yield number, "not a JSON object"


def _decoded(text: str) -> Any:
    try:
        return json.loads(text.strip().removeprefix("\ufeff").removesuffix(","))
    except (ValueError, RecursionError):
        return None


def _table_lines(text: str, path: str) -> Iterator[Line]:
    lines = text.split("\n")
    start, delimiter, header = _find_header(lines, path)
    reader = csv.reader(io.StringIO("\n".join([*lines[start:], ""])), delimiter=delimiter, skipinitialspace=True)
    number = start + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                yield number, f"more cells than the header has; quote values that hold '{delimiter}'"
            elif any(cell.count(delimiter) and "\n" in cell and cell.endswith("\n") for cell in cells[-1:]):
                yield number, "a quote is never closed, and hides the lines below it"
            elif "".join(cells).strip() and cells != header:
                yield number, _fields(header, cells)
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise BackloreError(f"{path}, line {number}: {error}") from None


def _find_header(lines: list[str], path: str) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], 1):
        try:
            delimiter = csv.Sniffer().sniff(line[:_LONGEST_HEADER], _DELIMITERS).delimiter
            header = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:  # a title, or an empty line
            continue
        names = list(map(_column, header))
        if {"file", "session_id"} & set(names) and {"importance", "keep"} & set(names):
            if repeated := [name for name in ("importance", "keep") if names.count(name) > 1]:
                raise BackloreError(f"{path}, line {number}: two columns are named {repeated[0]}")
            return number, delimiter, header
    raise BackloreError(f"{path} has no header that names `file` or `session_id`, and `importance` or `keep`")


def _fields(names: list[str], values: list[Any]) -> dict[str, Any]:
    """The filled cells under their usual names. A column's own name wins over a synonym."""
    cells = sorted(zip(names, values, strict=False), key=lambda cell: _plain(cell[0]) not in _SYNONYMS)
    return {_column(name): value for name, value in cells if value is not None and str(value).strip()}


def _column(name: str) -> str:
    return _SYNONYMS.get(_plain(name), _plain(name))


def _plain(name: str) -> str:
    """`Session ID`, `sessionId` and `Importance (0-10)` as `session_id` and `importance`."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.partition("(")[0]).lower())
    return "_".join(words)
