import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from backlore.home import Home
from backlore.model.scope import Filters, Scope
from backlore.search.index import indexed_ids
from backlore.search.service import Search
from backlore.upkeep.compact import compact
from backlore.warehouse import schema
from backlore.warehouse.connection import reading, rows
from benchmarks import generate
from tests.support import VALUABLE, Machine, eventually

TABLES = ("sessions", "memories", "events", "entities", "features", "labels", "tags", "source_files")


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A store with a note and a label, and transcripts that are new or have grown since."""
    machine = Machine(tmp_path_factory.mktemp("template"))
    for name in ("kept", "doomed"):
        machine.transcript(name, [f"About {name}. {VALUABLE[0]}", *VALUABLE[1:]])
    machine.run("backfill")
    machine.run("store", "The gateway's clock is two seconds ahead.", "--tags", "mine")
    machine.query("INSERT INTO labels (session_id, keep) SELECT id, true FROM session_details WHERE native_id = 'kept'")
    grown = machine.transcript("kept", [f"About kept. {VALUABLE[0]}", *VALUABLE[1:], "And the clock?", "It is fine."])
    (machine.work / "payload.json").write_text(json.dumps({"transcript_path": str(grown)}))
    for name in ("one", "two"):
        machine.transcript(name, [f"The clock of {name} drifts.", *VALUABLE[1:]])
    return machine


def state(folder):
    home = Home(folder)
    with reading(home) as db:
        tables = {table: sorted(map(repr, rows(db, f"FROM {table}"))) for table in TABLES}
    indexed = indexed_ids(home)
    compact(home)
    return tables, indexed, Search(home, "/").recall("gateway clock", [Scope()], Filters(below_threshold=True), 20)


@pytest.mark.parametrize(
    ("command", "kills"),
    [(["backfill"], 18), (["capture-session-hook"], 12), (["delete", "doomed"], 12), (["migrate"], 8)],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_the_run_after_a_kill_ends_like_an_undisturbed_one(template, tmp_path, monkeypatch, command, kills):
    killer = [sys.executable, Path(__file__).with_name("killer.py"), template.store.folder, tmp_path, str(kills)]
    subprocess.run([*killer, *command], env=template.env, cwd=template.work, check=True, timeout=500)
    if command == ["migrate"]:
        monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "already applied, so never run"])
    expected = tables, indexed, found = state(tmp_path / "undisturbed")
    assert (len(tables["labels"]), len(tables["tags"])) == (1, 1)
    assert len(found) == len(indexed) == {"backfill": 5, "delete": 2}.get(command[0], 3)
    for number in range(kills):
        assert state(tmp_path / f"killed-{number}") == expected


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_stopped_backfill_leaves_no_child(machine, how, code):
    generate.transcripts(machine.home, 6000, 0)
    backfill = machine.start("backfill")
    eventually(lambda: len(machine.processes()) > 1)
    backfill.send_signal(how)
    _, errors = backfill.communicate(timeout=60)
    assert backfill.returncode == code
    assert "Traceback" not in errors
    eventually(lambda: not machine.processes(), 30)
    assert machine.query("SELECT count(*) < 6000 AS cut_short FROM sessions") == [{"cut_short": True}]


def test_ctrl_c_inside_a_query_is_no_traceback(machine):
    query = machine.start("sql", "SELECT sum(hash(range)) FROM range(1000000000000)")
    # The copy that it queries is opened, then removed, just before the query starts.
    eventually(lambda: "(deleted)" in subprocess.getoutput(f"ls -l /proc/{query.pid}/fd | grep snapshots"))
    time.sleep(0.3)
    query.send_signal(signal.SIGINT)
    assert (query.communicate(timeout=60)[1].strip(), query.returncode) == ("backlore: stopped", 130)


def test_a_worker_that_dies_ends_the_run_with_one_line(machine):
    generate.transcripts(machine.home, 6000, 0)
    backfill = machine.start("backfill")

    def workers():
        return [each for each in machine.processes() if b"spawn_main" in Path(f"/proc/{each}/cmdline").read_bytes()]

    os.kill(eventually(workers)[0], signal.SIGKILL)
    [line] = backfill.communicate(timeout=60)[1].splitlines()
    assert (backfill.returncode, "a worker process died" in line) == (1, True)
    eventually(lambda: not machine.processes(), 30)
