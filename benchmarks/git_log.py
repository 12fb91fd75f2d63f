"""Times `ingest log --all` into an empty store against `git log --numstat` on the same repository."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.corpus import backlore, environment


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of processor time in child processes."""
    started, before = time.perf_counter(), os.times()
    work()
    after = os.times()
    return time.perf_counter() - started, sum(after[2:4]) - sum(before[2:4])


def one_round(repository: Path, home: Path) -> dict[str, tuple[float, float]]:
    """Start-up is the same command on a single commit, forced into the index so that every library loads."""
    ingest, store = ("ingest", "log", "--repo", repository), home / "store"
    log = ["git", "-C", str(repository), "log", "--numstat"]
    return {
        "git_log": timed(
            lambda: subprocess.run(log, env=environment(home, store), stdout=subprocess.DEVNULL, check=True)
        ),
        "start_up": timed(lambda: backlore(home, home / "single", *ingest, "--count", 1, "--threshold", 0)),
        "ingest": timed(lambda: backlore(home, store, *ingest, "--all")),
        "rerun": timed(lambda: backlore(home, store, *ingest, "--all")),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path, help="a clone with a single branch")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    rounds = []
    for _ in range(arguments.rounds):
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder)
            rounds.append(one_round(arguments.repository.resolve(), home))
            query = "SELECT count(*) AS commits, count(memory_id) AS memories FROM commits"
            [counts] = backlore(home, home / "store", "sql", query)["data"]
    seconds, processor = (
        {name: round(statistics.median(each[name][part] for each in rounds), 2) for name in rounds[0]}
        for part in (0, 1)
    )
    ratio = round((seconds["ingest"] - seconds["start_up"]) / seconds["git_log"], 2)
    print(json.dumps({**counts, "seconds": seconds, "processor_seconds": processor, "ratio": ratio}, indent=2))


if __name__ == "__main__":
    main()
