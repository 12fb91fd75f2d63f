"""The filters, previews and confirmations of commands that change many memories at once."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from backlore.cli.options import (
    announce_dry_run,
    before_option,
    project_option,
    since_option,
    space_option,
    split_tags,
    user_option,
)
from backlore.cli.output import MEMORY_COLUMNS, Printable, print_table, wants_json
from backlore.errors import BackloreError
from backlore.model.kinds import DOCUMENT_KINDS
from backlore.terminal import say

_PREVIEWED = 30


def _some_tags(ctx: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """A script's unset variable must not select everything."""
    if not (tags := split_tags(ctx, parameter, given)) and given:
        raise click.BadParameter("it names no tag")
    return tags


_FILTERS = {
    "space": space_option("Only this space."),
    "project": project_option,
    "tags": click.option(
        "--tags", multiple=True, callback=_some_tags, metavar="A,B", help="Only memories with all of these tags."
    ),
    "kind": click.option("--kind", type=click.Choice(DOCUMENT_KINDS, case_sensitive=False), help="Only this kind."),
    "user": user_option,
    "since": since_option("Only memories from this time on."),
    "before": before_option("Only memories from before this time."),
}

force_option = click.option("--force", "--yes", "-f", "-y", "force", is_flag=True, help="Do not ask.")
dry_option = click.option(
    "--dry", "--dry-run", "dry", is_flag=True, callback=announce_dry_run, help="Show what would change; change nothing."
)


def pass_selection(command: Callable[..., Any]) -> Callable[..., Any]:
    """Accept the filters, and pass them as `selection`."""

    @functools.wraps(command)
    def with_selection(**options: Any) -> Any:
        from backlore.model.selection import Selection

        return command(selection=Selection(**{name: options.pop(name) for name in _FILTERS}), **options)

    return functools.reduce(lambda inner, option: option(inner), reversed(_FILTERS.values()), with_selection)


def agree(question: str, memories: Sequence[Printable], force: bool, columns: Sequence[str] = MEMORY_COLUMNS) -> None:
    """The one rule for erasing what the user did not name by id: it takes a yes on a terminal, or else --force.

    Hold no lock while calling it, since the answer may be long in coming.
    """
    if force or not memories:
        return
    if not can_ask():
        raise BackloreError(f"nothing was erased; add --force to erase {counted(memories)}, or --dry to list them")
    if not wants_json(False):
        print_table(memories[:_PREVIEWED], columns)
        if len(memories) > _PREVIEWED:
            say(f"and {len(memories) - _PREVIEWED} more; --dry lists them all")
    click.confirm(question, abort=True, err=True)


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def counted(memories: Sequence[object]) -> str:
    return f"{len(memories)} {'memory' if len(memories) == 1 else 'memories'}"
