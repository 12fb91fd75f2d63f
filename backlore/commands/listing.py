"""`list` and `recent`"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from backlore.cli.options import json_option, pass_home, project_option, space_option
from backlore.cli.output import MEMORY_COLUMNS, print_rows, wants_json
from backlore.cli.selecting import pass_selection
from backlore.home import Home

if TYPE_CHECKING:
    from backlore.library.selection import Selection

_ACTIONS_IN_A_TABLE = 5


@click.command("list")
@pass_selection
@click.option("--all", "everything", is_flag=True, help="Add what is archived or below the threshold.")
@click.option("--archived", is_flag=True, help="Only what is archived.")
@click.option("--limit", type=click.IntRange(1, 10**9), help="Most rows to print.  [default: all]")
@json_option
@pass_home
def list_memories(
    home: Home, selection: Selection, everything: bool, archived: bool, limit: int | None, as_json: bool
) -> None:
    """List the memories of every project and space, newest first."""
    from backlore.library.selection import listed
    from backlore.store.warehouse import reading

    state = "archived" if archived else "true" if everything else "stored"
    with reading(home) as db:
        memories = listed(db, f"{state} AND {selection.condition(home)}", limit)
    print_rows(memories, as_json, MEMORY_COLUMNS)


@click.command()
@click.option("--limit", type=click.IntRange(1, 100_000), default=10, show_default=True, help="Most rows to print.")
@space_option("Only this space, whatever the project.")
@project_option
@click.option("--all-projects", is_flag=True, help="The whole default space too.")
@json_option
@pass_home
def recent(home: Home, limit: int, space: str | None, project: str | None, all_projects: bool, as_json: bool) -> None:
    """Show this project's latest memories, and what running sessions wrote, edited and ran."""
    from backlore.library.recent import latest
    from backlore.search.service import Search
    from backlore.store.warehouse import reading

    scopes = Search(home, os.getcwd()).scopes(space=space, project=project, widen=all_projects)
    with reading(home) as db:
        memories = latest(db, scopes, limit)
    if not wants_json(as_json):
        for memory in memories:
            for call in memory["activity"][-_ACTIONS_IN_A_TABLE:]:
                target = " ".join((call["command"] or call["file"] or "").split())
                memory["title"] += f"\n  {call['action']}: {target[:70]}"
    print_rows(memories, as_json, MEMORY_COLUMNS)
