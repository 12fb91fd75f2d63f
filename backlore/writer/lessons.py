"""Records what people decide about lessons, and the lessons that an assistant proposes."""

from collections.abc import Sequence

from backlore.errors import BackloreError
from backlore.model.lessons import LessonKind, Source, Status
from backlore.model.text import one_line
from backlore.policy.redaction import Redactor
from backlore.warehouse.choices import choose
from backlore.warehouse.connection import Connection, among, column, literal, rows
from backlore.writer.notes import store_note
from backlore.writer.transaction import Store
from backlore.writer.wordings import regroup

MAX_LESSON_CHARACTERS = 500
_PROPOSED_SCORE = 7.0
_SIGHTING = "kind, text, role, turn, turns, importance_score, standing, source"


def decide(
    db: Connection,
    ids: Sequence[str],
    status: Status,
    *,
    text: str | None = None,
    standing: bool | None = None,
    superseded_by: str | None = None,
) -> None:
    """Record it on every sighting, so that it outlasts any one session. An earlier edit stays unless replaced."""
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE decided AS
        SELECT session_id AS id, {_SIGHTING}, $status AS status,
            coalesce($text, arg_max(edited_text, decided_at) OVER lesson) AS edited_text,
            coalesce($standing, arg_max(chosen_standing, decided_at) OVER lesson) AS chosen_standing,
            $superseded_by::VARCHAR AS superseded_by, utc_now() AS decided_at,
            (lesson_id, session_id, turn) IN (SELECT id, session_id, turn FROM known_lessons) AS was_shown
        FROM lesson_sightings WHERE lesson_id IN {among(ids)} WINDOW lesson AS (PARTITION BY lesson_id)""",
        {"status": str(status), "text": text, "standing": standing, "superseded_by": superseded_by},
    )
    db.execute(
        """DELETE FROM lesson_decisions WHERE (id, text) IN (SELECT id, text FROM decided);
        INSERT INTO lesson_decisions BY NAME FROM decided"""
    )


def withdraw_decisions(db: Connection, ids: Sequence[str]) -> None:
    """Make these lessons suggestions again, as they were found."""
    db.execute(
        f"""DELETE FROM lesson_decisions
        WHERE (id, text) IN (SELECT session_id, text FROM lesson_sightings WHERE lesson_id IN {among(ids)})"""
    )


def lesson_text(store: Store, typed: str) -> str:
    """The text as a lesson holds it: one redacted line."""
    text = one_line(Redactor(store.settings.redact)(typed))
    if not 0 < len(text) <= MAX_LESSON_CHARACTERS:
        raise BackloreError(f"a lesson has 1 to {MAX_LESSON_CHARACTERS} characters; store a longer text as a note")
    return text


def propose(store: Store, typed: str, cwd: str, kind: LessonKind, *, standing: bool, space: str | None = None) -> str:
    """Store a suggested lesson, and return its id. An archived note gives it its project, space and date."""
    db, text = store.db, lesson_text(store, typed)
    notes = set(column(db, "SELECT id FROM memories WHERE kind = 'note'"))
    note = store_note(store, text, cwd, needs_project=True, space=space)
    if note not in notes:
        choose(db, [note], archived=True)
    store.folders.save()
    db.execute(
        f"""DELETE FROM written_lessons WHERE id = '{note}';
        INSERT INTO written_lessons BY NAME
        SELECT '{note}' AS id, '{kind}' AS kind, {literal(text)} AS text, 'assistant' AS role, 0 AS turn, [] AS turns,
            {_PROPOSED_SCORE} AS importance_score, {standing} AS standing, '{Source.PROPOSED}' AS source,
            utc_now() AS written_at"""
    )
    regroup(db)
    [sighting] = rows(db, f"SELECT lesson_id FROM lesson_sightings WHERE session_id = '{note}'")
    return str(sighting["lesson_id"])
