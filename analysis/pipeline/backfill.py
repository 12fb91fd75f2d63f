"""The one pipeline: plan, analyse, commit. Commands, hooks and flows all go through these steps."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from backlore.analysis.pipeline.refresh import refresh, stale_sessions
from backlore.analysis.pipeline.version import Analyser, Recipe
from backlore.analysis.pipeline.workers import Runner, run_locally
from backlore.clients.folders import transcript_folders
from backlore.git.request import GitRequest
from backlore.home import Home
from backlore.ingest.discover import discover
from backlore.ingest.plan import Unit, batches, group, plan, size_of, with_siblings
from backlore.ingest.sweep import Sweep
from backlore.logs import ACTIVITY, log
from backlore.settings import Settings
from backlore.warehouse.choices import choose
from backlore.warehouse.connection import Row, among, column
from backlore.warehouse.runs import record_run
from backlore.writer.attribution import Attribution
from backlore.writer.batch import Batch
from backlore.writer.sessions import commit_sessions, erased_keys
from backlore.writer.transaction import Store, rehearsing, writing

BATCH_BYTES = 192 << 20
BATCH_SESSIONS = 2500
REFUSALS = ("excluded", "deleted")  # reasons for skipping a good transcript
_IDS_IN_THE_LOG = 50
_TOO_OLD = "older than --since"


@dataclass(frozen=True)
class Request:
    """What to take in. With no paths, every client's folder, and the repositories that sessions ran in."""

    paths: tuple[str, ...] = ()
    space: str | None = None
    threshold: float | None = None
    since: float | None = None  # files last changed before this epoch second are left out
    user: str | None = None
    host: str | None = None
    dry_run: bool = False
    repos: tuple[str, ...] = ()


@dataclass
class Summary:
    """Counts for one run. `files` is `read + unchanged + skipped + failed`."""

    files: int = 0
    read: int = 0
    sessions: int = 0
    stored: int = 0
    commits: int = 0
    commits_stored: int = 0
    unchanged: int = 0
    skipped: int = 0
    failed: int = 0
    bad_lines: int = 0
    rescored: int = 0
    seconds: float = 0.0
    skip_reasons: dict[str, int] = field(default_factory=Counter)
    failures: list[Row] = field(default_factory=list)

    def count(self, file: Row, *, unchanged: bool = False) -> None:
        self.files += 1
        if file["status"] == "skipped":
            self.skipped += 1
            self.skip_reasons[file["reason"]] += 1
        elif file["status"] == "failed":
            self.failed += 1
            self.failures.append({"path": file["path"], "reason": file["reason"]})
        elif unchanged:
            self.unchanged += 1
        else:
            self.read += 1
            self.bad_lines += file["bad_lines"]

    @property
    def found_transcripts(self) -> bool:
        return bool(self.read or self.unchanged or self.skip_reasons.keys() & {*REFUSALS, _TOO_OLD})

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "skip_reasons": dict(self.skip_reasons)}


