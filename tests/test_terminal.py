"""What a person sees on a terminal of 80 columns."""

import os
import subprocess
from contextlib import suppress

import pytest

from tests.support import PROGRAM, VALUABLE, Machine

TITLE = "Deploys to the staging cluster need the VPN and a fresh token"


def screen(machine, *arguments, cwd=None):
    ours, theirs = os.openpty()
    environment = machine.env | {"TERM": "dumb", "COLUMNS": "80"}
    with subprocess.Popen(
        [PROGRAM, *arguments], env=environment, cwd=cwd or machine.work, stdout=theirs, stderr=theirs
    ):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how a terminal says that its program has ended
            while more := os.read(ours, 65536):
                shown += more
    os.close(ours)
    return [line.rstrip() for line in shown.decode().splitlines()]


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("terminal"))
    repository = machine.repository("payments-gateway")
    (repository / "auth.py").write_text("leeway = 30\n")
    machine.git(repository, "add", ".")
    machine.git(repository, "commit", "-m", "Allow a leeway")
    machine.transcript("skew", cwd=repository)
    machine.run("backfill")
    machine.run("store", TITLE, cwd=repository)
    return machine


def test_a_title_without_room_goes_below_its_row(filled):
    lines = screen(filled, "list", "--kind", "note")
    assert lines[2].split()[2:] == ["10.0", "note", "payments-gateway"]
    assert lines[3] == f"  {TITLE}"


def test_sql_keeps_names_and_times_and_prints_wide_rows_as_records(filled):
    narrow = screen(filled, "sql", "SELECT TIMESTAMP '2026-01-02 03:04:05.6' AS created_at, '鍵' AS k, true AS ok")
    assert narrow == ["created_at            k   ok", "2026-01-02T03:04:05Z  鍵  yes"]
    wide = [line.split() for line in screen(filled, "sql", "FROM sessions")]
    assert ["project", "payments-gateway"] in wide


def test_show_prints_dialogue_and_changes_as_text(filled):
    lines = screen(filled, "show", "skew", "--messages")
    assert lines[lines.index(VALUABLE[0]) - 1].startswith("--- user, turn ")
    [commit] = filled.query("SELECT hash FROM commits")
    assert ["files", "auth.py", "+1", "-0"] in [line.split() for line in screen(filled, "show", commit["hash"])]


def test_sizes_have_units_and_previews_say_so(filled):
    assert screen(filled, "status")[-1].endswith(("kB", "MB"))
    assert screen(filled, "forget", "--session", "skew", "--dry")[0].startswith("Dry run")


def test_a_newcomer_is_shown_the_way(machine):
    assert "backlore backfill" in screen(machine, "recall", "anything")[-1]
    assert "Did you mean 'recall'?" in machine.run("recalll", code=2).stderr
    assert "..." not in machine.run("--help").stdout.partition("Commands:")[2]
