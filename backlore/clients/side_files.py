"""Reads the small files beside transcripts: settings, titles, project paths. A torn one says nothing."""

import json
import os
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

from backlore.clients.loose import inside
from backlore.model.source import source_at

T = TypeVar("T")
_MAX_BYTES = 64 << 20


def side_text(path: str) -> str:
    try:
        if "://" in path:
            from backlore.clients.lines import open_bytes

            with open_bytes(path) as remote:
                return remote.read(_MAX_BYTES).decode(errors="replace")
        if not os.path.isfile(path):
            return ""
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MAX_BYTES)
    except (OSError, ValueError):
        return ""


def parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def setting(path: str, *keys: str) -> Any:
    """The value under these keys in a JSON file, which may hold comments. None when it is not there."""
    text = side_text(path)
    if (value := parsed(text)) is None and text:
        from backlore.clients.setup import jsonc

        try:
            value = jsonc.load(text, trailing_commas=True)
        except (ValueError, RecursionError):
            return None
    return inside(value, *keys)


def until_changed(read: Callable[[str], T]) -> Callable[[str], T]:
    """Remembers what `read` makes of a file or folder that many sessions share, such as an index of titles."""

    @lru_cache(maxsize=8)
    def of_version(path: str, _size: int, _modified_ns: int) -> T:
        return read(path)

    return lambda path: of_version(*source_at(path)[:3])
