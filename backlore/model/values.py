"""Reads values as people type them. Each function raises ValueError with a message for the user."""

import re
import time
from datetime import datetime

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "mo": 30 * 86400, "y": 365 * 86400}


def moment(text: str) -> float:
    """An age such as `7d`, or an ISO date, as epoch seconds."""
    if age := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *(mo|[smhdwy])[a-z]*", text.strip().lower()):
        return time.time() - float(age[1]) * _SECONDS[age[2]]
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except ValueError:
        raise ValueError(f"'{text}' is neither an age such as 12h, 7d or 2w nor a date such as 2026-12-31") from None


def space_name(text: str) -> str:
    if not (name := text.strip()) or not name.isprintable() or len(name) > 100:
        raise ValueError("a space's name is 1 to 100 printable characters")
    return name


def score(text: str) -> float:
    if not 0 <= (value := float(text)) <= 10:
        raise ValueError(f"{text} is not from 0 to 10")
    return value
