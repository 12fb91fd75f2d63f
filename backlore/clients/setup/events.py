"""Translates each client's hook JSON into Claude Code's shape, and the answer back.

It runs before every prompt, so it imports next to nothing.
"""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Payload = dict[str, Any]

FAILED_COMMAND = "PostToolUseFailure"
_AFTER_A_TOOL = (FAILED_COMMAND, "PostToolUse", "AfterTool")
_CAMEL_CASE = {"sessionId": "session_id", "transcriptPath": "transcript_path"}


def normalised(payload: Payload, event: str | None = None) -> Payload:
    """The payload under Claude Code's field names. `event` names the event for a client whose JSON does not."""
    renamed = {name: payload[camel] for camel, name in _CAMEL_CASE.items() if camel in payload}
    return renamed | ({"hook_event_name": event} if event else {}) | payload


def understood(payload: Payload, event: str | None = None) -> Payload | None:
    """The event that asks for context, in Claude Code's shape. None when the right answer is silence.

    Whichever way a client reports a failed command, it becomes `PostToolUseFailure` with `error`.
    """
    payload = normalised(payload, event)
    name = payload.get("hook_event_name")
    if name in _AFTER_A_TOOL:
        return _failed_command(payload)
    is_for_a_subagent = "agentId" in payload
    # Qwen Code sends the prompt event again after each round of tools, with an empty prompt.
    is_repeat = name == "UserPromptSubmit" and payload.get("prompt") == "" and "timestamp" in payload
    return None if is_for_a_subagent or is_repeat else payload


def reply(payload: Payload, text: str) -> str:
    """The JSON that gives the text to the model. The payload is the one that `understood` returned."""
    if "sessionId" in payload and "timestamp" in payload:  # Copilot CLI
        return json.dumps({"additionalContext": text})
    event = payload.get("client_event") or payload.get("hook_event_name")
    event = event or ("UserPromptSubmit" if "prompt" in payload else "SessionStart")
    return json.dumps({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})


def _failed_command(payload: Payload) -> Payload | None:
    error = payload.get("error")
    if not isinstance(error, str) or payload.get("is_interrupt"):
        return None
    return payload | {"hook_event_name": FAILED_COMMAND, "client_event": payload["hook_event_name"]}
