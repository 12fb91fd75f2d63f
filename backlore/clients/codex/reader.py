"""Codex CLI: bare items (0.29), `{type, payload}` lines (0.118) and paginated rollouts (0.177)."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from backlore.clients import prose, tools
from backlore.clients.codex import BARE_ITEMS
from backlore.clients.draft import Draft, NotASessionError
from backlore.clients.lines import NULL, Tally, decode, records
from backlore.model.records import Event
from backlore.projects.repository import normalise_remote

_BOOKKEEPING = frozenset({"compacted", "world_state", "inter_agent_communication_metadata"})
_POLLING_TOOLS = frozenset({"wait", "write_stdin", "wait_agent"})
_WRAPPED_COMMAND = re.compile(r"""\bcmd"?: ?(?:("(?:[^"\\]++|\\.)*+")|`([^`]*+)`|'([^']*+)')""")
_PATCHED_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File: (.{1,1000}?)(?:\\n|\n|$)")
_APP_DIRECTIVE = re.compile(r"^::(?:git|archive|inbox|automation)[\w-]*\{.*\}$", re.MULTILINE)
_SUCCESS = re.compile(rb"(?:Exit code:|exited with code) 0\b")
_ENDED = re.compile(rb"Exit code|exited with code|exit_code|Script failed|verification failed")


class _Tokens(msgspec.Struct, gc=False, frozen=True):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0


class _TokenInfo(msgspec.Struct, gc=False):
    total_token_usage: _Tokens | None = None
    last_token_usage: _Tokens | None = None


class _Payload(msgspec.Struct, gc=False):
    type: str | None = None
    id: Any = None
    role: str | None = None
    content: Any = None
    message: Any = None
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    action: Any = None
    input: Any = None
    output: msgspec.Raw = NULL
    item: msgspec.Raw = NULL
    changes: dict[str, msgspec.Raw] | None = None
    turn_id: str | None = None
    num_turns: int = 0
    model: str | None = None
    cwd: str | None = None
    git: dict[str, Any] | None = None
    source: Any = None
    forked_from_id: str | None = None
    history_base: dict[str, Any] | None = None
    info: _TokenInfo | None = None
    usage: _Tokens | None = None
    response_id: str | None = None


class _Record(_Payload, gc=False):
    """The oldest files have no envelope, so a record may be its own payload."""

    timestamp: str | float | None = None
    ordinal: int | None = None
    record_type: str | None = None
    payload: _Payload | None = None
    metadata: msgspec.Raw = NULL


class _Item(msgspec.Struct, gc=False):
    type: str = ""
    id: str | None = None
    content: Any = None
    changes: dict[str, msgspec.Raw] | None = None


_RECORD = msgspec.json.Decoder(_Record)
_ITEM = msgspec.json.Decoder(_Item)


def read(lines: Iterator[bytes], tally: Tally, path: str) -> Draft:
    """The lines may run on into the files that a revert added to the thread."""
    reader = _Reader()
    for position, record in enumerate(records(lines, _RECORD, tally)):
        if not reader.take(record, position):
            tally.unknown(record.type)
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.draft = Draft("codex")
        self.model: str | None = None
        self.turn: str | None = None
        self.prompts_in_turn = 0
        self.ordinals: dict[int, int] = {}
        self.discarded: set[int] = set()
        # A prompt is in both streams, but only the event stream is free of the client's own text.
        self.item_prompts: list[int] = []
        self.event_prompts: list[int] = []
        self.has_item_replies = False
        self.event_replies: list[int] = []
        self.has_usage_records = False
        self.last_total: _Tokens | None = None
        self.patches: set[str | None] = set()
        self.questions: dict[str | None, Any] = {}

    def take(self, record: _Record, position: int) -> bool:
        draft, kind, payload = self.draft, record.type, record.payload or record
        draft.time, draft.node = record.timestamp or draft.time, position
        # An older fork rewrites the times of the lines that it copies, but keeps their turn ids.
        draft.stamp = f"{self.turn}{self.prompts_in_turn}" if self.turn else f"{record.timestamp or ''}"
        if record.ordinal is not None:
            self.ordinals[position] = record.ordinal
        if kind == "event_msg":
            self._event(payload, position)
        elif kind == "response_item" or kind in BARE_ITEMS:
            if record.metadata is NULL or b'"compaction_output"' not in bytes(record.metadata):
                self._item(payload, position)
        elif kind == "session_meta" or (kind is None and record.id):
            self._header(payload)
        elif kind == "turn_context":
            self.model = payload.model or self.model
            draft.cwd = draft.cwd or payload.cwd
            self._start_turn(payload.turn_id)
        elif kind == "token_usage_record" and payload.usage:
            self.has_usage_records = True
            self._usage(payload.response_id or draft.stamp, payload.model, payload.usage)
        else:
            return kind in _BOOKKEEPING or record.record_type is not None
        return True

    def finish(self) -> Draft:
        if self.event_prompts:
            self.discarded.update(self.item_prompts)
        if self.has_item_replies:
            self.discarded.update(self.event_replies)
        self.draft.discard(self.discarded)
        return self.draft

    def _header(self, header: _Payload) -> None:
        draft, base = self.draft, header.history_base or {}
        continues_thread = bool(base) and base.get("thread_id") == header.id
        if draft.native_id is None:
            if isinstance(header.source, dict) and "subagent" in header.source:
                raise NotASessionError("subagent")
            draft.native_id, draft.cwd = str(header.id or "") or None, header.cwd
            draft.is_fork, draft.lacks_start = bool(header.forked_from_id), continues_thread
            draft.branch = tools.text_of((header.git or {}).get("branch"))
            if remote := normalise_remote(tools.text_of((header.git or {}).get("repository_url"))):
                draft.remotes.add(remote)
        elif continues_thread and isinstance(end := base.get("end_ordinal_exclusive"), int):
            self.discarded.update(position for position, ordinal in self.ordinals.items() if ordinal >= end)
        elif header.id != draft.native_id:  # an older fork copies its parent's header too
            draft.is_fork = True

    def _start_turn(self, turn: str | None) -> None:
        if turn and turn != self.turn:
            self.turn, self.prompts_in_turn = turn, 0

    def _event(self, event: _Payload, position: int) -> None:
        if event.type == "token_count":
            info = event.info
            if info and info.last_token_usage and info.total_token_usage != self.last_total:
                self.last_total = info.total_token_usage
                if not self.has_usage_records:
                    self._usage(f"{self.turn or self.draft.native_id}{self.last_total}", None, info.last_token_usage)
        elif event.type == "user_message":
            self._event_prompt(event.message, position)
        elif event.type == "agent_message":
            self.event_replies.append(position)
            self._reply(event.message)
        elif event.type == "task_started":
            self._start_turn(event.turn_id)
        elif event.type == "patch_apply_end":
            self._changes(event.call_id, event.changes)
        elif event.type == "item_completed" and (item := decode(event.item, _ITEM)):
            if item.type == "UserMessage":
                self._event_prompt(item.content, position)
            elif item.type == "AgentMessage":
                self.event_replies.append(position)
                self._reply(item.content)
            elif item.type == "FileChange":
                self._changes(item.id, item.changes)
        elif event.type == "thread_rolled_back" and event.num_turns > 0:
            self._roll_back(event.num_turns, position)

    def _event_prompt(self, content: Any, position: int) -> None:
        self.event_prompts.append(position)
        self.prompts_in_turn += 1
        self.draft.prompt(tools.text_of(content))

    def _reply(self, content: Any) -> None:
        text = tools.text_of(content)
        self.draft.reply(_APP_DIRECTIVE.sub("", text) if "\n::" in text else text)

    def _roll_back(self, turns: int, position: int) -> None:
        standing = [each for each in self.event_prompts or self.item_prompts if each not in self.discarded]
        if standing:
            self.discarded.update(range(standing[-turns:][0], position))

    def _item(self, item: _Payload, position: int) -> None:
        draft = self.draft
        if item.type == "message" and item.role == "assistant":
            self.has_item_replies = True
            self._reply(item.content)
        elif item.type == "message" and item.role == "user":
            parts = [tools.text_of(part) for part in item.content] if isinstance(item.content, list) else [item.content]
            draft.cwd = draft.cwd or prose.between(tools.text_of(parts), "<cwd>", "</cwd>") or None
            if not self.event_prompts and draft.prompt("\n".join(prose.spoken(tools.text_of(part)) for part in parts)):
                self.item_prompts.append(position)
        elif item.type in ("function_call", "custom_tool_call", "local_shell_call"):
            self._call(item)
        elif item.type in ("function_call_output", "custom_tool_call_output") and (
            call := draft.answered_call(item.call_id)
        ):
            self._output(call, item)

    def _call(self, item: _Payload) -> None:
        draft, name, script = self.draft, item.name or "shell", tools.text_of(item.input)
        if name in _POLLING_TOOLS:
            return
        if name == "exec":
            found = _WRAPPED_COMMAND.findall(script)
            commands = [tools.text_of(tools.value_of(quoted)) if quoted else "".join(rest) for quoted, *rest in found]
            # The script has one output. It goes to the command whose commits it may show, else to the last.
            answered = max(reversed(commands), key=tools.speaks_of_repository, default=None)
            for command in commands:
                draft.call(item.call_id if command == answered else f"{item.call_id} more", "exec_command", command)
            return
        given = item.arguments or item.action
        arguments = tools.arguments_of(given if isinstance(given, str) else msgspec.Raw(msgspec.json.encode(given)))
        command = arguments.shell_command()
        if name == "apply_patch" or command.startswith("apply_patch"):
            self.patches.add(item.call_id)
            for change, file in _PATCHED_FILE.findall(script or command):
                self._patched(item.call_id, file.strip(), change == "Add")
            return
        if name == "request_user_input":
            self.questions[item.call_id] = arguments.questions
        draft.call(item.call_id, name, command, arguments.file())

    def _changes(self, call_id: str | None, changes: dict[str, msgspec.Raw] | None) -> None:
        """Patches made inside the JavaScript wrapper show only here."""
        for file, change in ({} if call_id in self.patches else changes or {}).items():
            self._patched(f"patch {call_id}", file, b'"add"' in bytes(change)[:20])

    def _patched(self, call_id: str | None, file: str, is_new: bool) -> None:
        self.draft.call(call_id, "apply_patch", file=file).action = "write" if is_new else "edit"

    def _output(self, call: Event, item: _Payload) -> None:
        if item.call_id in self.questions:
            reply = tools.value_of(tools.text_of(tools.value_of(item.output)))
            self.draft.prompt(_answers(self.questions.pop(item.call_id), reply))
            return
        if not tools.speaks_of_repository(call.text):
            # Most outputs are long and fine, and their two ends tell so without decoding them.
            view = memoryview(item.output)
            if _SUCCESS.search(view[:200]):
                call.exit_code = 0
                return
            if not (_ENDED.search(view[:300]) or _ENDED.search(view[-100:])):
                return
        output = tools.text_of(tools.value_of(item.output))
        exit_code = tools.exit_code_in(output[:200])
        if output.startswith("{") and isinstance(wrapped := tools.value_of(output), dict):
            output, exit_code = (
                tools.text_of(wrapped.get("output")),
                tools.exit_code_in(str(wrapped.get("metadata")).replace("'", '"')),
            )
        elif output.startswith(("Script failed", "apply_patch verification failed")):
            exit_code = 1
        self.draft.result(call, output.replace("\\n", "\n") if '"output":' in output[:400] else output, exit_code)

    def _usage(self, reply_id: str, model: str | None, tokens: _Tokens) -> None:
        cached, written = tokens.cached_input_tokens, tokens.cache_write_input_tokens
        fresh = max(tokens.input_tokens - cached - written, 0)
        self.draft.usage(reply_id, model or self.model, (fresh, tokens.output_tokens, cached, written))


def _answers(questions: Any, reply: Any) -> str:
    try:
        asked = {question["id"]: question["question"] for question in questions}
        return "\n".join(f"{asked[key]} → {', '.join(each['answers'])}" for key, each in reply["answers"].items())
    except (KeyError, TypeError, AttributeError):
        return ""
