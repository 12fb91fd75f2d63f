"""`store`"""

import os
import sys

import click

from backlore.cli.options import json_option, pass_home, space_option, tags_option
from backlore.cli.output import print_record
from backlore.home import Home


@click.command()
@click.argument("text", nargs=-1, required=True)
@tags_option("Tags for the note.")
@space_option("Put the note in this space.")
@click.option("--title", metavar="TEXT", help="In place of the note's first line.")
@click.option("--no-project", "--global", "loose", is_flag=True, help="A note for every project, not for this one.")
@json_option
@pass_home
def store(
    home: Home, text: tuple[str, ...], tags: list[str], space: str | None, title: str | None, loose: bool, as_json: bool
) -> None:
    """Store a note in this folder's project. With - as TEXT, read it from standard input."""
    from backlore.policy.catalog import Catalog
    from backlore.settings import Settings
    from backlore.warehouse.selection import memory_with
    from backlore.writer.notes import MAX_CHARACTERS, note_folder, save_note
    from backlore.writer.transaction import writing

    body = sys.stdin.buffer.read(4 * MAX_CHARACTERS + 1).decode(errors="replace") if text == ("-",) else " ".join(text)
    folder = None if loose else note_folder(Catalog.published(home), Settings(home), os.getcwd())
    with writing(home) as opened:
        memory_id = save_note(opened, body, folder, title=title, tags=tags, space=space)
        opened.folders.save()
        memory = memory_with(opened.db, memory_id)
    print_record(memory.as_json(), as_json)
