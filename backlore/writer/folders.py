"""The table of folders: each one's project, and what settings say of it, remembered for when it has gone."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache

from backlore.files import ancestors
from backlore.policy.project_file import ProjectSettings
from backlore.projects.repository import find_repository, project_name
from backlore.projects.resolve import resolve
from backlore.settings import Settings
from backlore.warehouse.choices import create_spaces
from backlore.warehouse.connection import Connection, Row, insert, rows

_UNSEEN = {"git_id": None, "space": None, "threshold": None, "enabled": True, "push": True}


class Folders:
    def __init__(self, db: Connection, settings: Settings) -> None:
        self._db, self._settings = db, settings
        self.changed = False
        self._load()

    def _load(self) -> None:
        db = self._db
        self._saved = {row["folder"]: row for row in rows(db, "FROM folders")}
        self._rows = {folder: dict(row) for folder, row in self._saved.items()}
        self._remotes: dict[str, set[str]] = defaultdict(set)
        for folder, remote in db.execute("FROM folder_remotes").fetchall():
            self._remotes[folder].add(remote)
        self._new_remotes: list[Row] = []
        self._enclosing: dict[str, str] = {}
        self._observed: set[str] = set()
        self._standing: set[str] = set()
        self._resolved = False

    def add(self, folder: str | None, remotes: Iterable[str] = ()) -> None:
        """Make a folder known, with the remotes that a transcript gave for it."""
        if folder is None:
            return
        if folder not in self._rows:
            self._rows[folder], self._resolved = {"folder": folder, **_UNSEEN}, False
        for remote in set(remotes) - self._remotes[folder]:
            self._remotes[folder].add(remote)
            self._new_remotes.append({"folder": folder, "remote": remote})
            self._resolved = False

    def get(self, folder: str) -> Row:
        """The folder's row. For a batch, add all its folders first."""
        self.add(folder)
        self._resolve()
        return self._rows[folder]

    def allows(self, folder: str | None) -> bool:
        """False when the folder's project is switched off or excluded. Every route in must ask."""
        return folder is None or not self.get(folder)["excluded"]

    @contextmanager
    def edited(self) -> Iterator[None]:
        """Change `folders`, `folder_remotes` or `project_aliases` with SQL inside this block."""
        self.save()
        yield
        self._load()
        self.save()

    def save(self) -> None:
        self._resolve()
        insert(self._db, "folder_remotes", self._new_remotes)
        if self._rows != self._saved:
            self.changed = True
            self._db.execute("DELETE FROM folders")
            insert(self._db, "folders", [{name: row[name] for name in sorted(row)} for row in self._rows.values()])
            create_spaces(self._db, {row["space"] for row in self._rows.values() if row["space"]})
        self._saved, self._new_remotes = {folder: dict(row) for folder, row in self._rows.items()}, []

    def _observe(self, folders: set[str]) -> None:
        # Most folders are worktrees that have gone, and share the nearest folder that still stands.
        exists, settings_at, repository_at = cache(os.path.isdir), cache(ProjectSettings), cache(find_repository)
        real = cache(os.path.realpath)
        for folder in filter(os.path.isabs, folders):
            row, standing = self._rows[folder], next(filter(exists, ancestors(folder)), folder)
            own, repository = settings_at(standing), repository_at(standing) or repository_at(real(standing))
            if standing == folder:
                self._standing.add(folder)
                # A worktree may lack the main checkout's untracked settings file.
                main = settings_at(repository.main_root) if repository else own
                row.update(threshold=own.threshold, enabled=own.enabled and main.enabled, push=own.push and main.push)
                row["git_id"] = repository.project_id if repository else row["git_id"]
            else:
                row.update(enabled=row["enabled"] and own.enabled, push=row["push"] and own.push)
                # A repository of dotfiles in the home folder is not the project of everything below it.
                if repository and repository.root != os.path.expanduser("~"):
                    self._enclosing[folder] = repository.project_id
        self._observed |= folders

    def _resolve(self) -> None:
        if self._resolved:
            return
        settings = self._settings
        self._observe(self._rows.keys() - self._observed)
        known = {folder: row["git_id"] for folder, row in self._rows.items() if row["git_id"]}
        aliases = dict(self._db.execute("FROM project_aliases").fetchall())
        members = defaultdict(list)
        for folder, found in resolve(self._rows.keys(), known, self._remotes, self._enclosing).items():
            row = self._rows[folder]
            row["project_id"] = settings.alias_for(folder, found) or aliases.get(folder) or aliases.get(found, found)
            row["space"] = settings.space_for(folder, found) or row["space"]
            row["excluded"] = settings.excludes(folder, found, *self._remotes[folder])
            members[row["project_id"]].append(row)
        namesakes = Counter(project_name(project_id) for project_id in members)
        for project_id, group in members.items():
            name = project_name(project_id)
            # A folder that still exists has the last word on whether its project is switched off.
            deciding = [row for row in group if row["folder"] in self._standing] or group
            enabled, push = all(row["enabled"] for row in deciding), all(row["push"] for row in deciding)
            thresholds = [row["threshold"] for row in deciding if row["threshold"] is not None]
            space = min((row["space"] for row in group if row["space"]), default=None)
            for row in group:
                row.update(project_name=name, project=name if namesakes[name] == 1 else project_id)
                row.update(excluded=row["excluded"] or not enabled, push=push)
                if row["folder"] not in self._standing:
                    row.update(enabled=enabled, threshold=max(thresholds, default=None), space=row["space"] or space)
        self._resolved = True
