"""`recall`"""

import os

import click

from backlore.cli.options import json_option, pass_home, project_option, since_option, space_option, tags_option
from backlore.cli.output import MEMORY_COLUMNS, print_rows
from backlore.home import Home
from backlore.model.scope import Filters
from backlore.search.service import Search
from backlore.terminal import say


@click.command()
@click.argument("query", nargs=-1)
@click.option("--limit", type=click.IntRange(1, 100_000), default=10, show_default=True, help="Most rows to print.")
@since_option("Only memories from this time on.")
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
    space: str | None,
    project: str | None,
    tags: list[str],
    file: str | None,
    below_threshold: bool,
    as_json: bool,
) -> None:
    """Search the memories, best first. With no query, list them newest first."""
    search = Search(home, os.getcwd())
    filters = Filters(since=since, tags=tags, file=file and search.project_path(file), below_threshold=below_threshold)
    scopes = search.scopes(space=space, project=project, widen=True)
    print_rows(search.recall(" ".join(query), scopes, filters, limit), as_json, MEMORY_COLUMNS)
    if not os.path.exists(home.warehouse):
        say(f"There is no store at {home.folder} yet. Fill it with: backlore backfill")
