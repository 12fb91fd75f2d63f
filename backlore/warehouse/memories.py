"""Reads memories from the warehouse in the shape that commands print."""

from backlore.errors import BackloreError
from backlore.warehouse.connection import Connection, Row, column, literal, rows

MEMORY_FIELDS = """id, kind, title, summary, project, space, tags, importance_score,
    strftime(created_at, '%Y-%m-%dT%H:%M:%SZ') AS created_at, transcript_path, stored, client, topics, author"""
SHORTEST_PREFIX = 6


def find_id(db: Connection, given: str) -> str:
    """The id of the one memory or session that this id, start of an id, client's own id or commit hash names."""
    text = literal(given.strip())
    by_prefix = f"starts_with(id, {text})" if len(given.strip()) >= SHORTEST_PREFIX else "false"
    found = rows(db, f"SELECT id FROM candidates WHERE {by_prefix} OR native_id = {text} LIMIT 2")
    if not found and len(given.strip()) > SHORTEST_PREFIX:
        found = rows(db, f"SELECT id FROM commit_details WHERE starts_with(hash, lower({text})) LIMIT 2")
    if len(found) != 1:
        raise BackloreError(f"{'more than one' if found else 'no'} memory has the id '{given}'")
    return str(found[0]["id"])


def describe(db: Connection, memory_id: str) -> Row:
    """One memory in full, without its dialogue."""
    import json

    [memory] = rows(
        db,
        f"""SELECT {MEMORY_FIELDS}, files, threshold, archived, c."user", c.host, native_id, body, components
        FROM candidates c JOIN (SELECT id, body FROM documents) USING (id)
        JOIN (SELECT id, components FROM analyses) USING (id) WHERE id = {literal(memory_id)}""",
    )
    memory["components"] = json.loads(memory["components"] or "{}")
    memory["entities"] = rows(
        db, f"SELECT kind, text FROM entity_mentions WHERE id = {literal(memory_id)} ORDER BY kind, mentions DESC, text"
    )
    [memory["links"]] = column(db, f"SELECT links FROM memory_links WHERE id = {literal(memory_id)}") or [[]]
    if memory["kind"] == "commit":
        [commit] = rows(db, f"SELECT hash, committed_at FROM commit_details WHERE id = {literal(memory_id)}")
        changes = f"SELECT * EXCLUDE (id) FROM commit_files WHERE id = {literal(memory_id)} ORDER BY path"
        memory |= {**commit, "changes": rows(db, changes)}
    return memory


def dialogue(db: Connection, session_id: str) -> list[Row]:
    return rows(db, f"SELECT turn, role, text FROM messages WHERE session_id = {literal(session_id)} ORDER BY turn")
