"""`rescore`"""

import click

from backlore.cli.options import json_option, pass_home, project_option, space_option
from backlore.cli.output import print_record
from backlore.home import Home
from backlore.model.values import score
from backlore.terminal import say


@click.command()
@click.option("--threshold", type=score, metavar="0-10", help="Make this the setting, in place of earlier flags too.")
@click.option("--commit-threshold", type=score, metavar="0-10", help="Make this the setting for commits.")
@click.option("--lesson-threshold", type=score, metavar="0-10", help="Make this the setting for lessons.")
@project_option
@space_option("Give the threshold to this space's sessions only.")
@click.option("--default-scorer", is_flag=True, help="Stop using the personal models, of sessions and of lessons.")
@json_option
@pass_home
def rescore(
    home: Home, project: str | None, space: str | None, default_scorer: bool, as_json: bool, **thresholds: float | None
) -> None:
    """Apply the scorers and the thresholds to every session again, without the transcripts. Nothing is erased."""
    from dataclasses import asdict

    from backlore.analysis.pipeline import rescore as rescoring
    from backlore.analysis.pipeline.version import SHIPPED
    from backlore.model.selection import Selection

    new = rescoring.Thresholds(**thresholds)
    if (project or space) and (new.commit_threshold, new.lesson_threshold) != (None, None):
        raise click.UsageError("--commit-threshold and --lesson-threshold hold everywhere; drop --project and --space")
    if default_scorer:
        for name in SHIPPED:
            rescoring.set_personal_model(home, name, None)
    summary = asdict(rescoring.rescore(home, new, Selection(space, project)))
    for note in summary.pop("notes"):
        say(note)
    print_record(summary, as_json)
