"""Takes in one repository's new commits: plan, read, commit. Git never runs while the store is held."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from itertools import count, islice

from backlore.git import hook
from backlore.git.history import list_commits, main_commits, read_commits, shallow_edge
from backlore.git.program import home_folder
from backlore.git.request import ExcludedError, GitRequest, GitSummary
from backlore.home import Home
from backlore.model.ids import stable_id
from backlore.policy.redaction import Redactor
from backlore.projects.keys import FORMER
from backlore.projects.repository import Repository
from backlore.settings import Settings
from backlore.warehouse.choices import choose
from backlore.warehouse.connection import among, column, literal, rows
from backlore.warehouse.runs import record_run
from backlore.writer.attribution import Attribution
from backlore.writer.clones import add_own_authors, folder_key
from backlore.writer.commits import CommitBatch, batch_of, commit_id, mark_history, rescore_commits, save_commits
from backlore.writer.transaction import Store, rehearsing, writing

_COMMITS_PER_BATCH = 10_000
_COMMITS_WATCHED = 100_000  # for rewrites, when only the newest were asked for
_PLACED = "commit_details JOIN documents USING (id) JOIN folders USING (folder)"


class GitIngest:
    """One run. Each of `plan` and `commit` is safe to repeat after a fault."""

    def __init__(self, home: Home, repository: Repository, request: GitRequest) -> None:
        self.home, self.repository, self.request, self.summary = home, repository, request, GitSummary()
        self._settings, self._folder = Settings(home), home_folder(repository)
        self._open = rehearsing if request.dry_run else writing
        self._lineage = ""
        self._reachable: dict[str, int] = {}
        self._on_main: list[str] | None = None
        self._started = time.monotonic()

    def run(self, on_progress: Callable[[int, int], None] | None = None, stamp: int | None = None) -> GitSummary:
        """A `stamp` is kept with the last batch, for `backfill` to know the repository as done."""
        hashes, host = self.plan(), Attribution(self._settings).of()["host"]
        with closing(read_commits(self.repository, hashes, Redactor(self._settings.redact))) as commits:
            for done in range(0, len(hashes) or 1, _COMMITS_PER_BATCH):
                if on_progress:
                    on_progress(done, len(hashes))
                batch = batch_of(islice(commits, _COMMITS_PER_BATCH), self._lineage, self._folder, host)
                self.commit(batch, stamp if done + _COMMITS_PER_BATCH >= len(hashes) else None)
        if not self.request.dry_run:
            hook.install_on_first_use(self.home, self._settings, self.repository)
        self.summary.seconds = round(time.monotonic() - self._started, 2)
        return self.summary

    def plan(self) -> list[str]:
        """The hashes to read."""
        request = self.request
        listed = self._reachable = list_commits(self.repository, branches=request.branches, limit=request.count)
        if not request.branches or len(listed) == request.count:
            self._reachable = list_commits(self.repository, branches=True, limit=_COMMITS_WATCHED) | listed
        self._on_main = main_commits(self.repository, max(_COMMITS_WATCHED, 2 * len(listed)))
        asked = [each for each, written_at in listed.items() if written_at >= (request.since or 0)]
        with self._open(self.home) as store:
            db, project_id = store.db, self._admit(store)
            self._lineage = self._find_lineage(store, project_id)
            [name] = column(db, f"SELECT project FROM folders WHERE folder = {literal(self._folder)}")
            held = rows(db, f"SELECT id, hash, is_complete FROM {_PLACED} WHERE project_id = {literal(project_id)}")
            ids = {row["hash"]: row["id"] for row in held}
            choose(db, [ids[each] for each in asked if each in ids], space=request.space, threshold=request.threshold)
            deleted = set(column(db, "SELECT id FROM tombstones SEMI JOIN commit_keys ON id = commit_id"))
            rescore_commits(db)
        edge = shallow_edge(self.repository)
        known = {row["hash"] for row in held if row["is_complete"] or row["hash"] in edge}
        unknown = [each for each in asked if each not in known]
        wanted = [each for each in unknown if not deleted or commit_id(self._lineage, each) not in deleted]
        self.summary = GitSummary(name, 0, 0, len(asked) - len(unknown), len(unknown) - len(wanted))
        return wanted

    def commit(self, batch: CommitBatch, stamp: int | None) -> None:
        with self._open(self.home) as store:
            db = store.db
            self._admit(store)
            address = (store.folders.clones.of(self.repository).user_email or "").lower()
            add_own_authors(db, [name for each, name in batch.authors if address and each == address])
            saved = save_commits(store, batch, self._folder)
            ids = saved.ids
            mark_history(db, self._folder, list(self._reachable), self._on_main)
            choose(db, ids, space=self.request.space, threshold=self.request.threshold)
            store.folders.save()
            stored = len(column(db, f"SELECT id FROM memories WHERE id IN {among(ids)}"))
            if stamp is not None:
                db.execute(f"UPDATE repositories SET stamp = {stamp} WHERE folder_key = {folder_key(self._folder)}")
            if ids:
                record_run(db, "ingest log", time.monotonic() - self._started, {"commits": len(ids), "stored": stored})
        self.summary.commits += len(ids)
        self.summary.stored += stored
        self.summary.unchanged += saved.unchanged
        self.summary.deleted += saved.deleted
        self.summary.excluded += saved.excluded

    def _admit(self, store: Store) -> str:
        """Returns the project's id."""
        folders, root = store.folders, self.repository.root
        clone = folders.clones.of(self.repository)
        # Only a checkout shows its remote by itself.
        is_bare = clone.git_id != clone.checkout and not os.path.exists(f"{self._folder}/.git")
        folders.add(self._folder, [clone.git_id] if is_bare else ())
        if not (folders.allows(self._folder) and folders.allows(root)):
            raise ExcludedError(f"{root} is excluded or switched off, so nothing was stored")
        if self.request.is_named:
            store.db.execute(
                f"INSERT INTO named_repositories SELECT {literal(clone.git_id)} EXCEPT FROM named_repositories"
            )
        return str(folders.get(self._folder).project_id)

    def _find_lineage(self, store: Store, project_id: str) -> str:
        """What a commit's id is made from besides its hash: the remote that the project had when it was first read.

        Projects without a remote share one lineage, so that ids agree between machines. One that repeats the history
        of another here gets the next.
        """
        db, key = store.db, folder_key(self._folder)
        remembered = column(db, f"SELECT lineage FROM repositories WHERE folder_key = {key}")
        if remembered:
            return str(remembered[0])
        others = rows(
            db,
            f"""SELECT DISTINCT lineage, folder FROM {_PLACED}
            WHERE project_id != {literal(project_id)} AND hash IN {among(list(self._reachable))}""",
        )
        taken = {row["lineage"] for row in others if os.path.isdir(row["folder"]) or row["folder"].startswith(FORMER)}
        [lineage] = column(db, f"SELECT min(lineage) FROM {_PLACED} WHERE project_id = {literal(project_id)}")
        clone = store.folders.clones.of(self.repository)
        fresh = (
            stable_id("", "" if clone.git_id == clone.checkout else clone.git_id, str(number)) for number in count()
        )
        lineage = lineage or next(each for each in fresh if each not in taken)
        # The same history in a folder that has gone: the repository has moved here.
        if moved := [row["folder"] for row in others if row["lineage"] == lineage and lineage not in taken]:
            db.execute(
                f"""UPDATE documents SET folder = {literal(self._folder)}
                WHERE kind = 'commit' AND folder IN {among(moved)}"""
            )
        db.execute(f"INSERT INTO repositories VALUES ({key}, '{lineage}', NULL)")
        return str(lineage)
