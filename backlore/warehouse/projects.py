"""Finds projects in the warehouse."""

from backlore.errors import BackloreError
from backlore.policy.catalog import Catalog
from backlore.warehouse.connection import Connection, rows


def catalog_of(db: Connection) -> Catalog:
    folders = rows(db, "SELECT folder, project_id, project, git_id, excluded FROM folders ORDER BY folder")
    return Catalog({
        "folders": {row["folder"]: row["project_id"] for row in folders},
        "repositories": {row["git_id"]: row["project_id"] for row in folders if row["git_id"]},
        "names": {row["project_id"]: row["project"] for row in folders},
        "excluded": [row["folder"] for row in folders if row["excluded"]],
    })  # fmt: skip


def find_project(db: Connection, given: str) -> str:
    """The id of the one project that a name, an id or a folder stands for."""
    catalog = catalog_of(db)
    if given in catalog.names:
        return given
    found = catalog.projects_called(given) if given.strip() else []
    if not found:
        raise BackloreError(f"no project is called '{given}'; see: backlore projects list")
    if len(found) > 1:
        raise BackloreError(f"'{given}' could be {' or '.join(sorted(found))}; give one of these ids")
    return found[0]
