"""Looks into JSON of no fixed shape. What is missing, or of another type, comes back empty."""

from typing import Any


def inside(value: Any, *keys: str | int) -> Any:
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key)
        else:
            value = value[key] if isinstance(value, list) and isinstance(key, int) and key < len(value) else None
    return value


def text_in(value: Any, *keys: str | int) -> str:
    return found if isinstance(found := inside(value, *keys), str) else ""


def list_in(value: Any, *keys: str | int) -> list[Any]:
    return found if isinstance(found := inside(value, *keys), list) else []


def count_in(value: Any, *keys: str | int) -> int | None:
    return found if type(found := inside(value, *keys)) is int else None
