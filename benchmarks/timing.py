"""Times whole processes, and watches the memory of a process and its children."""

import statistics
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path


def seconds(command, environment, *, stdin="", cwd=None) -> float:
    started = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)),
        env=environment,
        cwd=cwd or environment["HOME"],
        input=stdin.encode(),
        capture_output=True,
    )
    elapsed = time.perf_counter() - started
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr.decode()[-500:]}")
    return elapsed


def median(measure, repeats: int) -> float:
    return statistics.median(measure() for _ in range(repeats))


class PeakMemory:
    """The largest sum, in MB, of the resident memory of all this process's descendants. Linux only."""

    def __enter__(self):
        self.megabytes, self._done = 0.0, threading.Event()
        self._watcher = threading.Thread(target=self._watch)
        self._watcher.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._watcher.join()

    def _watch(self):
        while not self._done.wait(0.1):
            self.megabytes = max(self.megabytes, _resident_below("self") / 1e6)


def _resident_below(process: str) -> int:
    total = 0
    with suppress(OSError):
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            for child in children.read_text().split():
                total += int(Path(f"/proc/{child}/statm").read_text().split()[1]) * 4096 + _resident_below(child)
    return total
