"""Times a backfill after one session of a large OpenCode database has changed, against a database of one session.

Run it as `python -m benchmarks.live_database [--sessions 2000]`. Each session is about 1 MB, in 300 parts.
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.git_log import timed
from tests.clients.sessions import opencode_database, opencode_export
from tests.support import VALUABLE, Machine

# Most tool output is short, and a little of it is very long.
CALLS = [(f"make step{number}", "a line of output\n" * (2500 if number % 15 == 0 else 12), 0) for number in range(296)]


def measure(folder: Path, sessions: int) -> dict[str, object]:
    machine = Machine(folder)
    for number in range(sessions):
        path = opencode_database(machine.home, opencode_export(f"n{number}", [*VALUABLE[:2], *CALLS, *VALUABLE[2:]]))
    capture = {"transcript_path": f"{path}#ses_n0"}
    results: dict[str, object] = {"sessions": sessions, "megabytes": round(path.stat().st_size / 1e6)}
    steps = {
        "cold": lambda: machine.run("backfill", timeout=3600),
        "unchanged": lambda: machine.run("backfill"),
        "one_changed": lambda: machine.run("backfill"),
        "one_captured": lambda: machine.run("capture-session-hook", stdin=capture),
    }
    for name, step in steps.items():
        if name.startswith("one"):
            more = ["Go on.", "Done."] * (1 + (name == "one_captured"))
            opencode_database(machine.home, opencode_export("n0", [*VALUABLE[:2], *CALLS, *VALUABLE[2:], *more]))
        results[name] = dict(zip(("seconds", "cpu_seconds"), (round(each, 2) for each in timed(step)), strict=True))
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=2000)
    for count in (1, parser.parse_args().sessions):
        with tempfile.TemporaryDirectory() as scratch:
            print(json.dumps(measure(Path(scratch), count)))
