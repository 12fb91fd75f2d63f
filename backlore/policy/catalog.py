"""Which project each folder is in. The warehouse is the record, and the hooks read a copy beside the index."""

from __future__ import annotations

import json
import os

from backlore.files import ancestors, read_text
from backlore.home import Home
from backlore.projects.repository import find_repository, project_name
from backlore.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CATALOG = "catalog.json"


class Catalog:
    def __init__(self, content: dict[str, Any]) -> None:
        self.generation: str | None = content.get("generation")  # the folder of the current search index
        self.folders: dict[str, str] = content.get("folders", {})
        self.repositories: dict[str, str] = content.get("repositories", {})
        self.names: dict[str, str] = content.get("names", {})
        self.excluded: list[str] = content.get("excluded", [])

    @classmethod
    def published(cls, home: Home) -> Catalog:
        """The copy beside the index; an empty catalog if that is lost."""
        try:
            return cls(json.loads(read_text(os.path.join(home.index, CATALOG)) or "{}"))
        except ValueError:
            return cls({})

    def project_at(self, folder: str, settings: Settings | None) -> str | None:
        """The id of the project that a folder is in: a repository, or a folder in which a session ran."""
        folder = folder.rstrip("/") or "/"
        if folder in self.folders:
            return self.folders[folder]
        repository = find_repository(folder)
        found = repository.project_id if repository else None
        if settings and (alias := settings.alias_for(folder, found)):
            return alias
        if found:
            return self.repositories.get(found, found)
        # One session in the home folder or above it does not make a project of everything below.
        too_wide = ancestors(os.path.expanduser("~"))
        above = (each for each in ancestors(os.path.realpath(folder)) if each not in too_wide)
        return next((self.folders[each] for each in above if each in self.folders), None)

    def projects_called(self, given: str, settings: Settings | None = None) -> list[str]:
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
