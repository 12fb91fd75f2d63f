"""The one way in for `recall`, `inject-context`, the hooks and MCP."""

from __future__ import annotations

import os

from backlore.errors import BackloreError
from backlore.home import Home
from backlore.model.scope import Filters, Scope
from backlore.policy.catalog import Catalog
from backlore.projects.repository import find_repository
from backlore.search import context, relevance
from backlore.search.budget import Budget
from backlore.search.fold import fold
from backlore.search.index import Index
from backlore.search.query import Question
from backlore.search.quote import quotes
from backlore.search.rank import load_weights, ranked
from backlore.search.scope import restriction
from backlore.settings import DEFAULT_SPACE, Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container
    from typing import Any, TypeVar

    from backlore.search.match import Match
    from backlore.search.part import Part

    T = TypeVar("T")

_PASSAGES_IN_A_ROW = 3
_ROWS_RANKED = 28  # a search has more time than a hook, and its order should not depend on a small limit
_BRIEFING_CANDIDATES = 20
_LEAST_SHARE = 0.2  # of a query's weight, for a memory to be injected at all
_INTERNAL_FIELDS = ("time", "files", "project_id", "native_id")


class Search:
    """The index as it is now, seen from one folder. Make a new one for each request.

    An index that is lost or damaged is rebuilt from the warehouse, unless `may_repair` is false.
    """

    def __init__(self, home: Home, folder: str, *, may_repair: bool = True) -> None:
        self.home, self.folder, self._may_repair = home, folder, may_repair
        self.settings, self.catalog, self.weights = Settings(home), Catalog.published(home), load_weights()
        if not self.catalog.generation and os.path.exists(home.warehouse):
            self._repair("it is missing", afresh=False)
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
        """Memories as commands print them. With a query, each has the `passages` that match best."""

        def look(index: Index) -> list[dict[str, Any]]:
            if not query.strip():
                return [printed(part.memory) for part in self._leading(index, scopes, filters, limit, "time")[:limit]]
            found = []
            for match in self._matches(index, Question(query, index), scopes, filters, max(limit, _ROWS_RANKED))[
                :limit
            ]:
                best = quotes(match, self.weights)[:_PASSAGES_IN_A_ROW]
                passages = [{"turn": each.turn, "role": each.role, "text": each.text.strip()} for each in best]
                found.append({**printed(match.memory), "relevance": round(match.score, 2), "passages": passages})
            return found

        return self._read(look) or []

    def inject(self, query: str, scopes: list[Scope], filters: Filters, budget: Budget, most: int) -> context.Context:
        """What to give a session that asked: the answer to a query or, with none, a briefing."""

        def brief(index: Index) -> context.Context:
            newest, best = (
                self._leading(index, scopes, filters, _BRIEFING_CANDIDATES + most, by) for by in ("time", "importance")
            )
            return context.briefing(newest + best, most, budget)

        def answer(index: Index) -> context.Context:
            return self._answer(self._matches(index, Question(query, index), scopes, filters, most), budget, most)

        return self._read(answer if query.strip() else brief) or context.Context(budget)

    def offer(
        self,
        prompt: str,
        scopes: list[Scope],
        filters: Filters,
        budget: Budget,
        most: int,
        briefed: Container[str] = (),
    ) -> context.Context:
        """What to give a session that did not ask: only strong matches, and only news from `briefed` memories."""

        def answer(index: Index) -> context.Context:
            question = Question(prompt, index)
            matches = relevance.on_subject(self._matches(index, question, scopes, filters, most), subject)
            news = [
                each
                for each in relevance.strong(question, matches, self.weights)
                if not (each.memory["id"] in briefed and context.briefing_answered(each))
            ]
            return self._answer(news, budget, most)

        subject = relevance.subject_of(prompt)
        return (self._read(answer) if subject else None) or context.Context(budget)

    def _answer(self, matches: list[Match], budget: Budget, most: int) -> context.Context:
        fitting = [match for match in matches if match.features["anywhere"] >= _LEAST_SHARE]
        return context.answer(fold(fitting, most), self.weights, budget)

    def _matches(
        self, index: Index, question: Question, scopes: list[Scope], filters: Filters, limit: int
    ) -> list[Match]:
        found: dict[str, Match] = {}
        for scope in scopes if question.words else ():
            for match in ranked(index, question, restriction(index.schema, scope, filters), self.weights, limit):
                found.setdefault(match.memory["id"], match)
        return list(found.values())

    def _leading(self, index: Index, scopes: list[Scope], filters: Filters, limit: int, order: str) -> list[Part]:
        found: dict[str, Part] = {}
        for scope in scopes:
            clauses = restriction(index.schema, scope, filters)
            parts = [part for shelf in index.shelves for part in shelf.leading(clauses, limit, order)]
            for part in sorted(parts, key=lambda part: (-part.memory["time"], part.memory["id"])):
                found.setdefault(part.memory["id"], part)
        return list(found.values())

    def _read(self, look: Callable[[Index], T]) -> T | None:
        while generation := self.catalog.generation:
            try:
                return look(Index(self.home, generation))
            except BaseException as error:
                # Tantivy meets some damage with a Rust panic, which is no Exception.
                if not isinstance(error, ValueError | OSError) and type(error).__name__ != "PanicException":
                    raise
                self.catalog = Catalog.published(self.home)
                if self.catalog.generation == generation:  # else a writer has just replaced it
                    self._repair(str(error), afresh=True)
        return None

    def _repair(self, cause: str, *, afresh: bool) -> None:
        if not self._may_repair:
            raise BackloreError(f"the search index cannot be read ({cause}); `backlore doctor --fix` rebuilds it")
        from backlore.search.publish import republish

        self._may_repair = False
        republish(self.home, afresh=afresh)
        self.catalog = Catalog.published(self.home)


def printed(memory: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in memory.items() if name not in _INTERNAL_FIELDS}
