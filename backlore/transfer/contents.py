"""Which rows an export holds."""

from collections import defaultdict

from backlore.model.selection import Selection
from backlore.projects.resolve import resolve
from backlore.warehouse.connection import Connection, literal, rows
from backlore.warehouse.schema import MEMORY_TABLES
from backlore.warehouse.selection import where

FORMAT, VERSION = "backlore", 2
# Links, and who owns a shared event, depend on what else a store holds, so the importer works them out.
OWNED_TABLES = {table: owner for table, owner in MEMORY_TABLES.items() if table not in ("inherited", "links")}
# A folder's project and exclusion are worked out too, from these.
FOLDER_FACTS = "folder, git_id, space, threshold, enabled, push"
TABLES = (*OWNED_TABLES, "folders", "folder_remotes", "project_aliases", "spaces", "tombstones", "commit_keys")


def contents(db: Connection, selection: Selection) -> dict[str, str]:
    """A query for each table. A part of a store has no tombstones, and names no other project or space."""
    whole, condition = not selection, where(db, selection)
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE exported AS SELECT id, project_id, space FROM candidates WHERE {condition};
        CREATE OR REPLACE TEMP TABLE exported_folders AS
        SELECT * REPLACE (if({whole} OR space IN (SELECT space FROM exported), space, NULL) AS space) FROM folders
        WHERE {whole} OR project_id IN (SELECT project_id FROM exported)"""
    )
    ids = "(SELECT id FROM exported)"
    queries = {table: f"FROM {table} WHERE {owner} IN {ids}" for table, owner in OWNED_TABLES.items()}
    return queries | {
        "folders": f"SELECT {FOLDER_FACTS} FROM exported_folders",
        "folder_remotes": "FROM folder_remotes SEMI JOIN exported_folders USING (folder)",
        "project_aliases": _aliases(db),
        "spaces": f"FROM spaces WHERE {whole} OR name IN (SELECT space FROM exported)",
        "tombstones": f"FROM tombstones WHERE {whole}",
        "commit_keys": f"FROM commit_keys WHERE {whole} OR commit_id IN {ids}",
    }


def _aliases(db: Connection) -> str:
    """The merges, and an alias for each folder whose project only this machine's disk or settings could tell."""
    folders = {row["folder"]: row for row in rows(db, "FROM exported_folders")}
    remotes = defaultdict(set)
    for folder, remote in db.execute("FROM folder_remotes SEMI JOIN exported_folders USING (folder)").fetchall():
        remotes[folder].add(remote)
    merges = "FROM project_aliases SEMI JOIN exported_folders USING (project_id)"
    aliases = dict(db.execute(merges).fetchall())
    known = {folder: row["git_id"] for folder, row in folders.items() if row["git_id"]}
    pinned = [
        f"({literal(folder)}, {literal(folders[folder]['project_id'])})"
        for folder, found in resolve(folders.keys(), known, remotes, {}).items()
        if (aliases.get(folder) or aliases.get(found, found)) != folders[folder]["project_id"]
    ]
    return f"{merges} UNION VALUES {', '.join(pinned)}" if pinned else merges
