"""Which memories a command is about."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import Enum, auto
from typing import Any

from backlore.model.kinds import Kind


class State(Enum):
    ANY = auto()
    STORED = auto()
    ARCHIVED = auto()


@dataclass(frozen=True)
class Selection:
    """Every filter that is given must hold."""

    space: str | None = None
    project: str | None = None  # a name, an id or a folder
    tags: Sequence[str] = ()
    kind: Kind | None = None
    user: str | None = None
    since: float | None = None  # in epoch seconds; a session counts if it was active then
    before: float | None = None
    ids: Sequence[str] | None = None
    state: State = State.ANY

    def __bool__(self) -> bool:
        """Whether it leaves anything out."""
        return bool(self.tags) or any(
            getattr(self, each.name) != each.default for each in fields(self) if each.name != "tags"
        )

    def narrowed(self, **filters: Any) -> "Selection":
        return replace(self, **filters)


EVERYTHING = Selection()
