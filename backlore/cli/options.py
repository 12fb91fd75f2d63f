"""Options that several commands share."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import click

from backlore.cli.output import CSV_WANTED, TABLE_WANTED
from backlore.home import Home
from backlore.model.text import tag_names
from backlore.model.values import moment, score, space_name
from backlore.terminal import say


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


def split_tags(ctx: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return tag_names(tag for each in given for tag in each.split(","))


def announce_dry_run(ctx: click.Context, parameter: click.Parameter, dry: bool) -> bool:
    """A preview's counts and rows look like the real thing's."""
    if dry and sys.stderr.isatty():
        say("Dry run: nothing will be changed.")
    return dry


def json_option(command: Callable[..., Any]) -> Any:
    """`--json`, and `--csv` and `--table`, which the printing functions see by themselves."""

    def remember(ctx: click.Context, parameter: click.Parameter, wanted: bool) -> None:
        if wanted:
            ctx.meta[str(parameter.name)] = True

    for form, text in ((CSV_WANTED, "Print CSV."), (TABLE_WANTED, "Print for people, in a pipe too.")):
        command = click.option(f"--{form}", is_flag=True, expose_value=False, callback=remember, help=text)(command)
    return click.option("--json", "as_json", is_flag=True, help="Print JSON on a terminal too.")(command)


def model_options(command: Callable[..., Any]) -> Any:
    """The ways to a language model."""
    for option in (
        click.option("--command", metavar="CMD", help="A shell command that reads a request and prints the answer."),
        click.option("--model", metavar="NAME", help="The model at the URL, or the one that the client is to use."),
        click.option("--url", metavar="URL", help="An OpenAI-compatible API. Its key is in BACKLORE_API_KEY."),
        click.option("--with", "client", metavar="CLIENT", help="An installed client, run without tools."),
    ):
        command = option(command)
    return command


def space_option(text: str) -> Callable[[Any], Any]:
    return click.option("--space", type=space_name, metavar="NAME", help=text)


def since_option(text: str) -> Callable[[Any], Any]:
    return click.option("--since", type=moment, metavar="AGE|DATE", help=text)


def before_option(text: str) -> Callable[[Any], Any]:
    return click.option("--before", type=moment, metavar="AGE|DATE", help=text)


def tags_option(text: str) -> Callable[[Any], Any]:
    return click.option("--tags", multiple=True, callback=split_tags, metavar="A,B", help=text)


dry_run_option = click.option(
    "--dry-run", is_flag=True, callback=announce_dry_run, help="Read and score, but store nothing."
)
user_option = click.option("--user", metavar="NAME", help="Only this person's.")
project_option = click.option("--project", metavar="NAME", help="Only this project, by name, id or folder.")
threshold_option = click.option(
    "--threshold",
    type=score,
    metavar="0-10",
    help="Keep what scores this or more. It is remembered for what this run covers.",
)
repo_option = click.option("--repo", "--cwd", default=".", metavar="DIR", help="The repository, if not this one.")
out_option = click.option("--out", metavar="DIR", help="Where to write the report; by default, reports/ in the store.")
no_text_option = click.option("--no-text", is_flag=True, help="Leave all transcript text out of the report.")
