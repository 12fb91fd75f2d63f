"""One reader per client, chosen by what a file holds."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import msgspec

from backlore.clients import claude, codex, gemini, pi, plain
from backlore.clients.draft import Draft, NotASessionError
from backlore.clients.lines import MAX_LINE_BYTES, Tally, decode, open_bytes, split_lines
from backlore.errors import BackloreError
from backlore.model.records import Session
from backlore.policy.redaction import Redactor

__all__ = ["NotASessionError", "Tally", "read_session"]

MAX_DOCUMENT_BYTES = 4 * MAX_LINE_BYTES
_PROBED_LINES = 200

Reader = Callable[[Iterator[bytes], Tally, str], Draft]
_OUTLINE = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[dict[str, msgspec.Raw]])
_TEXT = msgspec.json.Decoder(str)


def read_session(paths: Sequence[str], redact: Redactor, tally: Tally) -> Session:
    """Read one session from its file, or from its files in the order in which they were written."""
    lines = _lines(paths, tally)
    probed = []
    for line in islice(lines, _PROBED_LINES):
        probed.append(line)
        if reader := _reader_for(line):
            return reader(chain(probed, lines), tally, paths[0]).finish(redact, tally.records)
    if tally.bad_lines:
        raise NotASessionError(f"a line is over the limit of {MAX_LINE_BYTES >> 20} MiB")
    if not probed:
        raise NotASessionError("empty")
    if probed[0].strip() in (b"{", b"[") and (reader := _reader_for(document := _document(paths[0]))):
        return reader(iter([document]), tally, paths[0]).finish(redact, tally.records)
    raise NotASessionError("not a transcript")


def _lines(paths: Sequence[str], tally: Tally) -> Iterator[bytes]:
    # For a moment, or for good in a backup, a compressed file stands beside the plain one that it replaces.
    for path in (path for path in paths if f"{path}.zst" not in paths):
        with open_bytes(path) as file:
            yield from split_lines(file, tally)


def _document(path: str) -> bytes:
    with open_bytes(path) as file:
        document = b"".join(islice(iter(lambda: file.read(1 << 20), b""), (MAX_DOCUMENT_BYTES >> 20) + 1))
    if len(document) > MAX_DOCUMENT_BYTES:
        raise BackloreError(f"the JSON document is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB")
    return document


def _reader_for(line: bytes) -> Reader | None:
    outline: Any = decode(line, _OUTLINE)
    if isinstance(outline, list):
        return plain.read if outline and "role" in outline[0] else None
    if not outline:
        return None
    keys = outline.keys()
    kind = decode(outline["type"], _TEXT) if "type" in keys else None
    if kind in ("user", "assistant") and "message" in keys:
        return claude.read
    if kind in claude.BOOKKEEPING and keys & {"sessionId", "leafUuid", "messageId"}:
        return claude.read
    if (kind and "payload" in keys and keys & {"timestamp", "ordinal"}) or "record_type" in keys:
        return codex.read
    if keys >= {"id", "timestamp", "instructions"} or (kind in codex.BARE_ITEMS and keys & {"role", "call_id"}):
        return codex.read
    if (kind == "session" and "id" in keys) or (kind == "message" and "message" in keys):
        return pi.read
    if "sessionId" in keys and keys & {"projectHash", "startTime", "messages"}:
        return gemini.read
    if kind in ("user", "gemini") and keys >= {"id", "content"}:
        return gemini.read
    if {key.lower() for key in keys} >= {"role", "content"} or "messages" in keys:
        return plain.read
    return None
