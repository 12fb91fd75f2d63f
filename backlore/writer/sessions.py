"""Commits analysed sessions, so that any order of arrival gives the same rows."""

import os
from typing import Any

from backlore.model.records import RECORD_BITS
from backlore.warehouse.connection import Connection, Row, among, column, insert, rows, staged
from backlore.writer.batch import Batch, save_rows
from backlore.writer.transaction import Store
from backlore.writer.unnamed import named

_DOCUMENT = ("id", "kind", "folder", "created_at", "user", "host", "digest")
_DETAILS = (
    "id", "client", "native_id", "cwd", "branch", "client_title", "transcript_path", "ended_at", "is_fork", "extent",
)  # fmt: skip
# Tools that write transcripts from a template reuse ids and times, so sharing an event does not prove a fork. One that
# does not say so must part ways for good, where a template's sibling differs in one record or agrees again later.
# Claude Code never says so, and alone copies a whole session under a new id.
_INHERIT = f"""INSERT INTO inherited
WITH details AS (FROM session_details JOIN documents USING (id)), claims AS (
    SELECT id, key, first(id) OVER (PARTITION BY key ORDER BY is_fork, created_at, ended_at, id) AS owner
    FROM (SELECT key, unnest(holders) AS id FROM shared) JOIN details USING (id) QUALIFY id != owner
), pairs AS (
    SELECT DISTINCT c.id, owner, a.is_fork FROM claims c JOIN details a USING (id) JOIN details b ON b.id = owner
    WHERE a.is_fork OR a.client = 'claude-code'
        OR (a.client != 'plain' AND a.folder IS NOT DISTINCT FROM b.folder AND a.digest != b.digest)
), at_odds AS (
    SELECT p.id, owner FROM pairs p JOIN events a USING (id)
    JOIN events b ON b.id = owner AND b.turn = a.turn AND b.role = a.role
    WHERE NOT is_fork AND a.role IN ('user', 'assistant') AND xor(a.key, b.key) & {RECORD_BITS} = 0
    GROUP BY p.id, owner
    HAVING count_if(a.key != b.key) = 1 OR min(a.turn) FILTER (a.key != b.key) < max(a.turn) FILTER (a.key = b.key)
)
SELECT id, key, owner, false FROM claims SEMI JOIN pairs USING (id, owner) ANTI JOIN at_odds USING (id, owner)"""


def commit_sessions(store: Store, batch: Batch) -> list[str]:
    """Write the batch, and return the ids of its sessions that are new or changed.

    Sets the `status` of each of `batch.files` that was refused.
    """
    db = store.db
    batch = named(db, batch)
    for session in batch.sessions:
        store.folders.add(session["folder"], session["remotes"])
    ids = [session["id"] for session in batch.sessions]
    refusals = {each["id"]: "excluded" for each in batch.sessions if not store.folders.allows(each["folder"])}
    buried = dict(db.execute(f"SELECT id, extent FROM tombstones WHERE id IN {among(ids)}").fetchall())
    # `cleanup` records how long a session was, so that one that is taken up again returns.
    resumed = {each["id"] for each in batch.sessions if each["extent"] > (buried.get(each["id"]) or each["extent"])}
    refusals |= dict.fromkeys(buried.keys() - resumed, "deleted")
    outdated = _holding_erased_text(db, batch) - refusals.keys()
    for file in batch.files:
        if refusal := refusals.get(file["session_id"]):
            file.update(status="skipped", reason=refusal)
    # A file whose session was overtaken by a delete goes unrecorded, so the next run reads it again.
    settled = [file for file in batch.files if file["session_id"] not in outdated]
    db.execute(f"DELETE FROM source_files WHERE path IN {among([file['path'] for file in batch.files])}")
    insert(db, "source_files", settled)

    held = {
        row["id"]: row for row in rows(db, f"FROM session_details JOIN documents USING (id) WHERE id IN {among(ids)}")
    }
    winners = [
        each
        for each in batch.sessions
        if each["id"] not in refusals and each["id"] not in outdated and _replaces(each, held.get(each["id"]))
    ]
    if not winners:
        return []
    changed = [each["id"] for each in winners if each["digest"] != held.get(each["id"], {}).get("digest")]
    for session in winners:
        if old := held.get(session["id"]):
            # Who ran a session, and when an undated one was first seen, do not change with a later read.
            session.update({name: old[name] for name in ("user", "host") if not session["attributed"]})
            if not session["ended_at"]:
                session["created_at"] = old["created_at"]
    for table, names in (("documents", _DOCUMENT), ("session_details", _DETAILS)):
        db.execute(f"DELETE FROM {table} WHERE id IN {among([each['id'] for each in winners if each['id'] in held])}")
        insert(db, table, [{name: each[name] for name in names} for each in winners])
    save_rows(db, "events", batch.events, changed)
    batch.derived.save(db, changed)
    settle_forks(db, [each["id"] for each in winners])
    return changed


def precedence(session: Row) -> tuple[Any, ...]:
    """Among copies of a session the least stands: the longest, and of equals the first by path."""
    return [-part for part in session["extent"]], session["transcript_path"]


def settle_forks(db: Connection, ids: list[str]) -> None:
    """Give each event that these sessions share with others to one of them: the original, else the first to end."""
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE shared AS
        WITH touched AS (
            SELECT key FROM events WHERE id IN {among(ids)}
            UNION SELECT key FROM inherited WHERE id IN {among(ids)} OR owner IN {among(ids)}
        )
        SELECT key, list(id) AS holders FROM events SEMI JOIN touched USING (key) GROUP BY key
        HAVING count(*) > 1 OR key IN (SELECT key FROM inherited)"""
    )
    db.execute(f"DELETE FROM inherited WHERE key IN (SELECT key FROM shared) OR id IN {among(ids)}")
    if column(db, "SELECT 1 FROM shared LIMIT 1"):
        db.execute(_INHERIT)
    db.execute(
        """UPDATE inherited SET is_copy = NOT is_copy
        WHERE is_copy = (id IN (
            SELECT id FROM own_events WHERE role != 'usage' AND id IN (SELECT id FROM inherited)
        ))"""
    )


def erased_keys(db: Connection) -> frozenset[int]:
    """The events of deleted sessions, which the analyse step leaves out of forks and copies."""
    return frozenset(column(db, "SELECT unnest(event_keys) FROM tombstones"))


def _replaces(session: Row, old: Row | None) -> bool:
    if old is None:
        return True
    if precedence(session) == precedence(old):
        return bool(session["digest"] != old["digest"] or session["attributed"])
    path = old["transcript_path"]
    has_moved = session["extent"] == old["extent"] and "://" not in path and not os.path.exists(path)
    return has_moved or precedence(session) < precedence(old)


def _holding_erased_text(db: Connection, batch: Batch) -> set[str]:
    if not column(db, "SELECT 1 FROM tombstones LIMIT 1"):
        return set()
    with staged(db, new_events=batch.events):
        return set(
            column(db, "SELECT DISTINCT id FROM new_events WHERE key IN (SELECT unnest(event_keys) FROM tombstones)")
        )
