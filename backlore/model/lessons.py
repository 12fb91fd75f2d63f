"""Lessons: what a session taught that a later one should know."""

from enum import StrEnum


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
