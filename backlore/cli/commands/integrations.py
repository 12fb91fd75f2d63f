"""`integrations ai-cli setup`, `status` and `remove`"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from backlore.cli.options import home_option, json_option, pass_home
from backlore.cli.output import print_rows
from backlore.clients.contract import Client
from backlore.clients.registry import CLIENTS
from backlore.errors import BackloreError
from backlore.home import Home
from backlore.terminal import say

if TYPE_CHECKING:
    from backlore.clients.integrations import Report

_NAMES = [name for name, client in CLIENTS.items() if type(client).setup is not Client.setup]
_client_option = click.option(
    "--client", "names", multiple=True, type=click.Choice(_NAMES, False), help="Only this client."
)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Name the files that would change, and change none.")


@click.group()
@home_option
def integrations() -> None:
    """Connect Backlore to other tools."""


@integrations.group("ai-cli")
@home_option
def ai_cli() -> None:
    """Hooks and an MCP entry for each AI coding client."""


@ai_cli.command()
@_client_option
@click.option("--force", is_flag=True, help="Write Backlore's entries anew, dropping your changes to them.")
@_dry_run_option
@json_option
@pass_home
def setup(home: Home, names: tuple[str, ...], force: bool, dry_run: bool, as_json: bool) -> None:
    """Have each installed client capture its sessions and recall earlier ones."""
    from backlore.clients import integrations as manage

    reports = manage.setup(home, names, force, dry_run)
    _print_changes(reports, dry_run, as_json)
    if not any(report.detected for report in reports) and not names:
        say("No client was found. Install one and run this again, or name one with --client.")
    elif any(report.changed for report in reports) and not dry_run:
        say("Restart any client that is running. To take in your earlier sessions, run: backlore backfill")


@ai_cli.command()
@json_option
@pass_home
def status(home: Home, as_json: bool) -> None:
    """Show which clients are installed and set up, and what is left to do."""
    from backlore.clients import integrations as manage

    print_rows([vars(report) for report in manage.status(home)], as_json, ("client", "state", "todo"))


@ai_cli.command()
@_client_option
@_dry_run_option
@json_option
@pass_home
def remove(home: Home, names: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Take Backlore out of the clients' settings. The store is kept."""
    from backlore.clients import integrations as manage

    _print_changes(manage.remove(home, names, dry_run), dry_run, as_json)


def _print_changes(reports: list[Report], dry_run: bool, as_json: bool) -> None:
    print_rows([vars(report) for report in reports], as_json, ("client", "state", "changed"))
    if dry_run:
        say("Dry run: no file was changed.")
    for report in reports:
        for step in report.todo if report.state != "error" else ():
            say(f"{report.client}: {step}")
    if faults := [f"{report.client}: {report.todo[0]}" for report in reports if report.state == "error"]:
        raise BackloreError("; ".join(faults))
