"""The one way in for `recall`, `inject-context`, the hooks and MCP."""

from __future__ import annotations

import json
import os

from tantivy import Occur, Query

from backlore.errors import BackloreError
from backlore.home import Home
from backlore.projects.repository import find_repository
from backlore.search.index import Catalog, open_index
from backlore.search.scope import CARD, Filters, Scope, file_facet, restriction
from backlore.search.terms import stems, words
from backlore.settings import DEFAULT_SPACE, Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Search:
    """The index as it is now, seen from one folder. Make a new one for each request."""

    def __init__(self, home: Home, folder: str) -> None:
        self.home, self.folder = home, folder
        self.settings, self.catalog = Settings(home), Catalog(home)
        self.project = self.catalog.project_at(folder, self.settings)

    def scopes(
        self, space: str | None = None, project: str | None = None, widen: bool = False, strict: bool = False
    ) -> list[Scope]:
        """Where to look, in order. `widen` lets the default space follow the project; `strict`, for hooks and MCP,
        keeps a folder outside any project from seeing the default space."""
        if project is not None:
            if not (named := self.catalog.projects_called(project, self.settings)):
                raise BackloreError(f"no project is called '{project}'; see: backlore projects list")
            return [Scope(space, named)]
        if space is not None:
            return [Scope(space)]
        if self.project is None:
            return [Scope(None, [], loose_notes=True) if strict else Scope(DEFAULT_SPACE)]
        return [Scope(None, [self.project], loose_notes=True)] + [Scope(DEFAULT_SPACE)] * widen

    def project_path(self, path: str) -> str:
        """A path as the file filter wants it: from the project's root, where that is known."""
        full = os.path.normpath(os.path.join(self.folder, path))
        if (repository := find_repository(os.path.dirname(full))) and (os.path.isabs(path) or os.path.exists(full)):
            return os.path.relpath(full, repository.root)
        roots = [root for root in self.catalog.folders if os.path.isabs(path) and full.startswith(root + os.sep)]
        return os.path.relpath(full, max(roots, key=len)) if roots else os.path.normpath(path)

    def recall(self, query: str, scopes: list[Scope], filters: Filters, limit: int) -> list[dict[str, Any]]:
        """Memories as commands print them, each with the `passages` that match best."""
        if not self.catalog.generation:
            return []
        index = open_index(self.home, self.catalog.generation)
        searcher, schema = index.searcher(), index.schema
        found: dict[int, dict[str, Any]] = {}
        card = [
            (Occur.Must, Query.term_query(schema, "facets", name, "basic"))
            for name in [CARD] + ([file_facet(filters.file)] if filters.file else [])
        ]
        for scope in scopes:
            clauses = restriction(schema, scope, filters)
            if query:
                terms = Query.boolean_query(
                    [(Occur.Should, Query.term_query(schema, "terms", t, "freq")) for t in stems(words(query))]
                )
                hits = searcher.search(Query.boolean_query([*clauses, (Occur.Must, terms)]), 500).hits
            else:
                hits = searcher.search(Query.boolean_query(clauses + card), limit, order_by_field="time").hits
            for (_, address), number in zip(
                hits, searcher.fast_field_values("memory", [a for _, a in hits]), strict=True
            ):
                if number not in found:
                    for _, at in searcher.search(
                        Query.boolean_query([*card, (Occur.Must, Query.term_query(schema, "memory", number))])
                    ).hits:
                        found[number] = json.loads(bytes(searcher.doc(at)["content"][0])) | {"passages": []}
                if number in found and isinstance(
                    passage := json.loads(bytes(searcher.doc(address)["content"][0])), list
                ):
                    found[number]["passages"].append(dict(zip(("turn", "role", "text"), passage, strict=True)))
        return list(found.values())[:limit]
