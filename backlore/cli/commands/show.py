"""`show`"""

from itertools import groupby
from typing import Any

import click

from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_json, print_record, print_text, wants_json
from backlore.home import Home


@click.command()
@click.argument("memory_id", metavar="ID")
@click.option("--messages", is_flag=True, help="Add the session's dialogue, with its turn numbers.")
@json_option
@pass_home
def show(home: Home, memory_id: str, messages: bool, as_json: bool) -> None:
    """Show one memory in full. ID may be its first characters, or the client's own session id."""
    from backlore.warehouse.connection import reading
    from backlore.warehouse.memories import describe, dialogue, find_id

    with reading(home) as db:
        memory = describe(db, find_id(db, memory_id))
        if messages:
            memory["messages"] = dialogue(db, memory["id"])
    if wants_json(as_json):
        return print_json(memory)
    said = memory.pop("messages", [])
    print_record(_in_words(memory), as_json)
    for message in said:
        print_text(f"\n--- {message['role']}, turn {message['turn']}\n{message['text']}")
    return None


def _in_words(memory: dict[str, Any]) -> dict[str, Any]:
    by_kind = groupby(memory["entities"], lambda entity: entity["kind"])
    changes = "\n".join(map(_change, memory.get("changes", [])))
    return memory | {
        "summary": None if memory["body"] else memory["summary"],
        "files": changes or memory["files"],
        "changes": None,
        "entities": "\n".join(f"{kind}: {', '.join(each['text'] for each in found)}" for kind, found in by_kind),
    }


def _change(file: dict[str, Any]) -> str:
    path = " -> ".join(filter(None, (file["old_path"], file["path"])))
    return path if file["insertions"] is None else f"{path} +{file['insertions']} -{file['deletions']}"
