"""Gives an id to each session whose file has none, so that it keeps the id as it grows and shares it with no other."""

from __future__ import annotations

from typing import TYPE_CHECKING

from backlore.model.ids import stable_id
from backlore.warehouse.connection import Connection, Row, among
from backlore.writer.batch import Batch, Derived

if TYPE_CHECKING:
    import pyarrow as pa


def named(db: Connection, batch: Batch) -> Batch:
    """The batch under lasting ids. A session is named for the shortest opening that no other one is named for."""
    unnamed = sorted((each for each in batch.sessions if each["openings"]), key=_longest_first)
    if not unnamed:
        return batch
    names = {each["id"]: [stable_id("s", str(key)) for key in each["openings"]] for each in unnamed}
    wanted = f"id IN {among([name for each in names.values() for name in each])}"
    buried = dict(db.execute(f"SELECT id, coalesce(event_keys, []) FROM tombstones WHERE {wanted}").fetchall())
    held = {
        name: (keys, path)
        for name, keys, path in db.execute(
            f"""SELECT id, list(key ORDER BY turn), any_value(transcript_path)
            FROM events JOIN session_details USING (id) WHERE {wanted} GROUP BY id"""
        ).fetchall()
    }
    lasting: dict[str, str] = {}
    longest: dict[str, Row] = {}
    for session in unnamed:
        keys, own = set(session["openings"]), names[session["id"]]
        name = (
            next((name for name in own if name in held and _is_same(session, keys, *held[name])), None)
            or next((name for name in own if name in buried and keys.issuperset(buried[name])), None)
            or next((name for name in own if name not in held and name not in buried), session["id"])
        )
        lasting[session["id"]] = name
        if name not in longest:
            longest[name], held[name] = session, (session["openings"], session["transcript_path"])
    for file in batch.files:
        file["session_id"] = lasting.get(file["session_id"], file["session_id"])
    sessions = [each for each in batch.sessions if not each["openings"]]
    sessions += [session | {"id": name, "native_id": name[1:]} for name, session in longest.items()]
    renames = {session["id"]: name for name, session in longest.items()}
    derived = Derived(*(_renamed(table, renames) for table in vars(batch.derived).values() if table is not None))
    return Batch(batch.files, sessions, _renamed(batch.events, renames), derived)


def _longest_first(session: Row) -> tuple[int, str]:
    return -len(session["openings"]), session["transcript_path"]


def _is_same(session: Row, keys: set[int], held_keys: list[int], held_path: str) -> bool:
    """Whether one goes on from the other, or the file was edited in place."""
    if held_keys[-1] in keys or session["openings"][-1] in held_keys:
        return True
    return held_path == session["transcript_path"] and 2 * len(keys.intersection(held_keys)) > len(held_keys)


def _renamed(table: pa.Table, renames: dict[str, str]) -> pa.Table:
    import pyarrow as pa

    ids = pa.array([renames.get(each, each) for each in table["id"].to_pylist()], pa.string())
    return table.set_column(table.column_names.index("id"), "id", ids)
