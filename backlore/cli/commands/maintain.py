"""`maintain`"""

import click

from backlore.cli.flows import run_flow
from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_record
from backlore.home import Home


@click.command()
@click.option("--cleanup", is_flag=True, help="Also delete duplicates and noise.")
@click.option("--archive", is_flag=True, help="Also archive what has expired.")
@json_option
@pass_home
def maintain(home: Home, cleanup: bool, archive: bool, as_json: bool) -> None:
    """Run the maintenance flow once: count what could go, compact the files, and mend the index."""
    print_record(run_flow(home, "backlore.flows.maintenance:maintenance", cleanup=cleanup, archive=archive), as_json)
