"""Runs the analyse step on this machine's cores."""

from __future__ import annotations

import gc
import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from backlore.analysis.pipeline.version import Recipe
from backlore.errors import BackloreError
from backlore.model.source import Unit
from backlore.terminal import say
from backlore.warehouse.allowance import allowed_cpus, allowed_memory
from backlore.writer.batch import Batch

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

# Takes the batches to analyse, and yields the results in any order.
Runner = Callable[[Sequence[list[Unit]], Recipe], Generator[Batch, None, None]]
MAX_WORKERS = 4  # beyond this the one writer is the limit, and each worker costs memory
_WRITER_BYTES, _WORKER_BYTES = 400 << 20, 300 << 20  # the most that each is expected to hold


def analyse_batch(units: list[Unit], recipe: Recipe) -> Batch:
    from backlore.analysis.pipeline.step import analyse

    return analyse(units, recipe)


def worker_count(batches: int) -> int:
    """With 1, the batches are analysed in this process."""
    if (count := min(allowed_cpus(), MAX_WORKERS, batches)) <= 1:
        return 1
    return max(min(count, (allowed_memory() - _WRITER_BYTES) // _WORKER_BYTES), 1)


def run_locally(batches: Sequence[list[Unit]], recipe: Recipe) -> Generator[Batch, None, None]:
    if len(batches) > 1 and (memory := allowed_memory()) < _WRITER_BYTES:
        # The system may kill this process without a word, so the word comes first.
        say(f"Only {memory >> 20} MB of memory is allowed. If this runs out, the next run goes on from where it was.")
    if (workers := worker_count(len(batches))) == 1:
        yield from (analyse_batch(units, recipe) for units in batches)
        return
    import multiprocessing
    from concurrent.futures import Future, ThreadPoolExecutor
    from queue import SimpleQueue

    # Each worker has a pipe of its own. A process pool shares one, and hangs if a worker dies while writing to it.
    idle: SimpleQueue[Connection[Any, Any]] = SimpleQueue()

    def ask(units: list[Unit]) -> Batch:
        pipe = idle.get()
        try:
            pipe.send((units, recipe))
            answer: Batch | Exception = pipe.recv()
        except (EOFError, OSError):
            answer = BackloreError("a worker process died, perhaps for lack of memory; run again to go on from here")
        finally:
            idle.put(pipe)
        if isinstance(answer, Exception):
            raise answer
        return answer

    # A file in the working folder must not stand in for a library.
    os.environ["PYTHONSAFEPATH"] = "1"
    context, threads = multiprocessing.get_context("spawn"), ThreadPoolExecutor(workers)
    processes, waiting, running = [], deque(batches), deque[Future[Batch]]()
    try:
        for _ in range(workers):
            ours, theirs = context.Pipe()
            with theirs:
                (process := context.Process(target=_work, args=(theirs, os.getpid(), gc.get_threshold()))).start()
            processes.append(process)
            idle.put(ours)
        while waiting or running:
            while waiting and len(running) <= workers + 1:
                running.append(threads.submit(ask, waiting.popleft()))
            batch = running.popleft().result()
            if not (waiting or running):
                _end(processes)  # the last commit needs the most memory
            yield batch
    finally:
        _end(processes)
        threads.shutdown(cancel_futures=True)


def _end(processes: Sequence[BaseProcess]) -> None:
    for process in processes:
        process.kill()
        process.join()


def _work(pipe: Connection[Any, Any], parent: int, thresholds: tuple[int, int, int]) -> None:
    import signal

    from backlore.processes import end_with

    gc.set_threshold(*thresholds)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with(parent)
    if hasattr(os, "nice"):
        os.nice(1)  # the writer goes first, since the run ends when it does
    os.environ.update(POLARS_MAX_THREADS="1")
    with suppress(EOFError, OSError):  # the parent has gone
        while job := pipe.recv():
            try:
                answer: Batch | Exception = analyse_batch(*job)
            except Exception as error:
                answer = error
            pipe.send(answer)
