"""The analyse step: files in, Arrow tables out. It is pure, so it runs in any process on any machine."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec
import polars as pl

from backlore.analysis.pipeline.derive import derive
from backlore.analysis.pipeline.version import Recipe
from backlore.clients.reading import NotASessionError, Tally, read_session
from backlore.errors import BackloreError
from backlore.ingest.plan import READER_VERSION, Unit
from backlore.model.ids import fingerprint
from backlore.model.records import Session
from backlore.policy.redaction import Redactor
from backlore.warehouse.connection import Row
from backlore.writer.batch import Batch
from backlore.writer.event_table import event_table
from backlore.writer.sessions import precedence

SESSION_COLUMNS = {"id": pl.String, "cwd": pl.String, "client_title": pl.String}


def analyse(units: Sequence[Unit], recipe: Recipe) -> Batch:
    redact = Redactor(recipe.redact)
    files: list[Row] = []
    best: dict[str, tuple[Row, Session]] = {}
    for unit in units:
        session, outcome = _read(unit, redact, recipe.erased)
        for source in unit:
            files.append({"path": source.path, "size": source.size, "modified_ns": source.modified_ns, **outcome})
            outcome = {**outcome, "bad_lines": 0}
        if session:
            row = _session_row(session, unit)
            if row["id"] not in best or precedence(row) < precedence(best[row["id"]][0]):
                best[row["id"]] = row, session
    rows = [row for row, _ in best.values()]
    events = events_frame([session for _, session in best.values()])
    derived = derive(pl.DataFrame(rows, SESSION_COLUMNS), events, recipe.analyser)
    return Batch(files, rows, events.to_arrow(), derived)


def events_frame(sessions: Sequence[Session]) -> pl.DataFrame:
    """The rows of the `events` table. A turn is an event's place in its session, from 1."""
    return pl.DataFrame(event_table({session.session_id: session.events for session in sessions}))


def _read(unit: Unit, redact: Redactor, erased: frozenset[int]) -> tuple[Session | None, Row]:
    tally, session, status = Tally(), None, "read"
    reason = next((source.fault for source in unit if source.fault), None)
    try:
        if reason:
            raise BackloreError(reason)
        session = read_session([source.path for source in unit], redact, tally)
    except NotASessionError as error:
        status, reason = "skipped", str(error)
    except (BackloreError, OSError) as error:
        status, reason = "failed", getattr(error, "strerror", None) or str(error)
    except Exception as error:
        # Only the kind: the message could quote the transcript.
        status, reason = "failed", f"cannot be read ({type(error).__name__})"
    if session and not erased.isdisjoint(event.key for event in session.events):
        session.events = [event for event in session.events if event.key not in erased]
        session.client_title = None
        if all(event.role == "usage" for event in session.events):
            session, status, reason = None, "skipped", "deleted"
    return session, {
        "status": status,
        "reason": reason,
        "session_id": session and session.session_id,
        "folder": session and session.folder,
        "bad_lines": tally.bad_lines if session else 0,
        "unknown_types": sorted(map(redact, tally.unknown_types)),
        "reader": READER_VERSION,
    }


def _session_row(session: Session, unit: Unit) -> Row:
    times = [event.at for event in session.events if event.at]
    row = msgspec.structs.asdict(session)
    del row["events"]
    return row | {
        "id": session.session_id,
        "kind": "session",
        "transcript_path": unit[-1].path,
        "created_at": _moment(min(times, default=unit[0].modified_ns // 1_000_000)),
        "ended_at": _moment(max(times)) if times else None,
        "digest": fingerprint(msgspec.msgpack.encode((session.events, session.cwd, session.client_title))),
    }


def _moment(milliseconds: int) -> datetime:
    return datetime(1970, 1, 1) + timedelta(milliseconds=milliseconds)
