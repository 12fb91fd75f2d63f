"""`lessons`"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import click

from backlore.cli.options import (
    before_option,
    home_option,
    json_option,
    pass_home,
    project_option,
    since_option,
    space_option,
    user_option,
)
from backlore.cli.output import print_record
from backlore.cli.selecting import can_ask
from backlore.errors import BackloreError
from backlore.home import Home
from backlore.model.lessons import Lesson, LessonKind, Status
from backlore.model.selection import Selection

_ids_argument = click.argument("given", metavar="ID...", nargs=-1, required=True)
_standing_option = click.option(
    "--standing/--no-standing", default=None, help="Whether it belongs in every briefing of its project."
)


class _ListsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`lessons draft PRs` is `lessons list draft PRs`."""
        first = 2 if args[:1] == ["--home"] else 0
        if not ctx.resilient_parsing and not {*args[first : first + 1]} & {*self.commands, *ctx.help_option_names}:
            args = ["list", *args]
        return super().parse_args(ctx, args)


def _filters(command: Callable[..., Any]) -> Any:
    kinds = click.Choice([each.value for each in LessonKind], case_sensitive=False)
    for option in (
        before_option("Only lessons learnt before this time."),
        since_option("Only lessons learnt from this time on."),
        user_option,
        space_option("Only this space."),
        click.option("--standing", is_flag=True, help="Only lessons that belong in every briefing."),
        click.option("--kind", type=kinds, help="Only this kind."),
        project_option,
    ):
        command = option(command)
    return command


@click.group(cls=_ListsByDefault)
@home_option
def lessons() -> None:
    """List and search what earlier sessions taught, and have the last word on it."""


@lessons.command("list")
@click.argument("query", nargs=-1)
@_filters
@click.option("--all", "everything", is_flag=True, help="Add the rejected, the superseded and the unlikely.")
@click.option("--limit", type=click.IntRange(1), help="Most rows to print.  [default: all]")
@json_option
@pass_home
def list_lessons(
    home: Home, query: tuple[str, ...], everything: bool, limit: int | None, as_json: bool, **filters: Any
) -> None:
    """List the lessons in force, this folder's project first. The word `list` may be left out."""
    from backlore.cli.lessons import print_lessons
    from backlore.search.lessons import rank_lessons

    found = {each.id: each for each in _selected(home, in_force_only=not everything, **filters)}
    order = rank_lessons(" ".join(query), {name: each.text for name, each in found.items()}) if query else list(found)
    print_lessons([found[name] for name in order[:limit]], as_json)


@lessons.command()
@_filters
@json_option
@pass_home
def review(home: Home, as_json: bool, **filters: Any) -> None:
    """Accept, reject or edit the suggested lessons, one key each. Standing ones come first."""
    from backlore.cli.lessons import Review

    if not can_ask():
        raise BackloreError("review needs a terminal; in a script, use: backlore lessons accept|reject ID...")
    waiting = _selected(home, status=Status.SUGGESTED, standing_first=True, **filters)
    sitting = Review(home, waiting)
    sitting.run()
    counts = {str(status): sitting.outcomes.count(status) for status in (Status.ACCEPTED, Status.REJECTED)}
    print_record(counts | {"waiting": len(waiting) - sum(counts.values())}, as_json)


@lessons.command()
@_ids_argument
@_standing_option
@json_option
@pass_home
def accept(home: Home, given: tuple[str, ...], standing: bool | None, as_json: bool) -> None:
    """Keep lessons in force, whatever they score."""
    _decide(home, given, Status.ACCEPTED, as_json, standing=standing)


@lessons.command()
@_ids_argument
@json_option
@pass_home
def reject(home: Home, given: tuple[str, ...], as_json: bool) -> None:
    """Never give these lessons to a session, even if they are learnt again."""
    _decide(home, given, Status.REJECTED, as_json)


@lessons.command()
@click.argument("given", metavar="ID")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@_standing_option
@json_option
@pass_home
def edit(home: Home, given: str, words: tuple[str, ...], standing: bool | None, as_json: bool) -> None:
    """Put a lesson in your own words, which also accepts it."""
    _decide(home, (given,), Status.ACCEPTED, as_json, standing=standing, typed=" ".join(words))


@lessons.command()
@click.argument("old")
@click.argument("new")
@json_option
@pass_home
def supersede(home: Home, old: str, new: str, as_json: bool) -> None:
    """Retire the lesson OLD, and accept NEW in its place."""
    from backlore.cli.lessons import print_lessons
    from backlore.warehouse.lessons import find_lesson_id, lessons_with
    from backlore.writer.lessons import decide
    from backlore.writer.transaction import writing

    with writing(home) as store:
        old, new = (find_lesson_id(store.db, each) for each in (old, new))
        if old == new:
            raise BackloreError("a lesson cannot supersede itself")
        decide(store.db, [old], Status.SUPERSEDED, superseded_by=new)
        decide(store.db, [new], Status.ACCEPTED)
        changed = lessons_with(store.db, [old, new])
    print_lessons(changed, as_json)


def _selected(
    home: Home,
    kind: str | None,
    standing: bool,
    status: Status | None = None,
    in_force_only: bool = True,
    standing_first: bool = False,
    **sessions: Any,
) -> list[Lesson]:
    from backlore.settings import Settings
    from backlore.warehouse.connection import reading
    from backlore.warehouse.lessons import LessonSelection, selected_lessons
    from backlore.warehouse.projects import catalog_of
    from backlore.writer.admission import review as review_folders

    wanted = LessonSelection(
        Selection(**sessions), None, LessonKind(kind) if kind else None, status, standing, in_force_only
    )
    review_folders(home)
    with reading(home) as db:
        found, here = selected_lessons(db, wanted), catalog_of(db).project_at(os.getcwd(), Settings(home))
    return sorted(
        found, key=lambda each: (bool(here) and each.project_id != here, standing_first and not each.standing)
    )


def _decide(
    home: Home,
    given: tuple[str, ...],
    status: Status,
    as_json: bool,
    standing: bool | None = None,
    typed: str | None = None,
) -> None:
    from backlore.cli.lessons import print_lessons
    from backlore.warehouse.lessons import find_lesson_id, lessons_with
    from backlore.writer.lessons import decide, lesson_text
    from backlore.writer.transaction import writing

    with writing(home) as store:
        ids = [find_lesson_id(store.db, each) for each in given]
        decide(store.db, ids, status, standing=standing, text=None if typed is None else lesson_text(store, typed))
        changed = lessons_with(store.db, ids)
    print_lessons(changed, as_json)
