"""Plain chat logs: `{"role", "content"}` a line, with an optional `timestamp`, `cwd` and `session_id`."""

from collections.abc import Iterator
from typing import Any

import msgspec

from backlore.clients import tools
from backlore.clients.draft import Draft
from backlore.clients.lines import Tally, records

_LINE = msgspec.json.Decoder(dict[str, Any] | list[Any])


def read(lines: Iterator[bytes], tally: Tally, path: str) -> Draft:
    draft = Draft("plain")
    for line in records(lines, _LINE, tally):
        messages = line if isinstance(line, list) else line.get("messages") or [line]
        for message in messages if isinstance(messages, list) else [line]:
            tally.records += 1
            _take(
                draft,
                {key.lower(): value for key, value in message.items()} if isinstance(message, dict) else {},
                tally,
            )
    return draft


def _take(draft: Draft, message: dict[str, Any], tally: Tally) -> None:
    role, text = tools.text_of(message.get("role")).strip().lower(), tools.text_of(message.get("content"))
    draft.time = message.get("timestamp") or draft.time
    draft.cwd = draft.cwd or tools.text_of(message.get("cwd")) or None
    draft.native_id = draft.native_id or tools.text_of(message.get("session_id")) or None
    if role in ("user", "human"):
        draft.prompt(text)
    elif role in ("assistant", "model", "ai"):
        draft.reply(text)
    elif role not in ("system", "developer", "tool", "function"):
        tally.unknown(role or "no role")
