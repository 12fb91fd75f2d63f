"""A row that a query gives and a command prints."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Result:
    def as_json(self) -> dict[str, Any]:
        return asdict(self)
