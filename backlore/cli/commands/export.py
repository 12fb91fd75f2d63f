"""`export`"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

import click

from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_record
from backlore.cli.selecting import pass_selection
from backlore.errors import BackloreError
from backlore.home import Home
from backlore.model.selection import Selection, State

if TYPE_CHECKING:
    from backlore.model.selection import Selection

_FORMATS = ("jsonl", "parquet", "markdown", "memorix")


@click.command()
@click.argument("path", required=False, metavar="[FILE]")
@click.option("--out", "--output", "-o", "out", metavar="FILE", help="The same as FILE. For Parquet, a folder.")
@click.option(
    "--format",
    "kind_of_file",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="Only jsonl can be imported again.  [default: jsonl, or by FILE's ending]",
)
@pass_selection
@json_option
@pass_home
def export(
    home: Home, path: str | None, out: str | None, kind_of_file: str | None, selection: Selection, as_json: bool
) -> None:
    """Write the whole store, or what fits the filters, to FILE or standard output."""
    from backlore.files import write_atomically
    from backlore.transfer.export import as_jsonl, as_markdown, as_memorix, write_parquet
    from backlore.upkeep.spaces import find_space
    from backlore.warehouse.connection import snapshot
    from backlore.warehouse.selection import selected_ids

    path = None if (out or path) == "-" else out or path
    ending = os.path.splitext(path or "")[1].lower()
    chosen = kind_of_file or {".md": "markdown", ".parquet": "parquet"}.get(ending, "jsonl")
    if chosen == "parquet" and not path:
        raise click.UsageError("Parquet is written to a folder; name it with --out")
    if path and os.path.realpath(path) in map(os.path.realpath, (home.warehouse, home.config)):
        raise BackloreError(f"{path} is one of the store's own files")
    with snapshot(home) as db:
        if selection.space:
            find_space(db, selection.space)
        count = len(
            selected_ids(db, selection if chosen in ("jsonl", "parquet") else selection.narrowed(state=State.STORED))
        )
        if chosen == "parquet" and path:
            write_parquet(db, selection, path)
        else:
            pieces = {"jsonl": as_jsonl, "markdown": as_markdown, "memorix": as_memorix}[chosen](db, selection)
            if not path:
                sys.stdout.buffer.writelines(pieces)
                return
            if os.path.exists(path) and not os.path.isfile(path):
                raise BackloreError(f"{path} is not a regular file; leave it out to write to standard output")
            write_atomically(os.path.realpath(path), pieces)
    print_record({"exported": count, "format": chosen, "path": os.path.abspath(path)}, as_json)
