"""`backfill` as a flow: the same steps as a plain run, each as a task."""

from analysis.backfill import Backfill, Request, Summary
from backlore.cli.output import progress_bar
from backlore.home import Home
from flows.steps import job, step, summarise

_EVERYTHING = Request()


class _InTasks(Backfill):
    plan = step(Backfill.plan)
    commit = step(Backfill.commit)
    finish = step(Backfill.finish)


@job("backfill")
def backfill(request: Request = _EVERYTHING) -> Summary:
    """Take in new and changed transcripts, and the commits of their repositories."""
    with progress_bar("Backfilling") as on_progress:
        summary = _InTasks(Home(), request).run(on_progress=on_progress)
    summarise("backfill", summary.as_json())
    return summary
