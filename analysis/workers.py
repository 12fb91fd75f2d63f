"""Runs the analyse step on this machine's cores."""

from __future__ import annotations

import gc
import os
from collections import deque
from collections.abc import Callable, Generator, Sequence

from analysis.version import Recipe
from backlore.errors import BackloreError
from backlore.ingest.plan import Unit
from backlore.store.batch import Batch

# Takes the batches to analyse, and yields the results in any order.
Runner = Callable[[Sequence[list[Unit]], Recipe], Generator[Batch, None, None]]
MAX_WORKERS = 4  # beyond this the one writer is the limit, and each worker costs memory


def analyse_batch(units: list[Unit], recipe: Recipe) -> Batch:
    from analysis.step import analyse

    return analyse(units, recipe)


def run_locally(batches: Sequence[list[Unit]], recipe: Recipe) -> Generator[Batch, None, None]:
    workers = min(os.cpu_count() or 1, MAX_WORKERS, len(batches))
    if workers <= 1:
        yield from (analyse_batch(units, recipe) for units in batches)
        return
    import multiprocessing
    from concurrent.futures import Future, ProcessPoolExecutor
    from concurrent.futures.process import BrokenProcessPool

    # Workers must not import a user's own `analysis.py` from the working folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker, (gc.get_threshold(),))
    waiting = deque(batches)
    running: deque[Future[Batch]] = deque()
    try:
        while waiting or running:
            while waiting and len(running) <= workers + 1:
                running.append(pool.submit(analyse_batch, waiting.popleft(), recipe))
            yield running.popleft().result()
    except BrokenProcessPool:
        raise BackloreError("a worker process died, perhaps for lack of memory; run again to go on from here") from None
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        pool.shutdown(cancel_futures=True)


def _start_worker(thresholds: tuple[int, int, int]) -> None:
    import multiprocessing
    import signal
    import threading

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.set_threshold(*thresholds)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    os.environ.update(POLARS_MAX_THREADS="1")
