"""`push`"""

import click

from backlore.cli.flows import run_flow
from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_json, print_record
from backlore.home import Home
from backlore.model.values import space_name
from backlore.terminal import progress_bar, say


@click.command()
@click.option(
    "--space", "spaces", type=space_name, multiple=True, metavar="NAME", help="Push this space, not the default one."
)
@click.option("--dry-run", is_flag=True, help="Print the payloads as JSON, and send nothing.")
@click.option("--force", is_flag=True, help="Also delete copies of memories that would no longer be sent.")
@click.option(
    "--shared", is_flag=True, help="Let the account's other keys see the copies, which are otherwise private."
)
@click.option("--prefect", is_flag=True, help="Run as a Prefect flow.")
@json_option
@pass_home
def push(
    home: Home, spaces: tuple[str, ...], dry_run: bool, force: bool, shared: bool, prefect: bool, as_json: bool
) -> None:
    """Send lessons, and the titles and summaries of memories, to Trix, with the key in TRIX_API_KEY."""
    from backlore.push.sync import Push

    job = Push(home, spaces, force=force, shared=shared)
    if dry_run:
        print_json(job.rehearse())
        return
    if prefect:
        summary = run_flow(home, "backlore.flows.push:push", spaces=spaces, force=force, shared=shared)
    else:
        with progress_bar("Pushing") as on_progress:
            summary = job.run(on_progress)
    print_record(vars(summary), as_json)
    if summary.kept:
        say(f"Trix keeps {summary.kept} that would no longer be sent; --force deletes them there.")
    summary.raise_for_failures()
