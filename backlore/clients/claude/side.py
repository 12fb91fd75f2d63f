"""What the files beside a Claude Code transcript say about it."""

import os
import re
from collections.abc import Container
from contextlib import suppress
from glob import escape, glob
from itertools import islice

from backlore.clients.claude.records import RECORD, Message
from backlore.clients.lines import Tally, Transcript, decode
from backlore.clients.side_files import setting, until_changed

_COPIES_ITS_PARENT = re.compile(r"(.*)[/\\]subagents[/\\]agent-a(?:compact|side_question)-[^/\\]*")
_SUMMARY = b'{"type":"summary"'
_MAX_SUMMARIES = 200


def side_title(path: str, uuids: Container[str], generated: str | None) -> str | None:
    """The name that a person gave the session, else the generated title, else one that was filed elsewhere."""
    stem = path.removesuffix(".zst").removesuffix(".jsonl")
    if "://" in path:
        return generated
    if isinstance(name := setting(os.path.join(stem, "custom-title.json"), "customTitle"), str) and name:
        return name
    if generated:
        return generated
    folder, session = os.path.split(stem)
    titles = _filed_titles(folder)
    return titles.get(session) or next((title for leaf, title in titles.items() if leaf in uuids), None)


def parents_replies(path: str) -> set[str]:
    """The ids of the parent's replies, where this is a kind of subagent whose file starts with a copy of them."""
    if found := _COPIES_ITS_PARENT.fullmatch(path):
        with suppress(OSError), Transcript([f"{found[1]}.jsonl"], Tally()) as parent:
            messages = (record.message for record in parent.records(RECORD))
            return {message.id for message in messages if isinstance(message, Message) and message.id}
    return set()


@until_changed
def _filed_titles(folder: str) -> dict[str, str]:
    """Titles by session id, from the folder's index, and by record id, from the top of later sessions' files."""
    titles = {}
    entries = setting(os.path.join(folder, "sessions-index.json"), "entries")
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case {"sessionId": str(session), "customTitle": str(title)} | {
                "sessionId": str(session),
                "summary": str(title),
            }:
                titles[session] = title
    for path in sorted(filter(os.path.isfile, glob(os.path.join(escape(folder), "*-*-*-*-*.jsonl")))):
        with suppress(OSError), open(path, "rb") as file:
            for line in islice(iter(lambda: file.readline(4096), b""), _MAX_SUMMARIES):
                if not (line.startswith(_SUMMARY) and (record := decode(line, RECORD))):
                    break
                if record.leaf_uuid and isinstance(record.summary, str) and "API Error" not in record.summary:
                    titles[record.leaf_uuid] = record.summary
    return titles
