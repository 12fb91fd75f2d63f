"""Which memories a reader may see."""

from __future__ import annotations

import os

from tantivy import FieldType, Occur, Query, Schema

from backlore.model.scope import Filters, Scope
from backlore.settings import DEFAULT_SPACE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Facets are exact terms that say what a memory is and where it belongs.
STORED = "stored"
FIRST_PART = "first-part"
LOOSE_NOTE = "loose-note"


def facets_of(memory: dict[str, Any], *, is_first_part: bool) -> set[str]:
    facets = {f"id:{memory['id']}", f"space:{memory['space']}", f"project:{memory['project_id']}"}
    facets.update(f"tag:{tag.lower()}" for tag in memory["tags"])
    # Every ending of each path, so that a file is found from any worktree or subfolder.
    for file in memory["files"] or ():
        parts = file.replace("\\", "/").strip("/").split("/")
        facets.update("file:" + "/".join(parts[start:]) for start in range(len(parts)))
    flags = {
        f"native:{memory['native_id']}": memory["native_id"],
        STORED: memory["stored"],
        FIRST_PART: is_first_part,
        LOOSE_NOTE: (memory["kind"], memory["project_id"], memory["space"]) == ("note", None, DEFAULT_SPACE),
    }
    return facets | {facet for facet, holds in flags.items() if holds}


def facet(schema: Schema, name: str) -> Query:
    return Query.term_query(schema, "facets", name, "basic")


def restriction(schema: Schema, scope: Scope, filters: Filters) -> list[tuple[Occur, Query]]:
    """Clauses that add nothing to a score."""
    names = [f"tag:{tag}" for tag in filters.tags] + [STORED] * (not filters.below_threshold)
    if filters.file is not None:
        names.append("file:" + filters.file.replace(os.sep, "/").strip("/"))
    if scope.space is not None:
        names.append(f"space:{scope.space}")
    required = [facet(schema, name) for name in names]
    if filters.since is not None:
        required.append(Query.range_query(schema, "time", FieldType.Integer, int(filters.since), 2**62))
    if scope.projects is not None:
        names = [f"project:{project}" for project in scope.projects] + [LOOSE_NOTE] * scope.loose_notes
        required.append(Query.boolean_query([(Occur.Should, facet(schema, name)) for name in names]))
    return [
        *((Occur.Must, Query.const_score_query(query, 0.0)) for query in required),
        *((Occur.MustNot, facet(schema, f"{kind}:{name}")) for name in filters.without for kind in ("id", "native")),
    ]