class Backfill:
    """One run. Call `plan`, then `commit` for each analysed batch, then `finish`; or just `run`."""

    def __init__(self, home: Home, request: Request) -> None:
        self.home, self.request, self.summary = home, request, Summary()
        self.session_ids: set[str] = set()  # of every file that was asked for, changed or not
        self._settings = Settings(home)
        self._attribution = Attribution(self._settings, request.user, request.host)
        self._open = rehearsing if request.dry_run else writing
        history = GitRequest(None, True, request.space, request.threshold, request.since, request.dry_run)
        self._sweep = Sweep(home, request.repos, history, reads_found=not request.paths)
        self._changed: set[str] = set()
        self._stored: set[str] = set()
        self._stale: list[str] = []
        self._started = time.monotonic()

    def run(self, runner: Runner = run_locally, on_progress: Callable[[int, int], None] | None = None) -> Summary:
        """`on_progress` gets the bytes done and the bytes in all."""
        work, recipe = self.plan()
        done, total = 0, sum(map(size_of, work))
        with closing(runner(work, recipe)) as results:
            if work and on_progress:
                on_progress(done, total)
            for batch in results:
                self.commit(batch)
                done += sum(file["size"] for file in batch.files)
                if on_progress:
                    on_progress(done, total)
        return self.finish()

    def plan(self) -> tuple[list[list[Unit]], Recipe]:
        request, settings, summary = self.request, self._settings, Summary()
        wanted = []
        for unit in group(with_siblings(discover(request.paths or transcript_folders()))):
            too_old = (
                request.since and max(each.modified_ns for each in unit) < request.since * 1e9 and not unit[0].fault
            )
            if reason := "excluded" if settings.excludes(unit[0].path) else _TOO_OLD if too_old else None:
                for _ in unit:
                    summary.count({"status": "skipped", "reason": reason})
            else:
                wanted.append(unit)
        analyser = Analyser.of(self.home, settings)
        with self._open(self.home) as store:
            planned = plan(store.db, store.folders, wanted)
            self._apply_choices(store, planned.unchanged)
            self._sweep.start(store)
            self._stale = [] if request.dry_run else stale_sessions(store.db, analyser)
            erased = erased_keys(store.db) if planned.to_read else frozenset()
        for file in planned.unchanged:
            summary.count(file, unchanged=True)
        self.summary = summary
        recipe = Recipe(analyser, tuple(settings.redact), erased)
        return list(batches(planned.to_read, BATCH_BYTES, BATCH_SESSIONS)), recipe

    def commit(self, batch: Batch) -> None:
        """Safe to repeat after a fault."""
        with self._open(self.home) as store:
            changed = self.write(store, batch)
            stored = column(store.db, f"SELECT id FROM memories WHERE id IN {among(changed)}")
        self._changed.update(changed)
        self._stored = self._stored.difference(changed).union(stored)
        for file in batch.files:
            self.summary.count(file)

    def write(self, store: Store, batch: Batch) -> list[str]:
        """The part of `commit` that happens inside the transaction. Returns the sessions that changed."""
        for session in batch.sessions:
            session.update(self._attribution.of(session["transcript_path"]))
        changed = commit_sessions(store, batch)
        self._apply_choices(store, batch.files)
        self._sweep.notice(store, (file["folder"] for file in batch.files if file["status"] == "read"))
        store.folders.save()
        return changed

    def finish(self) -> Summary:
        summary = self.summary
        stale = sorted(set(self._stale) - self._changed)
        refresh(self.home, stale)
        for folder, outcome in self._sweep.run():
            if isinstance(outcome, str):
                summary.failures.append({"path": folder, "reason": outcome})
            else:
                summary.commits += outcome.commits
                summary.commits_stored += outcome.stored
        summary.sessions, summary.stored, summary.rescored = len(self._changed), len(self._stored), len(stale)
        summary.seconds = round(time.monotonic() - self._started, 2)
        if (self._changed or summary.commits) and not self.request.dry_run:
            with writing(self.home, indexed=False) as store:
                record_run(store.db, "backfill", summary.seconds, summary.as_json())
        if (summary.read or summary.commits or summary.failures or self._settings.debug) and not self.request.dry_run:
            self._log()
        return summary

    def _log(self) -> None:
        """Counts and ids only: a path could be that of an excluded project."""
        counts = (f"{name}={value}" for name, value in vars(self.summary).items() if isinstance(value, int | float))
        log(self.home, ACTIVITY, f"backfill: {' '.join(counts)}")
        if self._settings.debug:
            reasons = Counter(self.summary.skip_reasons) + Counter(each["reason"] for each in self.summary.failures)
            changed = " ".join(sorted(self._changed)[:_IDS_IN_THE_LOG])
            log(self.home, ACTIVITY, f"backfill: changed [{changed}], not read {dict(reasons)}")

    def _apply_choices(self, store: Store, files: list[Row]) -> None:
        ids = [file["session_id"] for file in files if file["status"] == "read"]
        self.session_ids.update(ids)
        choose(store.db, ids, space=self.request.space, threshold=self.request.threshold)
