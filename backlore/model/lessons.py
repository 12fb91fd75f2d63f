"""Lessons: what a session taught that a later one should know."""

from __future__ import annotations

from enum import StrEnum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# How every request of `distil` starts. A transcript that opens with it is ours, and is not taken in.
DISTIL_OPENING = "Backlore asks you for the lessons of a coding session."


class LessonKind(StrEnum):
    RULE = "rule"
    DECISION = "decision"
    CAUSE = "cause"
    TRAP = "trap"
    DEAD_END = "dead_end"
    HOW_TO = "how_to"


class Status(StrEnum):
    SUGGESTED = "suggested"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    SUPERSEDED = "superseded"


class Source(StrEnum):
    """Who wrote a lesson's text."""

    LOCAL = "local"  # quoted from the dialogue by the built-in model
    MODEL = "model"  # written by a language model, in `distil`
    FIX = "fix"  # a changed command that passed, again and again
    PROPOSED = "proposed"  # by an assistant, over MCP


class Lesson:
    """One row of the view `known_lessons`. A plain class, since the hooks cannot wait for a library to load."""

    id: str
    kind: LessonKind
    text: str
    standing: bool  # whether it belongs in the briefing of every session in its project
    status: Status
    source: Source
    importance_score: float
    sightings: int  # how many sessions learnt it
    project: str | None
    project_id: str | None
    space: str
    session_id: str  # the session whose words `text` has
    turn: int
    turns: list[int]
    quotes: list[str]  # the dialogue that a model-written lesson rests on
    created_at: str
    superseded_by: str | None
    in_force: bool

    def __init__(self, fields: Mapping[str, Any]) -> None:
        named = {"kind": LessonKind, "status": Status, "source": Source}
        vars(self).update(fields, **{name: kind(fields[name]) for name, kind in named.items()})

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Lesson.__annotations__}
