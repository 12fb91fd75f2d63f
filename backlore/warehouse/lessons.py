"""Reads lessons from the warehouse."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from backlore.errors import BackloreError
from backlore.model.lessons import Lesson, LessonKind, Status
from backlore.model.selection import EVERYTHING, Selection
from backlore.warehouse.connection import Connection, among, column, literal, rows
from backlore.warehouse.memories import SHORTEST_PREFIX
from backlore.warehouse.selection import where

_FIELDS = "* REPLACE (strftime(created_at, '%Y-%m-%dT%H:%M:%SZ') AS created_at)"


class Sighting(NamedTuple):
    session_id: str
    turn: int
    text: str
    created_at: str


@dataclass(frozen=True)
class LessonSelection:
    """Every filter that is given must hold."""

    sessions: Selection = EVERYTHING  # a lesson counts if any of these sessions learnt it
    ids: Sequence[str] | None = None
    kind: LessonKind | None = None
    status: Status | None = None
    standing_only: bool = False
    in_force_only: bool = True


def selected_lessons(db: Connection, selection: LessonSelection) -> list[Lesson]:
    """The weightiest first."""
    parts = ["true", *["standing"] * selection.standing_only, *["in_force"] * selection.in_force_only]
    parts += [f"{name} = {literal(value)}" for name in ("kind", "status") if (value := getattr(selection, name))]
    if selection.ids is not None:
        parts.append(f"id IN {among(selection.ids)}")
    if selection.sessions:
        sessions = f"SELECT id FROM candidates WHERE {where(db, selection.sessions)}"
        parts.append(f"id IN (SELECT lesson_id FROM lesson_sightings WHERE session_id IN ({sessions}))")
    order = "status = 'accepted' DESC, importance_score DESC, seen_at DESC, id"
    query = f"SELECT {_FIELDS} FROM (FROM known_lessons WHERE {' AND '.join(parts)}) ORDER BY {order}"
    return [Lesson(row) for row in rows(db, query)]


def lessons_with(db: Connection, ids: Sequence[str]) -> list[Lesson]:
    return selected_lessons(db, LessonSelection(ids=ids, in_force_only=False))


def find_lesson_id(db: Connection, given: str, *, or_else: str = "lesson") -> str:
    """The lesson that an id, or the start of one, names. The id of any of its sightings will do."""
    start = given.strip().lower()
    query = f"SELECT DISTINCT lesson_id FROM lesson_sightings WHERE starts_with(sighting_id, {literal(start)})"
    if len(found := column(db, query) if len(start) >= SHORTEST_PREFIX else []) != 1:
        raise BackloreError(f"{'more than one' if found else 'no'} {or_else} has the id '{given}'")
    return str(found[0])


def sightings_of(db: Connection, lesson_id: str) -> list[Sighting]:
    """Oldest first."""
    query = f"""SELECT session_id, turn, text, strftime(created_at, '%Y-%m-%dT%H:%M:%SZ') FROM lesson_sightings
        WHERE lesson_id = {literal(lesson_id)} ORDER BY created_at, turn"""
    return [Sighting(*row) for row in db.execute(query).fetchall()]


def withdrawn_texts(db: Connection) -> dict[str, list[str]]:
    """By session, the words of rejected, superseded and edited lessons. No route may quote them."""
    return dict(
        db.execute(
            """SELECT s.session_id, flatten(list([s.text] || coalesce(s.quotes, []) ORDER BY s.text))
            FROM lesson_sightings s JOIN known_lessons l ON l.id = s.lesson_id
            WHERE l.status = 'rejected' OR l.edited OR l.status = 'superseded' AND reaches_threshold
            GROUP BY s.session_id"""
        ).fetchall()
    )


def has_decisions(db: Connection) -> bool:
    return bool(column(db, "SELECT 1 FROM lesson_decisions LIMIT 1"))
