"""JSON for the hooks, by the C code behind the standard `json` module.

Importing `json` itself also imports `re` and `enum`, which together take a fifth of a prompt hook's time.
"""

from __future__ import annotations

from _json import encode_basestring_ascii, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Options:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int, parse_float, parse_constant = int, float, float


_scan: Any = make_scanner(_Options)  # type: ignore[arg-type]


def loads(data: str | bytes) -> Any:
    """As `json.loads`, for text or UTF-8."""
    text = (data if isinstance(data, str) else data.decode()).strip(" \t\r\n")
    try:
        value, end = _scan(text, 0)
        if end == len(text):
            return value
    except (StopIteration, SystemError):  # the scanner can word a fault only once `json` is loaded
        pass
    import json

    return json.loads(text)


def dumps(value: Any) -> str:
    """As `json.dumps`, for small values whose keys are text and whose numbers are finite."""
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    if isinstance(value, dict):
        return "{" + ", ".join([f"{dumps(key)}: {dumps(each)}" for key, each in value.items()]) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(dumps, value)) + "]"
    return "null" if value is None else str(value).lower()
