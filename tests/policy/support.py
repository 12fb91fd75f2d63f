"""Types commands without the cost of a process for each, since these tests need many."""

import json
import os
from contextlib import chdir
from unittest import mock

from click.testing import CliRunner

from backlore.cli.app import app
from backlore.errors import BackloreError


def typed(machine, *arguments, cwd=None, stdin=None, env=None):
    """The result of a command, in the machine's clean environment. A refusal is in its `exception`."""
    with mock.patch.dict(os.environ, machine.env | (env or {}), clear=True), chdir(cwd or machine.work):
        result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin)
    if result.exception and not isinstance(result.exception, BackloreError | SystemExit):
        raise AssertionError(result.output) from result.exception
    return result


def answer(machine, *arguments, **options):
    result = typed(machine, *arguments, **options)
    assert not result.exception, result.exception
    return json.loads(result.stdout)


def projects(machine):
    """The project of each stored session, by its name."""
    return {row["native_id"]: row["project_id"] for row in machine.query("FROM sessions")}


def sendable(machine):
    """The sessions, by name, and the commits, by subject, that may leave the machine."""
    found = machine.query("FROM candidates WHERE id IN (SELECT id FROM verdicts WHERE may_send)")
    return {row["native_id"] or row["title"] for row in found}
