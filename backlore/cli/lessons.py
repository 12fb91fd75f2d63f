"""Shows lessons, and takes a person through them one key at a time."""

from collections.abc import Sequence

import click

from backlore.cli.output import as_fields, print_json, print_rows, print_table, wants_json
from backlore.errors import BackloreError
from backlore.home import Home
from backlore.model.lessons import Lesson, Source, Status
from backlore.model.text import shortened
from backlore.terminal import harmless, say
from backlore.warehouse.connection import reading
from backlore.warehouse.lessons import Sighting
from backlore.warehouse.memories import conversation
from backlore.writer.lessons import decide, lesson_text, withdraw_decisions
from backlore.writer.transaction import writing

_AUTHORS = {
    Source.LOCAL: "quoted from the session",
    Source.MODEL: "model-written",
    Source.FIX: "a fix that worked again and again",
    Source.PROPOSED: "model-written, proposed over MCP",
}
_KEYS = "a accept  b accept for every briefing  r reject  e edit  s skip  u undo  q quit"
_CONTEXT_CHARACTERS = 400


def print_lessons(lessons: Sequence[Lesson], as_json: bool) -> None:
    if wants_json(as_json) or not lessons:
        return print_rows(lessons, as_json)
    rows = [each.as_json() | {"kind": f"standing {each.kind}" if each.standing else each.kind} for each in lessons]
    return print_table(rows, ("id", "kind", "importance_score", "sightings", "status", "project", "text"))


def print_lesson(lesson: Lesson, sightings: Sequence[Sighting], as_json: bool) -> None:
    if wants_json(as_json):
        return print_json(lesson.as_json() | {"sighted": [each._asdict() for each in sightings]})
    seen = "\n".join(f"backlore show {each.session_id} --turn {each.turn}" for each in sightings)
    return click.echo(as_fields(_described(lesson) | {"seen in": seen}), nl=False)


def _described(lesson: Lesson) -> dict[str, object]:
    fields = ("id", "text", "kind", "standing", "status", "superseded_by", "project", "importance_score", "created_at")
    return {name: getattr(lesson, name) for name in fields} | {
        "sightings": lesson.sightings,
        "source": _AUTHORS[lesson.source],
        "quotes": "\n".join(lesson.quotes),
    }


class Review:
    """Each decision is saved at once, so quitting loses nothing."""

    def __init__(self, home: Home, lessons: Sequence[Lesson]) -> None:
        self._home, self._lessons = home, lessons
        self.outcomes: list[Status | None] = []  # for each lesson passed; None if it was skipped

    def run(self) -> None:
        while len(self.outcomes) < len(self._lessons):
            lesson = self._lessons[len(self.outcomes)]
            self._draw(lesson)
            try:
                key = click.getchar().lower()
                if key in ("q", ""):
                    return
                self._obey(key, lesson)
            except (EOFError, KeyboardInterrupt, click.Abort):
                return

    def _obey(self, key: str, lesson: Lesson) -> None:
        if key in ("a", "b", "r"):
            self._decide(lesson, Status.REJECTED if key == "r" else Status.ACCEPTED, standing=key == "b" or None)
        elif key == "e":
            try:
                self._decide(lesson, Status.ACCEPTED, typed=click.prompt("New text", err=True))
            except BackloreError as error:
                say(str(error))
        elif key == "s":
            self.outcomes.append(None)
        elif key == "u" and self.outcomes and self.outcomes.pop():
            with writing(self._home) as store:
                withdraw_decisions(store.db, [self._lessons[len(self.outcomes)].id])

    def _decide(
        self, lesson: Lesson, status: Status, *, standing: bool | None = None, typed: str | None = None
    ) -> None:
        with writing(self._home) as store:
            decide(store.db, [lesson.id], status, standing=standing, text=typed and lesson_text(store, typed))
        self.outcomes.append(status)

    def _draw(self, lesson: Lesson) -> None:
        with reading(self._home) as db:
            before = [
                each for each in conversation(db, lesson.session_id) if each.turn < lesson.turn and each.role != "tool"
            ]
        context = {"said before": shortened(before[-1].text, _CONTEXT_CHARACTERS)} if before else {}
        say(f"\n--- {len(self.outcomes) + 1} of {len(self._lessons)}")
        click.secho(harmless(lesson.text) + "\n", bold=True, err=True)
        hidden = dict.fromkeys(("text", "status", "importance_score"))  # the score would sway the reviewer
        click.echo(as_fields(_described(lesson) | hidden | context) + _KEYS, err=True)
