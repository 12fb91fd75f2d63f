"""A store and an export that release 0.1.0 made."""

import json
from pathlib import Path

import pytest

from tests.keeping.old_store import CUT_SHORT, QUERIES, unpacked, write_transcripts
from tests.keeping.support import said
from tests.library.support import LATER, QuickMachine, about, found_by, tables_with

SHOWN = json.loads(unpacked("shown.json"))


def by_opening(machine):
    machine.store.create()
    Path(machine.store.warehouse).write_bytes(unpacked("warehouse.duckdb"))


def by_importing(machine):
    (path := machine.work / "export.jsonl").write_bytes(unpacked("export.jsonl"))
    machine.run("import", path)


def shown(machine):
    return {name: machine.query(query) for name, query in QUERIES.items()}


@pytest.mark.parametrize("upgrade", [by_opening, by_importing])
def test_everything_is_there_and_the_next_backfill_recovers_what_was_dropped(tmp_path, upgrade):
    machine = QuickMachine(tmp_path)
    upgrade(machine)
    assert all(SHOWN.values())
    assert shown(machine) == SHOWN
    machine.run("backfill")  # with the transcripts gone
    assert shown(machine) == SHOWN
    assert len(found_by(machine, "albatross") | found_by(machine, "finch")) >= 2
    assert CUT_SHORT not in said(machine) and about("heron")[0] not in said(machine)

    write_transcripts(machine.work / "transcripts")
    machine.run("backfill", "transcripts")
    now = shown(machine)
    assert all(now[name] == SHOWN[name] for name in ("notes", "tags", "labels", "deletions"))
    before, after = ({row["session_id"]: row["space"] for row in each["sessions"]} for each in (SHOWN, now))
    assert before.items() < after.items() and len(after) == len(before) + 1  # the log's second session
    expected = [text for word in ("finch", "stork", "swift", "heron", "robin", "raven", "wren") for text in about(word)]
    expected += [*LATER, CUT_SHORT, "Looking."]
    assert sorted(said(machine)) == sorted(expected)
    assert [tables_with(machine, word) for word in ("vulture", "condor", "buzzard")] == [[], [], []]
    assert machine.json("backfill", "transcripts")["sessions"] == 0
