"""Picks memories from the warehouse by id or by filter."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from backlore.errors import BackloreError
from backlore.home import Home
from backlore.search.index import Catalog
from backlore.settings import Settings
from backlore.store.memories import MEMORY_FIELDS, find_id
from backlore.store.warehouse import Connection, Row, among, column, literal, rows


@dataclass(frozen=True)
class Selection:
    """Every filter that is given must hold."""

    space: str | None = None
    project: str | None = None
    tags: Sequence[str] = field(default_factory=list)
    kind: str | None = None
    user: str | None = None
    since: float | None = None
    before: float | None = None

    def __bool__(self) -> bool:
        return any(value not in (None, []) for value in vars(self).values())

    def condition(self, home: Home) -> str:
        """SQL over the columns of `candidates`."""
        equal = {"space": self.space, "kind": self.kind, '"user"': self.user}
        parts = [f"{name} = {literal(value)}" for name, value in equal.items() if value is not None]
        parts += [f"list_contains([lower(each) FOR each IN tags], {literal(tag)})" for tag in self.tags]
        if self.project is not None:
            parts.append(f"project_id = {literal(find_project(home, self.project))}")
        if self.since is not None:
            parts.append(f"epoch(created_at) >= {self.since}")
        if self.before is not None:
            parts.append(f"epoch(created_at) < {self.before}")
        return " AND ".join(parts) or "true"


def find_project(home: Home, given: str) -> str:
    """The id of the one project that a name, an id or a folder stands for."""
    catalog = Catalog(home)
    if given in catalog.names:
        return given
    found = catalog.projects_called(given, Settings(home)) if given.strip() else []
    if not found:
        raise BackloreError(f"no project is called '{given}'; see: backlore projects list")
    if len(found) > 1:
        raise BackloreError(f"'{given}' could be {' or '.join(sorted(found))}; give one of these ids")
    return found[0]


def find_ids(db: Connection, given: Sequence[str]) -> list[str]:
    """Like `find_id` for many. One that names nothing fails them all."""
    exact = set(column(db, f"SELECT id FROM documents WHERE id IN {among(given)}"))
    return sorted({each if each in exact else find_id(db, each) for each in given})


def ids_where(db: Connection, condition: str) -> list[str]:
    return column(db, f"SELECT id FROM candidates WHERE {condition} ORDER BY id")


def listed(db: Connection, condition: str, limit: int | None = None) -> list[Row]:
    """Memories as commands print them, newest first."""
    return rows(
        db,
        f"""SELECT {MEMORY_FIELDS}, archived FROM candidates c WHERE {condition}
        ORDER BY c.created_at DESC, id LIMIT {limit or "NULL"}""",
    )
