"""Writes the file that the failed-command hook reads."""

import json

from backlore.analytics.hints import hints_path
from backlore.files import read_text, write_atomically
from backlore.home import Home
from backlore.warehouse.connection import Connection
from backlore.warehouse.failures import fixes_fingerprint, fixes_in_force


def publish_hints(home: Home, db: Connection) -> None:
    """Call it after the index is published, whose folder it shares."""
    fingerprint = fixes_fingerprint(db)
    if fingerprint == json.loads(read_text(hints_path(home)) or "{}").get("fingerprint", ""):
        return
    projects: dict[str, dict[str, list[str]]] = {}
    for project_id, folder, signature, lesson_id, text in fixes_in_force(db):
        projects.setdefault(project_id, {}).setdefault(signature, [lesson_id, text, folder])
    write_atomically(hints_path(home), json.dumps({"fingerprint": fingerprint, "projects": projects}).encode())
