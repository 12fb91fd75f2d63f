"""`recall`"""

import os
import shlex

import click

from backlore.cli.options import (
    before_option,
    json_option,
    pass_home,
    project_option,
    since_option,
    space_option,
    tags_option,
    user_option,
)
from backlore.cli.output import MEMORY_COLUMNS, print_rows, wants_json
from backlore.home import Home
from backlore.model.scope import Filters, Scope
from backlore.model.text import shortened
from backlore.search.results import Found
from backlore.search.service import Search
from backlore.terminal import say

_LINE_CHARACTERS = 200
_LOOKED_AT_ELSEWHERE = 20


@click.command()
@click.argument("query", nargs=-1)
@click.option("--limit", type=click.IntRange(1, 100_000), default=10, show_default=True, help="Most rows to print.")
@since_option("Only memories from this time on, and sessions that were still active.")
@before_option("Only memories from before this time.")
@user_option
@space_option("Only this space, whatever the project.")
@project_option
@tags_option("Only memories with all of these tags.")
@click.option("--file", metavar="PATH", help="Only the sessions and commits that changed this file.")
@click.option("--all", "below_threshold", is_flag=True, help="Add sessions below the threshold.")
@json_option
@pass_home
def recall(
    home: Home,
    query: tuple[str, ...],
    limit: int,
    since: float | None,
    before: float | None,
    user: str | None,
    space: str | None,
    project: str | None,
    tags: list[str],
    file: str | None,
    below_threshold: bool,
    as_json: bool,
) -> None:
    """Search the memories, best first. With no query, list them newest first."""
    search = Search(home, os.getcwd())
    filters = Filters(
        since=since,
        before=before,
        user=user,
        tags=tags,
        file=file and search.project_path(file),
        below_threshold=below_threshold,
    )
    scopes = search.scopes(space=space, project=project, widen=True)
    found = search.recall(text := " ".join(query), scopes, filters, limit)
    if wants_json(as_json):
        print_rows(found, as_json)
    elif found:
        print_rows([each.as_json() | {"title": _caption(each)} for each in found], as_json, MEMORY_COLUMNS)
    if not os.path.exists(home.warehouse):
        say(f"There is no store at {home.folder} yet. Fill it with: backlore backfill")
    elif not found:
        say(_why_empty(search, text, scopes, filters))


def _caption(memory: Found) -> str:
    title = f"{memory.title} (by {memory.author})" if memory.author else memory.title
    line = shortened(memory.line, _LINE_CHARACTERS)
    return title if line.rstrip(".…") in memory.title else f"{title}\n> {line}"


def _why_empty(search: Search, query: str, scopes: list[Scope], filters: Filters) -> str:
    """Say so, and where else there is something."""
    parts = ["Nothing matches." if query.strip() else "Nothing found."]
    if elsewhere := search.recall(query, [Scope()], filters, _LOOKED_AT_ELSEWHERE):
        searched = {scope.space for scope in scopes}
        spaces = sorted({each.space for each in elsewhere} - searched)
        parts.append(
            f"Elsewhere there is: try {' or '.join(f'--space {shlex.quote(space)}' for space in spaces)}."
            if spaces
            else "Another project has something: leave out --project."
        )
    elif not filters.below_threshold:
        filters.below_threshold = True
        if search.recall(query, scopes, filters, 1):
            parts.append("A session below the threshold does: add --all." if query.strip() else "Try --all.")
    return " ".join(parts)
