"""`status`"""

import os

import click

from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_record
from backlore.home import Home
from backlore.projects.repository import project_name
from backlore.settings import Settings


@click.command()
@json_option
@pass_home
def status(home: Home, as_json: bool) -> None:
    """Show this folder's project, and the store's counts and size."""
    from backlore.clients.registry import CLIENTS
    from backlore.policy.gate import Gate
    from backlore.projects.repository import project_repository
    from backlore.schedule.health import schedule_summary, schedule_warnings
    from backlore.warehouse.connection import reading
    from backlore.warehouse.health import counts
    from backlore.warehouse.projects import catalog_of

    folder = os.getcwd()
    with reading(home) as db:
        here = Gate(Settings(home), catalog_of(db)).at(folder)
        held = counts(db, here.project_id)
    repository = project_repository(folder)
    root = repository.root if repository else folder
    rule_files = dict.fromkeys(client.rules_file for client in CLIENTS.values() if client.rules_file)
    record = {
        "project": here.project_id and project_name(here.project_id),
        "project_id": here.project_id,
        "root": root if here.project_id else None,
        "remote": repository and repository.remote,
        "enabled": here.allowed,
        "refusal": here.reason,
        "rule_files": [name for name in rule_files if os.path.isfile(os.path.join(root, name))],
        "threshold": here.threshold,
        "home": home.folder,
        **held._asdict(),
        "schedule": schedule_summary(home),
        "warnings": schedule_warnings(home),
        "size_bytes": home.size(),
    }
    print_record(record, as_json)
