"""`show`"""

import click

from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_record
from backlore.home import Home


@click.command()
@click.argument("memory_id", metavar="ID")
@click.option("--messages", is_flag=True, help="Add the session's dialogue, with its turn numbers.")
@json_option
@pass_home
def show(home: Home, memory_id: str, messages: bool, as_json: bool) -> None:
    """Show one memory in full. ID may be its first characters, or the client's own session id."""
    from backlore.store.memories import describe, dialogue, find_id
    from backlore.store.warehouse import reading

    with reading(home) as db:
        memory = describe(db, find_id(db, memory_id))
        if messages:
            memory["messages"] = dialogue(db, memory["id"])
    print_record(memory, as_json)
