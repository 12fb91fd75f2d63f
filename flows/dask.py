"""Runs the analyse step on a Dask cluster, and hands each batch to the one writer as it arrives."""

import logging
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version

from backlore.analysis.pipeline.version import ANALYSER_VERSION, Recipe
from backlore.analysis.pipeline.workers import analyse_batch
from backlore.errors import BackloreError
from backlore.ingest.plan import READER_VERSION, Unit
from backlore.terminal import say
from backlore.writer.batch import Batch

_AHEAD = 2  # batches for each thread: enough to keep it busy, few enough to bound memory when the writer lags


def run_on_dask(address: str, batches: Sequence[list[Unit]], recipe: Recipe) -> Generator[Batch, None, None]:
    from distributed import KilledWorker, as_completed
    from distributed.client import FutureCancelledError
    from prefect_dask.task_runners import DaskTaskRunner

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        try:
            client = stack.enter_context(DaskTaskRunner(address=address, client_kwargs={"timeout": 15})).client
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise BackloreError(f"cannot connect to a Dask scheduler at {address}: {error}") from None
        if batches and not client.nthreads():
            say("The Dask cluster has no workers yet; waiting for one.")
        waiting, running = deque(batches), as_completed(loop=client.loop)
        try:
            while waiting or running.count():
                room = _AHEAD * max(1, sum(client.nthreads().values())) - running.count()
                for _ in range(min(room, len(waiting))):
                    # A plain function: a Prefect task would need every worker to reach the server and hold its key.
                    running.add(client.submit(partial(analyse, waiting.popleft(), recipe, _release()), pure=False))
                yield next(running).result()
        except KilledWorker:
            raise BackloreError("a batch killed several Dask workers, perhaps for lack of memory") from None
        except FutureCancelledError:
            raise BackloreError("the Dask scheduler was lost; run again to go on from here") from None
        except ImportError as error:
            raise BackloreError(f"the Dask scheduler and workers need Backlore installed ({error})") from None


def analyse(units: list[Unit], recipe: Recipe, release: str) -> Batch:
    if release != _release():
        raise BackloreError(f"a Dask worker has Backlore {_release()}, and this machine {release}; install the same")
    return analyse_batch(units, recipe)


def _release() -> str:
    return f"{version('backlore')} (reader {READER_VERSION}, analyser {ANALYSER_VERSION})"
