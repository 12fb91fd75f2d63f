"""`redact`"""

import click

from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_record
from backlore.cli.selecting import dry_option
from backlore.errors import BackloreError
from backlore.home import Home
from backlore.terminal import say


@click.command()
@click.option("--pattern", "patterns", multiple=True, metavar="RE2", help="Also this one, which joins the settings.")
@dry_option
@json_option
@pass_home
def redact(home: Home, patterns: tuple[str, ...], dry: bool, as_json: bool) -> None:
    """Apply the `redact` patterns in the settings to all stored text, and compact the files if any changed."""
    from backlore.analysis.pipeline.refresh import rederive
    from backlore.policy.redaction import Redactor
    from backlore.settings import Settings
    from backlore.upkeep.compact import compact
    from backlore.upkeep.redact import redact_stored, remember_patterns
    from backlore.warehouse.connection import get_state
    from backlore.writer.erase import UNCOMPACTED
    from backlore.writer.transaction import rehearsing, writing

    redactor = Redactor([*Settings(home).redact, *patterns])
    if "" in patterns:
        raise BackloreError("the pattern is empty")
    if patterns and not dry:
        remember_patterns(home, patterns)
        say(f"The pattern is now in {home.config}, so that what it hides does not return.")
    with (rehearsing if dry else writing)(home) as store:
        ids = redact_stored(store.db, redactor)
        if not dry and (sessions := [each for each in ids if each.startswith("s")]):
            rederive(store, sessions)
        has_leftovers = get_state(store.db, UNCOMPACTED)
    if not dry and has_leftovers:
        compact(home)
    print_record({"redacted": len(ids), "ids": ids}, as_json)
