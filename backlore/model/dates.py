"""Times as people see them: in their own zone. The warehouse and JSON hold UTC."""

import time


def local_minute(moment: str | float) -> str:
    """`2026-03-10 20:30`, from epoch seconds or from a time in UTC such as `2026-03-11T03:30:00Z`."""
    if isinstance(moment, str):
        from datetime import UTC, datetime

        moment = datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp()
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(max(moment, 0)))


def local_day(moment: str | float) -> str:
    return local_minute(moment)[:10]
