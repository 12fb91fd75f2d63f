"""Opens the published index for reading. A reader never waits for the warehouse."""

from __future__ import annotations

import json
import math
import os

import tantivy
from tantivy import Occur, Query

from backlore.files import ancestors, read_text
from backlore.home import Home
from backlore.projects.repository import find_repository, project_name
from backlore.search.part import Part
from backlore.search.pieces import MappedTable
from backlore.search.scope import FIRST_PART, facet
from backlore.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from backlore.search.query import Question

    Clauses = list[tuple[Occur, Query]]

# Raise it when the index's content or layout changes; the next write then builds a new one.
FORMAT = 1
CATALOG = "catalog.json"
# Sessions and short memories stand on separate shelves, or many commits would swamp the sessions' word statistics.
SESSIONS, SHORT = "sessions", "short"


class Catalog:
    """What the writer tells readers: which index is current, and which project each folder is in."""

    def __init__(self, home: Home) -> None:
        try:
            content: dict[str, Any] = json.loads(read_text(os.path.join(home.index, CATALOG)) or "{}")
        except ValueError:
            content = {}
        self.generation: str | None = content.get("generation") if content.get("format") == FORMAT else None
        self.folders: dict[str, str] = content.get("folders", {})
        self.repositories: dict[str, str] = content.get("repositories", {})
        self.names: dict[str, str] = content.get("names", {})
        self.excluded: list[str] = content.get("excluded", [])

    def project_at(self, folder: str, settings: Settings) -> str | None:
        """The id of the project that a folder is in: a repository, or a folder in which a session ran."""
        folder = folder.rstrip("/") or "/"
        if folder in self.folders:
            return self.folders[folder]
        repository = find_repository(folder)
        found = repository.project_id if repository else None
        if alias := settings.alias_for(folder, found):
            return alias
        if found:
            return self.repositories.get(found, found)
        # One session in the home folder or above it does not make a project of everything below.
        too_wide = ancestors(os.path.expanduser("~"))
        above = (each for each in ancestors(os.path.realpath(folder)) if each not in too_wide)
        return next((self.folders[each] for each in above if each in self.folders), None)

    def projects_called(self, given: str, settings: Settings) -> list[str]:
        """The ids of the projects that a name, an id or a folder stands for."""
        wanted = given.strip().lower()
        named = [each for each in self.names if wanted in (each.lower(), project_name(each).lower())]
        named = named or [each for each in self.names if each.lower().endswith("/" + wanted)]
        folder = os.path.abspath(os.path.expanduser(given))
        if (
            not named
            and (folder in self.folders or os.path.isdir(folder))
            and (here := self.project_at(folder, settings))
        ):
            return [here]
        return named


class Shelf:
    """One Tantivy index, as it was when opened."""

    def __init__(self, folder: str) -> None:
        opened = tantivy.Index.open(folder)
        self.searcher, self.schema = opened.searcher(), opened.schema
        self.size = self.searcher.num_docs
        self._counts: dict[str, int] = {}

    def count(self, term: str) -> int:
        """How many parts hold the term. Deleted ones still count until their segment is merged."""
        if term not in self._counts:
            self._counts[term] = min(self.searcher.doc_freq("terms", term), self.size) if self.size else 0
        return self._counts[term]

    def leading(self, clauses: Clauses, limit: int, order: str) -> list[Part]:
        """One part for each memory, by falling `time` or `importance`."""
        return self._parts([*clauses, (Occur.Must, facet(self.schema, FIRST_PART))], limit, order_by_field=order)

    def candidates(self, question: Question, clauses: Clauses, limit: int) -> list[Part]:
        """The parts that BM25 likes best, with the question's own weights in place of Tantivy's."""
        wanted = []
        for word in question.words:
            terms = [
                Query.boost_query(
                    Query.term_query(self.schema, "terms", stem, "freq"),
                    credit * word.rarity / math.log(1 + (self.size - count + 0.5) / (count + 0.5)),
                )
                for stem, _, credit in word.terms
                if (count := self.count(stem))
            ]
            if terms:
                wanted.append((Occur.Should, Query.disjunction_max_query(terms, 0.3)))
        return self._parts([*clauses, (Occur.Must, Query.boolean_query(wanted))], limit, weight_by_field="brevity")

    def _parts(self, clauses: Clauses, limit: int, **order: Any) -> list[Part]:
        if not (limit := min(limit, self.size)):
            return []
        hits = self.searcher.search(Query.boolean_query(clauses), limit, count=False, **order).hits
        return [Part(self.searcher.doc(address)) for _, address in hits]


class Index:
    """A generation of the index: two shelves and the table of word vectors that they were made with."""

    def __init__(self, home: Home, generation: str) -> None:
        folder = os.path.join(home.index, generation)
        self.shelves = self.sessions, self.short = [Shelf(os.path.join(folder, name)) for name in (SESSIONS, SHORT)]
        self.schema = self.sessions.schema
        self.table = MappedTable(folder)


def is_sound(home: Home, generation: str | None) -> bool:
    try:
        return bool(generation and Index(home, generation))
    except (ValueError, OSError):
        return False


def indexed_ids(home: Home) -> set[str]:
    """The ids of all memories in the current index."""
    if not (generation := Catalog(home).generation):
        return set()
    index = Index(home, generation)
    live = facet(index.schema, FIRST_PART)
    terms = (each for shelf in index.shelves for each in shelf.searcher.terms_with_prefix("facets", "id:", live))
    return {term.removeprefix("id:") for term, count in terms if count}
