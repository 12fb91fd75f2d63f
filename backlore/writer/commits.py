"""Writes commits into the warehouse, and gives them their ids."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from backlore.git.history import Change, Commit
from backlore.git.request import SCORER_VERSION
from backlore.git.scoring import judge
from backlore.model.ids import fingerprint, stable_id
from backlore.warehouse.connection import Connection, Row, among, column, insert, rows

_MAX_FILES = 1000  # that `recall --file` finds one commit by
_TABLES = ("documents", "commit_details", "commit_files", "analyses")
_EPOCH = datetime(1970, 1, 1)


def commit_id(lineage: str, commit_hash: str) -> str:
    return stable_id("c", lineage, commit_hash)


def rows_of(commits: Iterable[Commit], lineage: str, folder: str, host: str) -> dict[str, list[Row]]:
    """The rows for each table. This is the slow part, so it needs no store."""
    tables: dict[str, list[Row]] = {name: [] for name in (*_TABLES, "commit_keys")}
    for commit in commits:
        memory_id, analysis = commit_id(lineage, commit.hash), _analysis(commit)
        tables["documents"].append({
            "id": memory_id, "kind": "commit", "folder": folder, "created_at": _moment(commit.authored_at),
            "user": commit.author, "host": host, "body": commit.message,
            "digest": fingerprint(f"{commit.message}{len(commit.changes)}".encode()),
        })  # fmt: skip
        tables["commit_details"].append({
            "id": memory_id, "lineage": lineage, "hash": commit.hash, "parents": commit.parents,
            "committed_at": _moment(commit.committed_at), "is_bot": commit.is_bot, "is_complete": commit.is_complete,
            "is_reachable": True,
        })  # fmt: skip
        tables["commit_files"] += [{"id": memory_id, **change._asdict()} for change in commit.changes]
        tables["analyses"].append({"id": memory_id, **analysis})
        kept_by_rebase = f"{lineage} {commit.author} {commit.authored_at} {analysis['title']} {analysis['files']}"
        tables["commit_keys"].append({"commit_id": memory_id, "key": fingerprint(kept_by_rebase.encode())})
    return tables


def save_commits(db: Connection, tables: dict[str, list[Row]]) -> list[str]:
    """Returns the ids written. Another process may have stored or deleted some since they were read."""
    ids = among([row["id"] for row in tables["documents"]])
    deleted = set(column(db, "SELECT key FROM commit_keys SEMI JOIN tombstones ON id = commit_id"))
    refused = {row["commit_id"] for row in tables["commit_keys"] if row["key"] in deleted}
    refused.update(column(db, f"SELECT id FROM tombstones WHERE id IN {ids}"))
    held = dict(db.execute(f"SELECT id, is_complete FROM commit_details WHERE id IN {ids}").fetchall())
    refused.update(memory_id for memory_id, is_complete in held.items() if is_complete)
    for table, new_rows in tables.items():
        name = "commit_id" if table == "commit_keys" else "id"
        if completed := sorted(held.keys() - refused):
            db.execute(f"DELETE FROM {table} WHERE {name} IN {among(completed)}")
        insert(db, table, [row for row in new_rows if row[name] not in refused])
    return [row["id"] for row in tables["documents"] if row["id"] not in refused]


def rescore_commits(db: Connection) -> None:
    """Score again, from the warehouse alone, the commits that another version scored."""
    stale = rows(
        db,
        f"""SELECT id, hash, parents, "user", is_bot, body, (
            SELECT list([path, insertions::VARCHAR, deletions::VARCHAR, old_path]) FROM commit_files WHERE id = d.id
        ) AS changes
        FROM documents d JOIN commit_details USING (id) JOIN analyses USING (id)
        WHERE analyser != '{SCORER_VERSION}'""",
    )
    analyses = []
    for row in stale:
        changes = [
            Change(path, old, int(plus or 0), int(minus or 0)) for path, plus, minus, old in row["changes"] or ()
        ]
        commit = Commit(row["hash"], row["parents"], 0, 0, row["user"], row["is_bot"], row["body"], changes)
        analyses.append({"id": row["id"], **_analysis(commit)})
    if analyses:
        db.execute(f"DELETE FROM analyses WHERE id IN {among([row['id'] for row in stale])}")
        insert(db, "analyses", analyses)


def _analysis(commit: Commit) -> dict[str, Any]:
    judgement = judge(commit)
    return {
        "analyser": SCORER_VERSION, "title": judgement.title, "summary": judgement.summary, "topics": [], "tags": [],
        "files": _files(commit.changes), "importance_score": judgement.score,
        "components": json.dumps(judgement.components),
    }  # fmt: skip


def _files(changes: Sequence[Change]) -> list[str]:
    """A renamed file counts under both names."""
    if len(changes) > _MAX_FILES:
        changes = sorted(changes, key=lambda each: (-(each.insertions or 0), each.path))[:_MAX_FILES]
    return sorted({path for change in changes for path in (change.path, change.old_path) if path})


def _moment(second: int) -> datetime:
    return _EPOCH + timedelta(seconds=second)
