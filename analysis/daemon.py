"""The foreground watcher: takes in transcripts, and the files of chosen folders, once they stop changing."""

import os
import time
from collections.abc import Callable, Iterator, Sequence

import watchfiles

from analysis.backfill import Backfill, Request
from backlore.errors import BackloreError
from backlore.home import Home
from backlore.ingest.discover import is_candidate, transcript_folders
from backlore.ingest.watched import is_recordable, record_files

_TICK_MILLISECONDS = 500
_LONGEST_WAIT_SECONDS = 60  # for a file that never stops changing
_RETRY_SECONDS = 30


class Settling:
    """Changed paths, each given out once it has been quiet for a while."""

    def __init__(self, quiet_seconds: float) -> None:
        self._quiet = quiet_seconds
        self._times: dict[str, tuple[float, float]] = {}  # of the first and the latest change

    def note(self, path: str, now: float) -> None:
        self._times[path] = self._times.get(path, (now, now))[0], now

    def take(self, now: float) -> list[str]:
        longest = max(_LONGEST_WAIT_SECONDS, self._quiet)
        due = [path for path, (first, last) in self._times.items() if now >= min(last + self._quiet, first + longest)]
        for path in due:
            del self._times[path]
        return due


class Daemon:
    def __init__(self, home: Home, roots: Sequence[str], quiet_seconds: float, report: Callable[[str], None]) -> None:
        self._home, self._roots, self._report = home, roots, report
        self._transcripts = Settling(quiet_seconds)
        self._files = {root: Settling(quiet_seconds) for root in roots}

    def run(self) -> None:
        """Until it is interrupted. It starts afresh when a client makes a new folder for transcripts."""
        while True:
            folders, roots = transcript_folders(), list(filter(os.path.isdir, self._roots))
            for tick, paths in enumerate(_changes([*folders, *roots])):
                if not tick:
                    # Only now that the watch stands can no change fall between the two.
                    self._backfill(folders)
                    self._report(f"watching {len(folders)} transcript folders and {len(roots)} others")
                self._note(paths, folders)
                self._take_settled()
                if (folders, roots) != (transcript_folders(), list(filter(os.path.isdir, self._roots))):
                    break

    def _note(self, paths: set[str], folders: list[str]) -> None:
        now = time.monotonic()
        for path in paths:
            if _is_in(path, *folders):
                if is_candidate(path):
                    self._transcripts.note(path, now)
            elif not _is_in(path, os.path.realpath(self._home.folder)):
                root = min((root for root in self._roots if _is_in(path, root)), default="")
                if root and is_recordable(root, path):
                    self._files[root].note(path, now)

    def _take_settled(self) -> None:
        now = time.monotonic()
        self._backfill(self._transcripts.take(now))
        for root, settling in self._files.items():
            paths = settling.take(now)
            try:
                if paths and (count := record_files(self._home, root, paths)):
                    self._report(f"recorded {count} changed files")
            except (BackloreError, OSError) as error:
                self._retry(settling, paths, error)

    def _backfill(self, paths: list[str]) -> None:
        if not (paths := list(filter(os.path.exists, paths))):
            return
        try:
            summary = Backfill(self._home, Request(tuple(paths))).run()
        except (BackloreError, OSError) as error:
            self._retry(self._transcripts, paths, error)
            return
        if summary.sessions or summary.failed:
            self._report(f"took in {summary.sessions} sessions: {summary.stored} stored, {summary.failed} files failed")

    def _retry(self, settling: Settling, paths: list[str], error: Exception) -> None:
        self._report(f"trying again in {_RETRY_SECONDS} s: {error}")
        for path in paths:
            settling.note(path, time.monotonic() + _RETRY_SECONDS)


def _changes(folders: list[str]) -> Iterator[set[str]]:
    """The paths that changed, at every tick. A folder that is moved in stands for its files."""
    while not folders:
        yield set()
        time.sleep(_TICK_MILLISECONDS / 1000)
    for changes in watchfiles.watch(
        *folders, watch_filter=None, rust_timeout=_TICK_MILLISECONDS, yield_on_timeout=True,
        ignore_permission_denied=True,
    ):  # fmt: skip
        added = [path for change, path in changes if change == watchfiles.Change.added and not os.path.islink(path)]
        inside = (f"{folder}/{name}" for top in added for folder, _, names in os.walk(top) for name in names)
        yield {*inside, *(path for _, path in changes)}


def _is_in(path: str, *folders: str) -> bool:
    return path.startswith(tuple(os.path.join(folder, "") for folder in folders))
