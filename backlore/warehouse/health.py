"""What `status` and `doctor` ask of the warehouse."""

from datetime import datetime
from typing import NamedTuple

from backlore.warehouse.queries import Connection, column, rows


class Counts(NamedTuple):
    memories: int
    sessions: int
    commits: int
    notes: int
    lessons: int
    projects: int
    spaces: int
    project_memories: int
    last_run: datetime | None


def counts(db: Connection, project_id: str | None) -> Counts:
    [found] = rows(
        db,
        """SELECT count(*) FILTER (stored) AS memories, count(*) FILTER (kind = 'session') AS sessions,
            count(*) FILTER (kind = 'commit') AS commits, count(*) FILTER (kind = 'note') AS notes,
            (SELECT count(*) FROM known_lessons WHERE in_force) AS lessons,
            count(DISTINCT project_id) AS projects, (SELECT count(*) + 1 FROM spaces) AS spaces,
            count(*) FILTER (stored AND project_id = $project) AS project_memories,
            (SELECT max(started_at) FROM runs) AS last_run
        FROM candidates""",
        {"project": project_id},
    )
    return Counts(**found)


def projects_in_use(db: Connection) -> list[str]:
    return column(db, "SELECT DISTINCT project_id FROM folders SEMI JOIN documents USING (folder) ORDER BY 1")


def published_ids(db: Connection) -> set[str]:
    return set(column(db, "SELECT id FROM published"))


def unpublished_ids(db: Connection) -> set[str]:
    """The memories whose last change has not reached the search index."""
    query = """SELECT id FROM published WHERE fingerprint IS NULL OR id NOT IN (SELECT id FROM documents)
        UNION SELECT id FROM memories ANTI JOIN published USING (id) WHERE NOT withheld"""
    return set(column(db, query))
