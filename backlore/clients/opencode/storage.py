"""Finds and loads OpenCode's sessions: rows of its database, trees of older files, and exports."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec.json import Decoder

from backlore.clients import database
from backlore.clients.database import json_bytes, stamp_of, text
from backlore.clients.lines import Tally, Transcript, decode, open_bytes
from backlore.clients.opencode.records import Message, MessageInfo, Part, Revert, SessionInfo, StoredSession, Time
from backlore.errors import BackloreError
from backlore.model.source import Source

if TYPE_CHECKING:
    from sqlite3 import Connection

T = TypeVar("T")
_TABLES = ("session", "message", "part", "session_message")
_BYTES_A_PART = 2000  # a guess, which only sizes the batches
_SESSION, _MESSAGE, _PART, _REVERT = Decoder(SessionInfo), Decoder(MessageInfo), Decoder(Part), Decoder(Revert)


class _ExportedMessage(msgspec.Struct):
    info: msgspec.Raw
    parts: list[msgspec.Raw]


class _Export(msgspec.Struct):
    info: SessionInfo
    messages: list[_ExportedMessage]


def sessions_among(sources: Sequence[Source]) -> list[Source]:
    """A source for each session. One that is in the database too is left to the database, which is newer."""
    found = database.split([each for each in sources if not each.path.endswith(".json")], _TABLES, _listed)
    in_database = {f"{database.session_in(source.path)}.json" for source in found}
    for source in sources:
        if _is_old_session(source.path) and os.path.basename(source.path) not in in_database:
            found.append(_with_its_files(source))
    return found


def load(transcript: Transcript) -> Iterator[StoredSession]:
    path, tally = transcript.path, transcript.tally
    if session := database.session_in(path):
        with database.opened(database.file_of(path), _TABLES) as db:
            loaded = _from_database(db, session, tally)
        yield from loaded
    elif _is_old_session(path):
        yield _from_files(path, tally)
    else:
        for export in transcript.records(Decoder(_Export)):
            rows = ((None, each.info, [(None, part) for part in each.parts]) for each in export.messages)
            yield StoredSession(export.info, _messages(rows, tally))


def _listed(db: Connection, path: str, wanted: Collection[str] | None) -> Iterator[Source]:
    """Rows change in place without moving their session's time, so their own times go into the stamp."""
    ids = tuple(wanted or ())
    is_wanted = "IS NOT NULL" if wanted is None else f"IN ({', '.join('?' * len(ids))})"
    sessions = f"SELECT id, title, directory, revert, time_updated FROM session WHERE id {is_wanted}"
    rows = db.execute(sessions, ids).fetchall()
    # The sum moves when any row does. It is of remainders, because whole times would soon be rounded in it.
    summary = "SELECT session_id, count(*), max(time_updated), total(time_updated % 1000003)"
    queries = [f"{summary} FROM {table} WHERE session_id {is_wanted} GROUP BY 1" for table in ("message", "part")]
    tables = [{row[0]: row[1:] for row in db.execute(query, ids)} for query in queries]
    for row in rows:
        session = text(row[0])
        (messages, _, _), (parts, _, _) = changes = [table.get(row[0], (0, None, 0)) for table in tables]
        times = [time for time in (row[-1], *(each[1] for each in changes)) if isinstance(time, int) and time < 9e12]
        size, modified = (messages + parts) * _BYTES_A_PART, max([0, *times]) * 10**6
        yield Source(f"{path}#{session}", size, modified, stamp=stamp_of(row, changes))


def _from_database(db: Connection, session: str, tally: Tally) -> list[StoredSession]:
    def parent_of(child: str) -> str | None:
        return text(db.execute("SELECT max(parent_id) FROM session WHERE id = ?", (child,)).fetchone()[0]) or None

    query = "SELECT directory, title, revert, time_created, time_updated FROM session WHERE id = ?"
    if (row := db.execute(query, (session,)).fetchone()) is None:
        return []
    directory, title, revert, *times = row
    time = Time(*(each if isinstance(each, int) else None for each in times))
    info = SessionInfo(session, _top(session, parent_of), text(directory), text(title), time)
    info.revert = decode(json_bytes(revert), _REVERT)
    messages = db.execute(
        "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", (session,)
    ).fetchall()
    parts = defaultdict(list)
    query = "SELECT message_id, id, data FROM part WHERE session_id = ? ORDER BY id"
    for message, part, data in db.execute(query, (session,)).fetchall():
        parts[message].append((text(part), json_bytes(data)))
    if not messages and _has_newer_messages(db, session):
        raise BackloreError("the session has a format that this version does not know: its table is session_message")
    rows = ((text(message), json_bytes(data), parts[message]) for message, data in messages)
    return [StoredSession(info, _messages(rows, tally))]


