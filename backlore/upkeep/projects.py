"""Lists projects, and joins those that are one."""

from collections.abc import Iterable

from backlore.errors import BackloreError
from backlore.warehouse.connection import Connection, Row, column, insert, literal, rows
from backlore.writer.transaction import Store


def all_projects(db: Connection) -> list[Row]:
    return rows(
        db,
        """WITH places AS (
            SELECT project_id, min(project) AS name, list(folder ORDER BY folder) AS folders,
                bool_and(excluded) AS excluded
            FROM folders GROUP BY project_id
        ), counted AS (
            SELECT project_id, count(*) FILTER (stored) AS memories, count(*) FILTER (kind = 'session') AS sessions,
                count(*) FILTER (kind = 'commit') AS commits, max(created_at) AS last_at
            FROM candidates GROUP BY project_id
        )
        SELECT project_id AS id, name, coalesce(memories, 0) AS memory_count, coalesce(sessions, 0) AS sessions,
            coalesce(commits, 0) AS commits, last_at, excluded, folders
        FROM places LEFT JOIN counted USING (project_id) ORDER BY memory_count DESC, id""",
    )


def merge(store: Store, sources: Iterable[str], target: str) -> None:
    """The sources' folders, and later ones of theirs, become the target's."""
    aliases = dict(store.db.execute("FROM project_aliases").fetchall())
    aliases.pop(target, None)
    merged = set(sources) - {target}
    replace_aliases(store, (aliases | dict.fromkeys(merged, target)).items())
    for source in merged:
        if column(store.db, f"SELECT 1 FROM folders WHERE project_id = {literal(source)}"):
            raise BackloreError(f"'{source}' comes from `aliases` in {store.home.config}; change it there")


def unmerge(store: Store, target: str) -> int:
    """Take back every merge into this project. Returns how many there were."""
    aliases = store.db.execute("FROM project_aliases").fetchall()
    kept = [(alias, project_id) for alias, project_id in aliases if project_id != target]
    replace_aliases(store, kept)
    return len(aliases) - len(kept)


def replace_aliases(store: Store, pairs: Iterable[tuple[str, str]]) -> None:
    with store.folders.edited():
        store.db.execute("DELETE FROM project_aliases")
        insert(store.db, "project_aliases", [{"alias": a, "project_id": p} for a, p in flattened(pairs).items()])


def flattened(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Each alias straight to its last project. Where merges disagree or go round, the least name stands."""
    following = dict(sorted(pairs, reverse=True))
    ends = {}
    for alias in following:
        chain = [alias]
        while chain[-1] in following and following[chain[-1]] not in chain:
            chain.append(following[chain[-1]])
        ends[alias] = min(chain[chain.index(following[chain[-1]]) :]) if chain[-1] in following else chain[-1]
    return {alias: end for alias, end in sorted(ends.items()) if alias != end}
