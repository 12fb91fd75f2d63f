"""`import`"""

import click

from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_record
from backlore.cli.selecting import dry_option
from backlore.home import Home


@click.command("import")
@click.argument("file")
@dry_option
@json_option
@pass_home
def import_file(home: Home, file: str, dry: bool, as_json: bool) -> None:
    """Merge an export into the store, its deletions included. With - as FILE, read standard input."""
    from backlore.analysis.pipeline.refresh import rederive, refresh, stale_sessions
    from backlore.analysis.pipeline.version import Analyser
    from backlore.settings import Settings
    from backlore.transfer.merge import merge_export
    from backlore.transfer.reading import read_export
    from backlore.writer.transaction import rehearsing, writing

    export = read_export(file, Settings(home).redact)
    with (rehearsing if dry else writing)(home) as store:
        merged = merge_export(store, export)
        if merged.rewritten and not dry:
            rederive(store, merged.rewritten)
        stale = [] if dry else stale_sessions(store.db, Analyser.of(home, store.settings))
    refresh(home, stale)
    print_record(merged.counts, as_json)