def _has_newer_messages(db: Connection, session: str) -> bool:
    return bool(
        db.execute("SELECT 1 FROM sqlite_master WHERE name = 'session_message'").fetchone()
        and db.execute("SELECT 1 FROM session_message WHERE session_id = ? AND type = 'user'", (session,)).fetchone()
    )


def _is_old_session(path: str) -> bool:
    project, name = os.path.split(path)
    return name.startswith("ses_") and os.path.basename(os.path.dirname(project)) == "session"


def _with_its_files(session: Source) -> Source:
    """A message's file is written again when its parts are done, so the parts' own files need no look."""
    if "://" in session.path:
        return session._replace(fault="OpenCode's older files can only be read from a local disk")
    changes = []
    for message in _files_of(session.path, "message", session.path):
        for path in (message, _folder_of(session.path, "part", message)):
            with suppress(OSError):
                status = os.stat(path)
                changes.append((status.st_size, status.st_mtime_ns))
    modified = max([session.modified_ns, *(time for _, time in changes)])
    return Source(session.path, len(changes) * _BYTES_A_PART, modified, stamp=stamp_of(session, changes))


def _from_files(path: str, tally: Tally) -> StoredSession:
    def parent_of(session: str) -> str | None:
        found = decode(_content(os.path.join(os.path.dirname(path), f"{os.path.basename(session)}.json")), _SESSION)
        return found.parent_id if found else None

    if (info := decode(_content(path), _SESSION)) is None:
        raise BackloreError("the session's file is torn, or has a format that this version does not know")
    info.parent_id = _top(info.id, parent_of)
    rows = (
        (None, _content(message), [(None, _content(part)) for part in _files_of(path, "part", message)])
        for message in _files_of(path, "message", path)
    )
    return StoredSession(info, sorted(_messages(rows, tally), key=lambda each: each.info.time.created or 0))


def _folder_of(session_file: str, kind: str, owner_file: str) -> str:
    """`storage/message/<session>` or `storage/part/<message>`."""
    storage = os.path.dirname(os.path.dirname(os.path.dirname(session_file)))
    return os.path.join(storage, kind, os.path.basename(owner_file).removesuffix(".json"))


def _files_of(session_file: str, kind: str, owner_file: str) -> list[str]:
    folder = _folder_of(session_file, kind, owner_file)
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".json")]
    except OSError:
        return []


def _content(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    with open_bytes(path) as file:
        return file.read()


def _top(session: str, parent_of: Callable[[str], str | None]) -> str | None:
    """The session that started this subagent, through any other subagents. None when it is no subagent."""
    chain = [session]
    while (parent := parent_of(chain[-1])) and parent not in chain:
        chain.append(parent)
    return chain[-1] if len(chain) > 1 else None


# A record's id, where the JSON lacks it, and its JSON.
_Row = tuple[str | None, bytes | msgspec.Raw]


def _messages(rows: Iterable[tuple[str | None, bytes | msgspec.Raw, Sequence[_Row]]], tally: Tally) -> list[Message]:
    """A record that is torn costs only itself."""

    def decoded(record_id: str | None, data: bytes | msgspec.Raw, decoder: Decoder[T]) -> T | None:
        tally.line += 1
        if (record := decode(data, decoder)) is None:
            tally.drop(f"the record {record_id} is not readable" if record_id else "a record is not readable")
            return None
        tally.records += 1
        if record_id:
            record.id = record_id  # type: ignore[attr-defined]
        return record

    return [
        Message(info, [part for row in parts if (part := decoded(*row, _PART))])
        for message_id, data, parts in rows
        if (info := decoded(message_id, data, _MESSAGE))
    ]
