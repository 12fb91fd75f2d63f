"""`inject-context-hook`"""

from __future__ import annotations

import json
import os
import time
import zlib

from backlore.errors import BackloreError
from backlore.files import read_text
from backlore.home import Home
from backlore.logs import ACTIVITY, log
from backlore.model.scope import Filters
from backlore.policy.project_file import ProjectSettings
from backlore.search.budget import Budget
from backlore.search.service import Search
from backlore.serve.context import LIMITS, limits
from backlore.serve.hooks.guard import read_payload, within
from backlore.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

OPTIONS = {**LIMITS, "--briefing": ("briefing", bool, "Add the briefing to a session's first prompt.")}
# Claude Code cuts at 10,000 characters, and Codex at about as many bytes.
MAX_BYTES = 9500
_SESSION_START = "SessionStart"
_PROMPT_EVENTS = ("UserPromptSubmit", "BeforeAgent")
_TOLD_FOLDER = "told"
_TOLD_SECONDS = 30 * 86400


def run(home: Home, max_tokens: int | None = None, max_memories: int | None = None, briefing: bool = False) -> None:
    """Answer a client's session-start or prompt event, given as JSON on stdin. Always exits 0."""

    def respond() -> tuple[str, str]:
        payload = read_payload()
        event = payload.get("hook_event_name") or (_PROMPT_EVENTS[0] if "prompt" in payload else _SESSION_START)
        if event not in (_SESSION_START, *_PROMPT_EVENTS):
            raise BackloreError(f"nothing is injected on the event {event}")
        search = Search(home, payload.get("cwd") or os.getcwd(), may_repair=False)
        if not search.catalog.generation or _is_switched_off(search):
            return event, ""
        return event, _context(search, payload, event, briefing, *limits(search, max_tokens, max_memories))

    event, text = within(Settings(home).hook_deadline, respond)
    if text:
        print(json.dumps({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}))


def _context(search: Search, payload: dict[str, Any], event: str, briefing: bool, tokens: int, most: int) -> str:
    session = str(payload.get("session_id") or "")
    record = search.home.path(_TOLD_FOLDER, f"{zlib.crc32(session.encode(errors='replace')):08x}")
    # After a compaction the model no longer has what it was told.
    earlier = read_text(record) if session and payload.get("source") not in ("compact", "clear") else None
    quoted, briefed = (line.split() for line in (earlier or "").partition("\n")[::2])
    budget, scopes = Budget(tokens, MAX_BYTES), search.scopes(strict=True)
    prompt = "" if event == _SESSION_START else _spoken(str(payload.get("prompt") or ""))
    answer = search.offer(prompt, scopes, Filters(without=[session, *quoted]), budget, most, briefed)
    texts, given = [answer.text], [memory["id"] for memory in answer.memories]
    quoted += [*given, *answer.twins]
    if briefs := (event == _SESSION_START or briefing) and earlier is None:
        brief = search.inject("", scopes, Filters(without=[session, *quoted]), budget, most - len(given))
        briefed = [memory["id"] for memory in brief.memories]
        texts.append(brief.text)
        given += briefed
        briefed += brief.twins
    if session and (given or briefs):
        _remember(search.home, record, f"{' '.join(quoted)}\n{' '.join(briefed)}", tidy=earlier is None)
    if search.settings.debug:
        log(search.home, ACTIVITY, f"{event} in {search.project}: injected {', '.join(given) or 'nothing'}")
    return "\n".join(filter(None, texts))


def _spoken(prompt: str) -> str:
    if "<" not in prompt:
        return prompt.strip()
    from backlore.clients.prose import spoken

    return spoken(prompt)


def _is_switched_off(search: Search) -> bool:
    folder = search.folder
    excluded = folder in search.catalog.excluded or search.settings.excludes(folder, search.project)
    return excluded or not ProjectSettings(folder).enabled


def _remember(home: Home, record: str, ids: str, *, tidy: bool) -> None:
    """Note the memories that a session was quoted, then those it was briefed on.

    A store that cannot be written to still answers."""
    try:
        folder = home.subfolder(_TOLD_FOLDER)
        with open(record, "w") as file:
            file.write(ids)
        # Looking at every record takes time, so one new session in sixteen does it.
        for entry in os.scandir(folder) if tidy and record.endswith("0") else ():
            if entry.stat().st_mtime < time.time() - _TOLD_SECONDS:
                os.unlink(entry.path)
    except OSError:
        return
