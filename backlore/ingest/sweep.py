"""The git half of `backfill`: finds the repositories that sessions ran in, and reads those that have changed."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from backlore.errors import BackloreError, StoreBusyError
from backlore.git import hook
from backlore.git.program import home_folder, open_repository, ref_files
from backlore.git.request import SCORER_VERSION, ExcludedError, GitRequest, GitSummary
from backlore.home import Home
from backlore.model.ids import fingerprint
from backlore.projects.repository import Repository, find_repository
from backlore.settings import Settings
from backlore.warehouse.connection import column
from backlore.writer.transaction import Store

# Of a repository that nobody named. One session in a huge clone must not cost an hour.
MAX_FOUND_COMMITS = 20_000


class Sweep:
    def __init__(self, home: Home, named: Sequence[str], request: GitRequest, *, reads_found: bool) -> None:
        self._home, self._request, self._reads_found = home, request, reads_found
        self._settings = Settings(home)
        self._named = {home_folder(each): each for each in map(open_repository, named)}
        self._found: dict[str, Repository] = {}
        self._done: set[int] = set()

    def start(self, store: Store) -> None:
        """Learn all that is needed from the store now, so that a run with nothing new opens it only once."""
        self._done = set(column(store.db, "SELECT stamp FROM repositories"))
        if self._reads_found:
            self.notice(store, column(store.db, "SELECT DISTINCT folder FROM documents WHERE kind = 'session'"))

    def notice(self, store: Store, folders: Iterable[str | None]) -> None:
        """Sessions ran in these folders. For one that has gone, its project's repository may still stand above it."""
        for folder in sorted(filter(None, set(folders))):
            if not (repository := find_repository(folder)) or not store.folders.allows(folder):
                continue
            if os.path.isdir(folder) or store.folders.get(folder)["project_id"] == repository.project_id:
                self._found.setdefault(home_folder(repository), repository)

    def run(self) -> Iterator[tuple[str, GitSummary | str]]:
        """Each repository that was read, with its counts or the reason why it failed."""
        request = self._request
        for folder, repository in sorted((self._found | self._named).items()):
            limit = None if folder in self._named else MAX_FOUND_COMMITS
            try:
                if folder in self._named or self._reads_found:
                    state = [SCORER_VERSION, *ref_files(repository)]
                    stamp, whole = (fingerprint(repr([each, state]).encode()) for each in (limit, None))
                    if self._done.isdisjoint((stamp, whole)) or request.space or request.threshold is not None:
                        from backlore.ingest.git_log import GitIngest

                        ingest = GitIngest(self._home, repository, replace(request, count=limit))
                        yield folder, ingest.run(stamp=None if request.since else stamp)
                if not request.dry_run:
                    hook.install_on_first_use(self._home, self._settings, repository)
            except StoreBusyError:
                raise
            except (BackloreError, OSError) as error:
                if folder in self._named or not isinstance(error, ExcludedError):
                    yield folder, str(error)
