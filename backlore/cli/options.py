"""Options that several commands share."""

import functools
import re
import sys
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

from backlore.cli.output import say
from backlore.home import Home

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "mo": 30 * 86400, "y": 365 * 86400}


def _remember_home(ctx: click.Context, _: click.Parameter, folder: str | None) -> None:
    if folder:
        ctx.meta["home"] = folder


home_option = click.option(
    "--home", metavar="DIR", expose_value=False, callback=_remember_home, help="The store's folder."
)


def pass_home(command: Callable[..., Any]) -> Callable[..., Any]:
    """Accept `--home` before or after the command's name, and pass the store as `home`."""

    @functools.wraps(command)
    def with_home(**options: Any) -> Any:
        return command(home=Home(click.get_current_context().meta.get("home")), **options)

    return home_option(with_home)


def moment(text: str) -> float:
    """An age such as `7d`, or an ISO date, as epoch seconds."""
    if age := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *(mo|[smhdwy])[a-z]*", text.strip().lower()):
        return time.time() - float(age[1]) * _SECONDS[age[2]]
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except ValueError:
        raise ValueError(f"'{text}' is neither an age such as 12h, 7d or 2w nor a date such as 2026-12-31") from None


def space_name(text: str) -> str:
    if not (name := text.strip()) or not name.isprintable() or len(name) > 100:
        raise ValueError("a space's name is 1 to 100 printable characters")
    return name


def score(text: str) -> float:
    if not 0 <= (value := float(text)) <= 10:
        raise ValueError(f"{text} is not from 0 to 10")
    return value


def split_tags(ctx: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return sorted({tag.strip().lower() for each in given for tag in each.split(",")} - {""})


def announce_dry_run(ctx: click.Context, parameter: click.Parameter, dry: bool) -> bool:
    """A preview's counts and rows look like the real thing's."""
    if dry and sys.stderr.isatty():
        say("Dry run: nothing will be changed.")
    return dry


def space_option(text: str) -> Callable[[Any], Any]:
    return click.option("--space", type=space_name, metavar="NAME", help=text)


def since_option(text: str) -> Callable[[Any], Any]:
    return click.option("--since", type=moment, metavar="AGE|DATE", help=text)


def tags_option(text: str) -> Callable[[Any], Any]:
    return click.option("--tags", multiple=True, callback=split_tags, metavar="A,B", help=text)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON on a terminal too.")
dry_run_option = click.option(
    "--dry-run", is_flag=True, callback=announce_dry_run, help="Read and score, but store nothing."
)
project_option = click.option("--project", metavar="NAME", help="Only this project, by name, id or folder.")
threshold_option = click.option(
    "--threshold",
    type=score,
    metavar="0-10",
    envvar="BACKLORE_THRESHOLD",
    help="Keep what scores this or more. It is remembered for what this run covers.",
)
