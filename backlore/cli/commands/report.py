"""`report`"""

import click

from backlore.cli.options import (
    json_option,
    no_text_option,
    out_option,
    pass_home,
    project_option,
    since_option,
    space_option,
)
from backlore.cli.output import print_record
from backlore.home import Home


@click.command()
@out_option
@project_option
@space_option("Only this space.")
@since_option("Only what happened from this time on.")
@no_text_option
@json_option
@pass_home
def report(
    home: Home,
    out: str | None,
    project: str | None,
    space: str | None,
    since: float | None,
    no_text: bool,
    as_json: bool,
) -> None:
    """Write a report on the history: activity, scores, tokens, topics, recurring errors and the best memories."""
    from backlore.analysis.reports.history import history
    from backlore.analysis.reports.pages import write_report
    from backlore.model.selection import Selection

    document = history(home, Selection(space, project, since=since), text=not no_text)
    print_record({**document["totals"], "report": write_report(home, "history", document, out)}, as_json)
