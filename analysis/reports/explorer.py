"""Packs the history page's data, so that a large store still gives a small file."""

import base64
import gzip
import json
from collections.abc import Sequence
from typing import Any

from backlore.analysis.reports.quoting import Quoter
from backlore.model.selection import Selection
from backlore.warehouse.connection import Connection, Row
from backlore.warehouse.explorer import explored_rows, explored_words
from backlore.warehouse.failures import RecurringError

MOST_BYTES = 9_500_000
_MOST_PLAIN_BYTES = 2_000_000  # a smaller page stays open to grep
_FEWEST_TEXTS = 1000


def explorer_data(
    db: Connection, selection: Selection, errors: Sequence[RecurringError], quoter: Quoter | None
) -> dict[str, Any]:
    """With no `quoter`, it holds no words from transcripts."""
    tables = explored_rows(db, selection)
    if quoter is None:
        return packed(tables)
    tables |= explored_words(db, selection)
    for memory in tables["memories"]:
        project_id = memory.pop("project_id")
        memory |= {
            name: quoter.removed_from(memory[name], memory["id"], project_id).strip() for name in ("title", "text")
        }
    # A row names a session or an error by its place in that table, which is shorter than an id.
    sessions = {row["id"]: at for at, row in enumerate(tables["sessions"])}
    places = {(each.project_id, each.signature): at for at, each in enumerate(errors)}
    for memory in tables["memories"]:
        if memory["id"] in sessions:
            tables["sessions"][sessions[memory["id"]]] |= {
                name: memory[name] for name in ("title", "text", "topics", "files")
            }
    tables["memories"] = [row for row in tables["memories"] if row["id"] not in sessions]
    for lesson in tables["lessons"]:
        lesson["sessions"] = [sessions[each] for each in lesson["sessions"] if each in sessions]
        lesson["session_id"] = sessions.get(lesson["session_id"], lesson["session_id"])
    tables["failures"] = [
        {"session": sessions[row["session_id"]], "error": at, "day": row["day"], "times": row["times"]}
        for row in tables["failures"]
        if (at := places.get((row["project_id"], row["signature"]))) is not None
    ]
    fields = ("error", "command", "project", "fix", "fix_sessions")
    tables["errors"] = [{name: getattr(each, name) for name in fields} for each in errors]
    return packed(tables)


def packed(tables: dict[str, list[Row]], most_bytes: int = MOST_BYTES) -> dict[str, Any]:
    """Each table as columns. While that is too large, the lowest-scoring memories give up their text, not their row."""
    texts = [row for name in ("sessions", "memories") for row in tables.get(name, []) if row.get("text")]
    texts.sort(key=lambda row: -row["score"])
    while True:
        columns = {name: {key: [row[key] for row in rows] for key in rows[0]} for name, rows in tables.items() if rows}
        plain = json.dumps(columns, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
        if len(plain) <= min(_MOST_PLAIN_BYTES, most_bytes):
            return {"tables": columns}
        squeezed = base64.b64encode(gzip.compress(plain, 6, mtime=0))
        if len(squeezed) <= most_bytes or len(texts) <= _FEWEST_TEXTS:
            return {"gzip": squeezed.decode()}
        excess = 1.1 * (len(squeezed) - most_bytes) * len(plain) / len(squeezed)
        while excess > 0 and len(texts) > _FEWEST_TEXTS:
            row = texts.pop()
            excess -= len(row["text"].encode(errors="replace"))
            row["text"] = None
