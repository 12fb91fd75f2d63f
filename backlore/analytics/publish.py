"""Writes the file that the failed-command hook reads."""

import json

from backlore.analytics.hints import hints_path
from backlore.files import read_text, write_atomically
from backlore.home import Home
from backlore.warehouse.connection import Connection
from backlore.warehouse.failures import fixes_in_force


def publish_hints(home: Home, db: Connection) -> None:
    """Call it after the index is published, whose folder it shares."""
    hints: dict[str, dict[str, list[str]]] = {}
    for project_id, folder, signature, lesson_id, text in fixes_in_force(db):
        hints.setdefault(project_id, {}).setdefault(signature, [lesson_id, text, folder])
    if (content := json.dumps(hints, sort_keys=True)) != (read_text(hints_path(home)) or "{}"):
        write_atomically(hints_path(home), content.encode())
