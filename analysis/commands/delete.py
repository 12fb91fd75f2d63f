"""`delete` and `forget`"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from backlore.cli.options import json_option, pass_home, space_option
from backlore.cli.output import MEMORY_COLUMNS, print_record, print_rows, say
from backlore.cli.selecting import can_ask, confirm, counted, dry_option, force_option, pass_selection
from backlore.errors import BackloreError
from backlore.home import Home

if TYPE_CHECKING:
    from backlore.library.selection import Selection


@click.command()
@click.argument("given", metavar="[ID]...", nargs=-1)
@pass_selection
@dry_option
@force_option
@json_option
@pass_home
def delete(home: Home, given: tuple[str, ...], selection: Selection, dry: bool, force: bool, as_json: bool) -> None:
    """Delete memories for good: by id at once, or by filter after a preview."""
    from analysis.refresh import rederive
    from backlore.library.erase import erase
    from backlore.library.selection import find_ids, listed
    from backlore.store.warehouse import among, reading
    from backlore.store.writer import writing

    if bool(given) == bool(selection):
        raise click.UsageError("give either ids or filters, such as --tags")
    ids: list[str] = []
    if selection or dry:
        with reading(home) as db:
            condition = f"id IN {among(find_ids(db, given))}" if given else f"stored AND {selection.condition(home)}"
            memories = listed(db, condition)
        if dry:
            return print_rows(memories, as_json, MEMORY_COLUMNS)
        if memories and not force:
            if not can_ask():
                print_rows(memories, as_json, MEMORY_COLUMNS)
                raise BackloreError(f"nothing was deleted; add --force to delete {counted(memories)}")
            confirm(f"Delete {counted(memories)} for good?", memories)
        ids = [memory["id"] for memory in memories]
    with writing(home) as store:
        ids = ids or find_ids(store.db, given)
        if forks := erase(store.db, ids):
            rederive(store, forks)
    return print_record({"deleted": len(ids), "ids": ids}, as_json)


@click.command()
@click.option("--session", metavar="ID", help="A session, by its id here or in its client.")
@click.option("--project", metavar="NAME", help="A project, by name, id or folder.")
@space_option("A space.")
@click.option("--user", metavar="NAME", help="A person.")
@dry_option
@force_option
@json_option
@pass_home
def forget(
    home: Home,
    session: str | None,
    project: str | None,
    space: str | None,
    user: str | None,
    dry: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Erase everything about a session, project, space or person, kept or not, from every file of the store."""
    from analysis.refresh import rederive
    from backlore.library.compact import compact
    from backlore.library.erase import erase
    from backlore.library.leftovers import clear_leftovers
    from backlore.library.selection import Selection, find_project, listed
    from backlore.library.spaces import drop_space, find_space
    from backlore.store.memories import find_id
    from backlore.store.warehouse import reading
    from backlore.store.writer import writing

    if sum(each is not None for each in (session, project, space, user)) != 1:
        raise click.UsageError("give one of --session, --project, --space and --user")
    project = None if project is None else find_project(home, project)
    with reading(home) as db:
        space = space and find_space(db, space)
        selection = Selection(space=space, project=project, user=user)
        memories = listed(db, selection.condition(home) if session is None else f"id = '{find_id(db, session)}'")
    if user is not None and not memories:
        raise BackloreError(
            f"""nothing here is by '{user}'; see: backlore sql 'SELECT DISTINCT "user" FROM candidates'"""
        )
    if dry:
        return print_rows(memories, as_json, MEMORY_COLUMNS)
    if memories and not force and can_ask():
        confirm(f"Erase {counted(memories)} for good?", memories)
    ids = [memory["id"] for memory in memories]
    with writing(home) as store:
        with clear_leftovers(store, ids, project):
            forks = erase(store.db, ids)
        if forks:
            rederive(store, forks)
        if space:
            drop_space(store, space)
    compact(home)
    if session is None:
        say(f"None of this returns. To keep new work out too, add its folders to `exclude` in {home.config}")
    return print_record({"deleted": len(ids), "ids": ids}, as_json)
