"""Takes in one repository's new commits: plan, read, commit. Git never runs while the store is held."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from itertools import count, islice

from backlore.git import hook
from backlore.git.history import list_commits, read_commits, shallow_edge
from backlore.git.program import home_folder
from backlore.git.request import ExcludedError, GitRequest, GitSummary
from backlore.home import Home
from backlore.model.ids import fingerprint, stable_id
from backlore.policy.redaction import Redactor
from backlore.projects.repository import Repository
from backlore.settings import Settings
from backlore.warehouse.choices import choose
from backlore.warehouse.connection import Row, among, column, literal, rows
from backlore.warehouse.runs import record_run
from backlore.writer.attribution import Attribution
from backlore.writer.commits import commit_id, rescore_commits, rows_of, save_commits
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
        self._started = time.monotonic()

    def run(self, on_progress: Callable[[int, int], None] | None = None, stamp: int | None = None) -> GitSummary:
        """A `stamp` is kept with the last batch, for `backfill` to know the repository as done."""
        hashes, host = self.plan(), Attribution(self._settings).of()["host"]
        with closing(read_commits(self.repository, hashes, Redactor(self._settings.redact))) as commits:
            for done in range(0, len(hashes) or 1, _COMMITS_PER_BATCH):
                if on_progress:
                    on_progress(done, len(hashes))
                batch = rows_of(islice(commits, _COMMITS_PER_BATCH), self._lineage, self._folder, host)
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
        asked = [each for each, written_at in listed.items() if written_at >= (request.since or 0)]
        with self._open(self.home) as store:
            db, project = store.db, self._admit(store)
            self._lineage = self._find_lineage(store, project["project_id"])
            held = rows(
                db, f"SELECT id, hash, is_complete FROM {_PLACED} WHERE project_id = {literal(project['project_id'])}"
            )
            ids = {row["hash"]: row["id"] for row in held}
            choose(db, [ids[each] for each in asked if each in ids], space=request.space, threshold=request.threshold)
            deleted = set(column(db, "SELECT id FROM tombstones WHERE id LIKE 'c%'"))
            rescore_commits(db)
        edge = shallow_edge(self.repository)
        known = {row["hash"] for row in held if row["is_complete"] or row["hash"] in edge}
        unknown = [each for each in asked if each not in known]
        wanted = [each for each in unknown if not deleted or commit_id(self._lineage, each) not in deleted]
        self.summary = GitSummary(project["project"], 0, 0, len(asked) - len(unknown), len(unknown) - len(wanted))
        return wanted

    def commit(self, batch: dict[str, list[Row]], stamp: int | None) -> None:
        with self._open(self.home) as store:
            db = store.db
            self._admit(store)
            db.execute(
                f"""UPDATE commit_details SET is_reachable = NOT is_reachable
                WHERE id IN (SELECT id FROM documents WHERE folder = {literal(self._folder)})
                AND is_reachable != (hash IN {among(list(self._reachable))})"""
            )
            ids = save_commits(db, batch)
            choose(db, ids, space=self.request.space, threshold=self.request.threshold)
            store.folders.save()
            stored = len(column(db, f"SELECT id FROM memories WHERE id IN {among(ids)}"))
            if stamp is not None:
                db.execute(f"UPDATE repositories SET stamp = {stamp} WHERE folder_key = {_key(self._folder)}")
            if ids:
                record_run(db, "ingest log", time.monotonic() - self._started, {"commits": len(ids), "stored": stored})
        self.summary.commits += len(ids)
        self.summary.stored += stored
        self.summary.deleted += len(batch["documents"]) - len(ids)

    def _admit(self, store: Store) -> Row:
        remote = self.repository.remote
        # Only a checkout shows its remote by itself.
        store.folders.add(self._folder, [remote] if remote and not os.path.exists(f"{self._folder}/.git") else ())
        if not (store.folders.allows(self._folder) and store.folders.allows(self.repository.root)):
            raise ExcludedError(f"{self.repository.root} is excluded or switched off, so nothing was stored")
        store.folders.save()
        return store.folders.get(self._folder)

    def _find_lineage(self, store: Store, project_id: str) -> str:
        """What a commit's id is made from besides its hash: the remote that the project had when it was first read.

        Projects without a remote share one lineage, so that ids agree between machines. One that repeats the history
        of another here gets the next.
        """
        db, key = store.db, _key(self._folder)
        if remembered := column(db, f"SELECT lineage FROM repositories WHERE folder_key = {key}"):
            return str(remembered[0])
        others = rows(
            db,
            f"""SELECT DISTINCT lineage, folder FROM {_PLACED}
            WHERE project_id != {literal(project_id)} AND hash IN {among(list(self._reachable))}""",
        )
        taken = {row["lineage"] for row in others if os.path.isdir(row["folder"])}
        [lineage] = column(db, f"SELECT min(lineage) FROM {_PLACED} WHERE project_id = {literal(project_id)}")
        fresh = (stable_id("", self.repository.remote or "", str(number)) for number in count())
        lineage = lineage or next(each for each in fresh if each not in taken)
        # The same history in a folder that has gone: the repository has moved here.
        if moved := [row["folder"] for row in others if row["lineage"] == lineage and lineage not in taken]:
            db.execute(
                f"""UPDATE documents SET folder = {literal(self._folder)}
                WHERE kind = 'commit' AND folder IN {among(moved)}"""
            )
        db.execute(f"INSERT INTO repositories VALUES ({key}, '{lineage}', NULL)")
        return str(lineage)


def _key(folder: str) -> int:
    """The row must outlive `forget`, for tombstones to go on matching, and so holds no path."""
    return fingerprint(os.fsencode(folder))
