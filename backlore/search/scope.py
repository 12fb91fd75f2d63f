"""Which memories a reader may see."""

from __future__ import annotations

import os

from tantivy import FieldType, Occur, Query, Schema

from backlore.settings import DEFAULT_SPACE

# Every indexed passage carries its memory's facets as exact terms.
STORED = "stored"
CARD = "card"
LOOSE_NOTE = "loose-note"


class Scope:
    """A space, some projects or both. `loose_notes` adds default-space notes that have no project."""

    def __init__(self, space: str | None = None, projects: list[str] | None = None, loose_notes: bool = False) -> None:
        self.space, self.projects, self.loose_notes = space, projects, loose_notes


class Filters:
    def __init__(
        self,
        since: float | None = None,
        tags: list[str] | None = None,
        file: str | None = None,
        below_threshold: bool = False,
        without: list[str] | None = None,
    ) -> None:
        """`file` is a path from the project's root, or its ending. `without` has memory ids or clients' session ids."""
        self.since, self.tags, self.file = since, tags or [], file
        self.below_threshold, self.without = below_threshold, without or []


def facets_of(memory: dict[str, object], tags: list[str]) -> list[str]:
    facets = [f"id:{memory['id']}", f"space:{memory['space']}", f"project:{memory['project_id']}"]
    facets += [f"tag:{tag.lower()}" for tag in tags]
    if memory["native_id"]:
        facets.append(f"id:{memory['native_id']}")
    if memory["stored"]:
        facets.append(STORED)
    if (memory["kind"], memory["project_id"], memory["space"]) == ("note", None, DEFAULT_SPACE):
        facets.append(LOOSE_NOTE)
    return facets


def file_facets(files: list[str]) -> set[str]:
    """Every ending of each path, so that a file is found from any worktree or subfolder."""
    paths = (file.replace("\\", "/").strip("/").split("/") for file in files)
    return {"file:" + "/".join(parts[start:]) for parts in paths for start in range(len(parts))}


def restriction(schema: Schema, scope: Scope, filters: Filters) -> list[tuple[Occur, Query]]:
    """Clauses that add nothing to a score. The file filter is not among them: only cards carry files."""

    def facet(name: str) -> Query:
        return Query.term_query(schema, "facets", name, "basic")

    required = [facet(f"tag:{tag}") for tag in filters.tags]
    if not filters.below_threshold:
        required.append(facet(STORED))
    if filters.since is not None:
        required.append(Query.range_query(schema, "time", FieldType.Integer, int(filters.since), 2**62))
    if scope.space is not None:
        required.append(facet(f"space:{scope.space}"))
    if scope.projects is not None:
        names = [f"project:{project}" for project in scope.projects] + [LOOSE_NOTE] * scope.loose_notes
        required.append(Query.boolean_query([(Occur.Should, facet(name)) for name in names]))
    return [
        *((Occur.Must, Query.const_score_query(query, 0.0)) for query in required),
        *((Occur.MustNot, facet(f"id:{name}")) for name in filters.without),
    ]


def file_facet(path: str) -> str:
    return "file:" + path.replace(os.sep, "/").strip("/")
