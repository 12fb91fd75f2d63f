"""`status`"""

import os

import click

from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_record
from backlore.home import Home
from backlore.policy.catalog import Catalog
from backlore.policy.project_file import ProjectSettings
from backlore.projects.repository import find_repository, project_name
from backlore.settings import Settings

RULE_FILES = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")


@click.command()
@json_option
@pass_home
def status(home: Home, as_json: bool) -> None:
    """Show this folder's project, and the store's counts and size."""
    from backlore.warehouse.connection import reading, rows

    settings, folder = Settings(home), os.getcwd()
    repository, own = find_repository(folder), ProjectSettings(folder)
    root = repository.root if repository else folder
    project_id = Catalog.published(home).project_at(folder, settings)
    with reading(home) as db:
        [counts] = rows(
            db,
            """SELECT count(*) FILTER (stored) AS memories, count(*) FILTER (kind = 'session') AS sessions,
                count(*) FILTER (kind = 'commit') AS commits, count(*) FILTER (kind = 'note') AS notes,
                count(DISTINCT project_id) AS projects, (SELECT count(*) + 1 FROM spaces) AS spaces,
                count(*) FILTER (stored AND project_id = $project) AS project_memories,
                (SELECT max(started_at) FROM runs) AS last_run
            FROM candidates""",
            {"project": project_id},
        )
    record = {
        "project": project_id and project_name(project_id),
        "project_id": project_id,
        "root": root if project_id else None,
        "remote": repository and repository.remote,
        "enabled": own.enabled and not settings.excludes(folder, project_id),
        "rule_files": [name for name in RULE_FILES if os.path.isfile(os.path.join(root, name))],
        "threshold": settings.threshold if own.threshold is None else own.threshold,
        "home": home.folder,
        **counts,
        "size_bytes": home.size(),
    }
    print_record(record, as_json)
