"""Pi: a header, then entries linked into a tree (a plain list in version 1)."""

from collections.abc import Iterator

import msgspec

from backlore.clients import tools
from backlore.clients.draft import Draft, abandoned
from backlore.clients.lines import NULL, Tally, records

_BOOKKEEPING = frozenset({
    "custom_message", "compaction", "branch_summary", "context_edit", "model_change", "thinking_level_change",
    "session_info", "usage", "custom", "label",
})  # fmt: skip


class _Usage(msgspec.Struct, gc=False, rename="camel"):
    input: int | None = 0
    output: int | None = 0
    cache_read: int | None = 0
    cache_write: int | None = 0


class _Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str | None = None
    name: str = ""
    arguments: msgspec.Raw = NULL


class _Message(msgspec.Struct, gc=False, rename="camel"):
    role: str = ""
    content: str | list[_Block] | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None
    tool_call_id: str | None = None
    is_error: bool | None = None
    command: str = ""
    output: str = ""
    exit_code: int | None = None


class _Entry(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    id: str | None = None
    parent_id: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    parent_session: str | None = None
    branched_from: str | None = None
    name: str | None = None
    message: _Message | None = None
    usage: _Usage | None = None


_ENTRY = msgspec.json.Decoder(_Entry)


def read(lines: Iterator[bytes], tally: Tally, path: str) -> Draft:
    draft = Draft("pi")
    parents: dict[str, str | None] = {}
    model = None
    for entry in records(lines, _ENTRY, tally):
        # The id is left out of the stamp: migrating a version 1 file adds ids to old entries.
        draft.time, draft.stamp, draft.node = entry.timestamp or draft.time, str(entry.timestamp or ""), entry.id
        if entry.type == "session":
            draft.native_id, draft.cwd = draft.native_id or entry.id, draft.cwd or entry.cwd
            draft.is_fork = bool(entry.parent_session or entry.branched_from)
            continue
        if entry.id:
            parents[entry.id] = entry.parent_id
        if message := entry.message:
            model = message.model or model
            _take(draft, message)
        elif entry.type == "session_info":
            draft.title = entry.name
        elif entry.type not in _BOOKKEEPING:
            tally.unknown(entry.type)
        usage = message.usage if message else entry.usage
        if usage and any(
            counts := (usage.input or 0, usage.output or 0, usage.cache_read or 0, usage.cache_write or 0)
        ):
            draft.usage(f"{entry.id}{entry.timestamp}", model, counts)
    draft.discard(abandoned(parents, set(parents)))
    return draft


def _take(draft: Draft, message: _Message) -> None:
    blocks = [_Block("text", message.content)] if isinstance(message.content, str) else message.content or []
    text = "\n".join(block.text for block in blocks if block.type == "text")
    if message.role == "user":
        draft.prompt(text)
    elif message.role == "assistant" and message.stop_reason != "error":
        draft.reply(text)
        for block in blocks:
            if block.type == "toolCall":
                arguments = tools.arguments_of(block.arguments)
                draft.call(block.id, block.name, arguments.shell_command(), arguments.file())
    elif message.role == "toolResult" and (call := draft.answered_call(message.tool_call_id)):
        draft.result(call, text, (tools.exit_code_in(text[-60:]) or 1) if message.is_error else 0)
    elif message.role == "bashExecution":
        exit_code = None if message.exit_code is None else max(-9999, min(message.exit_code, 9999))
        draft.result(draft.call(None, "bash", message.command), message.output, exit_code)
