"""What every flow is made of. `flows/backfill.py` is the example.

- `@job("name")` makes the flow. Its parameters are typed JSON values with defaults, which the server records: no
  text and no keys. Its store is `Home()`. What it returns goes to the calling command and nowhere else.
- `@step` makes a task that is tried again after a passing fault, so it must be safe to repeat. Prefect never sees
  its arguments, and keeps no result.
- `summarise(name, counts)` leaves the run's summary artifact.

A command runs a flow with `backlore.cli.flows.run_flow(home, "backlore.flows.module:function", **parameters)`.
It runs in the store's `prefect/` folder, so a parameter that is a path must be named in `launch._PATHS`.
Of an exception, the server learns the kind; the command gets the original, and the store's log its message.
"""

import functools
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, State, Task, flow
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext

from backlore.errors import BackloreError, StoreBusyError
from backlore.flows import SCHEDULER
from backlore.home import Home
from backlore.logs import ACTIVITY, log
from backlore.processes import end_with
from backlore.schedule.timetable import read_timetable, recorded

P = ParamSpec("P")
R = TypeVar("R")

PASSING_FAULTS = (StoreBusyError, ConnectionError, TimeoutError)
_RETRY_DELAYS = [2.0, 10.0, 60.0]


class Withheld(Exception):
    """Stands in for an exception whose message may quote a transcript, a path or a key."""

    original: Exception


def job(name: str) -> Callable[[Callable[P, R]], Flow[P, R]]:
    def decorate(function: Callable[P, R]) -> Flow[P, R]:
        @functools.wraps(function)
        def run(*arguments: P.args, **options: P.kwargs) -> R:
            with _as_scheduled(name) if SCHEDULER in os.environ else nullcontext():
                return function(*arguments, **options)

        return flow(name=f"backlore-{name}", persist_result=False, log_prints=False)(_withholding(run))

    return decorate


def step(function: Callable[P, R], *, repeatable: bool = True) -> Callable[P, R]:
    task = Task(
        _withholding(_call),
        name=function.__name__.strip("_").replace("_", "-"),
        retries=len(_RETRY_DELAYS) if repeatable else 0,
        retry_delay_seconds=_RETRY_DELAYS,
        retry_condition_fn=_is_passing,
        cache_policy=NO_CACHE,
        persist_result=False,
        log_prints=False,
    )

    @functools.wraps(function)
    def run(*arguments: P.args, **options: P.kwargs) -> R:
        result: R = task(lambda: function(*arguments, **options))
        return result

    return run


def summarise(name: str, counts: Mapping[str, Any]) -> None:
    """Only the numbers among the values are sent. The name is lower-case letters and dashes."""
    table = [{"count": key, "value": value} for key, value in counts.items() if isinstance(value, int | float)]
    create_table_artifact(table, key=f"backlore-{name}", description=f"Summary of the {name} run")


def _withholding(function: Callable[P, R]) -> Callable[P, R]:
    @functools.wraps(function)
    def run(*arguments: P.args, **options: P.kwargs) -> R:
        try:
            return function(*arguments, **options)
        except Withheld:
            raise
        except Exception as error:
            kind = type(error).__name__
            told = f": {error}" if isinstance(error, BackloreError | OSError) else ""
            log(Home(), ACTIVITY, f"a flow met {kind}{told}")
            withheld = Withheld(f"{kind}; see logs/{ACTIVITY}.log in the store")
            withheld.original = error
        raise withheld  # outside the handler, so that it has no context

    return run


@contextmanager
def _as_scheduled(name: str) -> Iterator[None]:
    """End when `schedule` does, however that ends, and tell its terminal and the store the outcome."""
    end_with(int(os.environ[SCHEDULER]))
    timetable = read_timetable(home := Home(), "served")
    scheduled = next((each for each in timetable.jobs if each.name == name), None) if timetable else None
    # The server may have planned this run just as its schedule was taken away.
    context = FlowRunContext.get()
    if not scheduled or (not scheduled.cron and context and context.flow_run and context.flow_run.auto_scheduled):
        raise BackloreError(f"{name} is no longer scheduled")
    outcome = f"did not finish; see logs/{ACTIVITY}.log"
    with recorded(home, scheduled) as run:
        try:
            yield
            outcome = "finished"
        finally:
            run.error = None if outcome == "finished" else f"it {outcome}"
            print(f"{time.strftime('%F %T')} {name} {outcome}", flush=True)


def _call(work: Callable[[], Any]) -> Any:
    return work()


def _is_passing(task: Any, run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, Withheld) and isinstance(state.data.original, PASSING_FAULTS)
