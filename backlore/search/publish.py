"""Brings the search index up to date with the warehouse.

Each memory has a fingerprint of all that the index holds for it. Publishing is the difference between those and
the `published` table, so no writer has to say what it changed, and a run after a crash catches up by itself.
"""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator

from backlore.errors import BackloreError
from backlore.files import read_text, write_atomically
from backlore.home import Home
from backlore.policy.catalog import CATALOG
from backlore.search.index import FORMAT, is_sound
from backlore.settings import Settings
from backlore.warehouse.connection import Connection, Row, among, column, connect, get_state, rows, set_state, turn
from backlore.warehouse.memories import MEMORY_FIELDS
from backlore.warehouse.projects import catalog_of

_TOKEN = "token"  # a file in the index, and a row in the warehouse, that change together with each publication
_MEMORIES_AT_ONCE = 400
_WANTED = """
SELECT id, hash(c.title, c.summary, c.project, c.project_id, c.space, c.tags, c.topics, c.files, c.importance_score,
    c.created_at, c.transcript_path, c.stored, d.digest, a.analyser, i.keys, l.links) AS fingerprint
FROM candidates c JOIN documents d USING (id) JOIN analyses a USING (id)
LEFT JOIN (SELECT id, bit_xor(key) AS keys FROM inherited GROUP BY id) i USING (id)
LEFT JOIN memory_links l USING (id)
WHERE NOT c.archived AND NOT c.is_copy AND (c.stored OR c.kind = 'session')
"""


def publish(
    home: Home, settings: Settings, db: Connection, *, afresh: bool = False, touched: Collection[str] | None = None
) -> None:
    """Call with the turn held and no transaction open. `afresh` builds a new index and removes the old one.

    `touched` has the ids of all memories that changed since the last call; without it, every memory is compared.
    """
    recipe = settings.embedding_model
    generation = get_state(db, "index")
    if afresh or not generation or get_state(db, "index_recipe") != recipe or not _is_ours(home, db, generation):
        touched = None
        generation = f"{FORMAT}-{os.urandom(6).hex()}"
        db.begin()
        db.execute("DELETE FROM published")
        set_state(db, "index", generation)
        set_state(db, "index_recipe", recipe)
        db.commit()
    compared = "true" if touched is None else f"id IN {among(_with_relatives(db, touched))}"
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE due AS
        SELECT id, wanted.fingerprint, published.id IS NOT NULL AS was_published
        FROM ({_WANTED} AND {compared}) wanted FULL JOIN (FROM published WHERE {compared}) published USING (id)
        WHERE published.fingerprint IS NULL OR published.fingerprint IS DISTINCT FROM wanted.fingerprint"""
    )
    folder = os.path.join(home.index, generation)
    if column(db, "SELECT 1 FROM due LIMIT 1") or not os.path.isdir(folder):
        try:
            _write(folder, settings, db)
        except ValueError as error:  # how Tantivy reports a full disk, among other things
            raise BackloreError(
                f"the change is saved, but the search index is behind until the next run: {error}"
            ) from None
    _write_catalog(home, db, generation)


def republish(home: Home, *, afresh: bool) -> None:
    """Bring the index up to date, or build a new one."""
    with turn(home), connect(home.warehouse) as db:
        publish(home, Settings(home), db, afresh=afresh)


def _is_ours(home: Home, db: Connection, generation: str) -> bool:
    """Whether the index is whole, and was last written from this warehouse and not from an older or newer copy."""
    token = read_text(os.path.join(home.index, generation, _TOKEN))
    return token in (get_state(db, "index_token") or "").split() and is_sound(home, generation)


def _with_relatives(db: Connection, touched: Collection[str]) -> list[str]:
    """A memory's entry names what it is linked to, and a fork's leaves out what its parent holds."""
    ids = among(list(touched))
    return column(
        db,
        f"""{ids} UNION SELECT id FROM links WHERE target IN {ids} UNION SELECT target FROM links WHERE id IN {ids}
        UNION SELECT id FROM inherited WHERE owner IN {ids} UNION SELECT owner FROM inherited WHERE id IN {ids}""",
    )


def _write(folder: str, settings: Settings, db: Connection) -> None:
    from backlore.search.indexer import Indexer

    # A null fingerprint means "may be in the index", and both tokens count, which holds wherever this process dies.
    token_path, token = os.path.join(folder, _TOKEN), os.urandom(8).hex()
    db.begin()
    set_state(db, "index_token", f"{read_text(token_path) or ''} {token}")
    db.execute("DELETE FROM published WHERE id IN (SELECT id FROM due)")
    db.execute("INSERT INTO published SELECT id, NULL FROM due")
    db.commit()
    with Indexer(folder, settings.embedding_model) as indexer:
        write_atomically(token_path, token.encode())
        indexer.remove(column(db, "SELECT id FROM due WHERE was_published"))
        for memories in _contents(db, column(db, "SELECT id FROM due WHERE fingerprint IS NOT NULL ORDER BY id")):
            indexer.add(memories)
    db.begin()
    set_state(db, "index_token", token)
    db.execute("DELETE FROM published WHERE id IN (SELECT id FROM due)")
    db.execute("INSERT INTO published SELECT id, fingerprint FROM due WHERE fingerprint IS NOT NULL")
    db.commit()


def _contents(db: Connection, ids: list[str]) -> Iterator[list[Row]]:
    """Each memory's printed fields, with `messages` and the other things that it is found by."""
    sessions = [each for each in ids if each.startswith("s")]
    others = [each for each in ids if not each.startswith("s")]
    for group, size in ((sessions, _MEMORIES_AT_ONCE), (others, 25 * _MEMORIES_AT_ONCE)):
        for start in range(0, len(group), size):
            wanted = among(group[start : start + size])
            memories = rows(
                db,
                f"""SELECT {MEMORY_FIELDS}, coalesce(links, []) AS links, project_id, native_id, files, body,
                    epoch(c.created_at)::BIGINT AS time
                FROM candidates c JOIN (SELECT id, body FROM documents) USING (id) LEFT JOIN memory_links USING (id)
                WHERE id IN {wanted} ORDER BY id""",
            )
            messages = defaultdict(list)
            for memory_id, *message in db.execute(
                f"""SELECT id, turn, if(role = 'tool', 'error', role), coalesce(error, text) FROM own_events
                WHERE id IN {wanted} AND (role NOT IN ('tool', 'usage') OR error IS NOT NULL) ORDER BY turn"""
            ).fetchall():
                messages[memory_id].append(message)
            for memory in memories:
                body = memory.pop("body")
                memory["messages"] = [(0, memory["kind"], body)] if body else messages[memory["id"]]
            yield memories


def _write_catalog(home: Home, db: Connection, generation: str) -> None:
    """Tell readers which index is current and which project each folder is in."""
    catalog = vars(catalog_of(db)) | {"generation": generation}
    path, text = os.path.join(home.index, CATALOG), json.dumps(catalog)
    if read_text(path) != text:
        write_atomically(path, text.encode())
    for entry in os.scandir(home.index):
        if entry.is_dir() and entry.name != generation:
            shutil.rmtree(entry.path, ignore_errors=True)
