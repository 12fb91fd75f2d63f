"""Set-up, status and removal. A client's files change together or not at all; one client's fault stops no other."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from backlore.clients.setup.installed import Client, clients
from backlore.clients.setup.launcher import Launcher
from backlore.clients.setup.settings_file import SettingsFile
from backlore.errors import BackloreError
from backlore.home import Home

State = Literal["installed", "outdated", "not installed", "not found", "error"]


@dataclass
class Report:
    """`outdated`: entries are missing, or they start another program or store than this one."""

    client: str
    detected: bool
    state: State
    files: list[str]
    changed: list[str] = field(default_factory=list)
    todo: list[str] = field(default_factory=list)  # what the user must still do


def status(home: Home) -> list[Report]:
    return [_report(client, Launcher.of(home)) for client in clients()]


def setup(home: Home, names: Sequence[str] = (), force: bool = False, dry_run: bool = False) -> list[Report]:
    """Set up the named clients, or else each one that is detected."""
    if os.name != "posix":
        raise BackloreError("hooks need Linux, macOS or WSL; here, run 'backlore daemon' or 'backlore backfill'")
    launcher, reports = Launcher.of(home), []
    for client in _chosen(names):
        if not names and not client.detected:
            reports.append(_report(client, launcher))
            continue
        report = _change(client, launcher, lambda file: file.with_ours(launcher, force), dry_run)
        if report.changed and client.advice:
            report.todo.append(client.advice)
        reports.append(report)
    return reports


def remove(home: Home, names: Sequence[str] = (), dry_run: bool = False) -> list[Report]:
    launcher = Launcher.of(home)
    return [_change(client, launcher, lambda file: file.without_ours(launcher), dry_run) for client in _chosen(names)]


def _chosen(names: Sequence[str]) -> list[Client]:
    return [client for client in clients() if not names or client.name in names]


def _change(client: Client, launcher: Launcher, edit: Callable[[SettingsFile], str | None], dry_run: bool) -> Report:
    try:
        changes = {file: text for file in client.files if (text := edit(file)) != file.read()}
        for file in changes:
            file.check_writable()
        for file, text in () if dry_run else changes.items():
            file.write(text, launcher)
    except (BackloreError, OSError) as error:
        return _in_state(client, "error", str(error))
    report = _report(client, launcher)
    report.changed = [file.path for file in changes]
    return report


def _report(client: Client, launcher: Launcher) -> Report:
    try:
        if not any([file.has_ours() for file in client.files]):  # noqa: C419 - every file must parse
            return _in_state(client, "not installed" if client.detected else "not found")
        if any(file.with_ours(launcher) != file.read() for file in client.files):
            return _in_state(client, "outdated", "Run: backlore integrations ai-cli setup")
        return _in_state(client, "installed", client.obstacle(*(file.read() for file in client.files)))
    except (BackloreError, OSError, ValueError) as error:
        return _in_state(client, "error", str(error))


def _in_state(client: Client, state: State, todo: str | None = None) -> Report:
    paths = [file.path for file in client.files]
    return Report(client.name, client.detected, state, paths, todo=[todo] if todo else [])
