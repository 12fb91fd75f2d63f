"""`how`"""

import click

from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_rows
from backlore.cli.reporting import limit_option, nearest_first, pass_filters
from backlore.home import Home
from backlore.model.selection import Selection


@click.command()
@click.argument("words", nargs=-1, required=True)
@limit_option(10)
@json_option
@pass_home
@pass_filters
def how(home: Home, selection: Selection, words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Show commands with these words that really ran and passed, this project's first."""
    from backlore.analytics.advice import passing_commands
    from backlore.warehouse.connection import reading

    places = nearest_first(home, selection)
    with reading(home) as db:
        found = dict.fromkeys(each for place in places for each in passing_commands(db, place, " ".join(words), limit))
    print_rows(list(found)[:limit], as_json, ("sessions", "passed", "failed", "project", "command"))
