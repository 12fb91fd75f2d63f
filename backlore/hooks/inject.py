"""`inject-context-hook`"""

from __future__ import annotations

import json

from backlore.home import Home
from backlore.hooks.guard import read_payload
from backlore.search.scope import Filters
from backlore.search.service import Search

OPTIONS = {"--max-tokens": ("max_tokens", int, "")}


def run(home: Home, max_tokens: int | None = None) -> None:
    """Answer a client's session-start or prompt event, given as JSON on stdin."""
    payload = read_payload()
    search = Search(home, payload["cwd"])
    if found := search.recall(payload.get("prompt", ""), search.scopes(strict=True), Filters(), 5):
        text = "\n".join(m["summary"] + "".join(each["text"] for each in m["passages"][:2]) for m in found)
        context = f"<backlore-memory>\n{text}\n</backlore-memory>"
        print(
            json.dumps(
                {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], "additionalContext": context}}
            )
        )
