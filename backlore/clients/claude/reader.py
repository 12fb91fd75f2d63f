"""Claude Code: one JSON record a line, linked into a tree."""

from collections.abc import Iterator
from typing import Any

import msgspec

from backlore.clients import prose, tools
from backlore.clients.claude import BOOKKEEPING
from backlore.clients.draft import Draft, NotASessionError, abandoned
from backlore.clients.lines import NULL, Tally, records
from backlore.model.records import Event
from backlore.projects.repository import normalise_remote

_REJECTED = "The user doesn't want to proceed"
_REJECTION_REASON = "the user said:"
_NO_REASON = "The user wants to clarify these questions"
_AFTER_REASON = "\n\nNote: The user's next message may contain"


class _Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str | None = None
    name: str = ""
    input: msgspec.Raw = NULL
    tool_use_id: str | None = None
    content: msgspec.Raw = NULL
    is_error: bool | None = None


class _Usage(msgspec.Struct, gc=False):
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cache_read_input_tokens: int | None = 0
    cache_creation_input_tokens: int | None = 0


class _Message(msgspec.Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[_Block | str] | None = None
    usage: _Usage | None = None


class _Origin(msgspec.Struct, gc=False):
    kind: str = "human"


class _Attachment(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    prompt: Any = None
    command_mode: str | None = None
    origin: _Origin | None = None


class _Record(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    origin: _Origin | str | None = None
    message: _Message | str | None = None
    tool_use_result: msgspec.Raw = NULL
    attachment: _Attachment | None = None
    operation: str | None = None
    content: msgspec.Raw = NULL
    ai_title: str | None = None
    pr_url: str | None = None


_RECORD = msgspec.json.Decoder(_Record)


def read(lines: Iterator[bytes], tally: Tally, path: str) -> Draft:
    reader = _Reader()
    for record in records(lines, _RECORD, tally):
        if record.type in ("user", "assistant") or record.type in BOOKKEEPING:
            reader.take(record)
        else:
            tally.unknown(record.type)
            reader.link(record)
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.draft = Draft("claude-code")
        self.parents: dict[str, str | None] = {}
        self.prompts: set[str] = set()
        self.queued: dict[str, list[object]] = {}
        self.withdrawn: set[object] = set()
        self.saw_subagent = False

    def link(self, record: _Record) -> None:
        if record.uuid:
            self.parents[record.uuid] = record.parent_uuid or record.logical_parent_uuid

    def take(self, record: _Record) -> None:
        if record.is_sidechain:
            self.saw_subagent = True
            return
        draft, kind = self.draft, record.type
        self.link(record)
        if kind == "progress":
            return
        draft.node = record.uuid
        draft.time = record.timestamp or draft.time
        draft.stamp = f"{record.uuid}{record.timestamp}{record.cwd}" if record.timestamp else ""
        if kind in ("user", "assistant"):
            # An older resume copies records under their first session's id, so the last id is the file's own.
            draft.native_id = record.session_id or draft.native_id
            draft.cwd = draft.cwd or record.cwd
            draft.branch = record.git_branch or draft.branch
            message = record.message if isinstance(record.message, _Message) else _Message(content=record.message)
            content = [message.content] if isinstance(message.content, str) else message.content or []
            blocks = [_Block("text", block) if isinstance(block, str) else block for block in content]
            if kind == "user":
                self._user(record, blocks)
            elif message.model != "<synthetic>":
                self._assistant(message, blocks)
        elif kind == "queue-operation":
            self._queue(record.operation, tools.text_of(tools.value_of(record.content)))
        elif (attachment := record.attachment) and attachment.type == "queued_command":
            if attachment.command_mode in (None, "prompt") and _is_human(attachment.origin):
                self._prompt(tools.text_of(attachment.prompt))
        elif record.ai_title:
            draft.title = record.ai_title
        elif record.pr_url and (remote := normalise_remote(record.pr_url.rpartition("/pull/")[0])):
            draft.remotes.add(remote)

    def finish(self) -> Draft:
        if self.saw_subagent and not self.draft.has_conversation:
            raise NotASessionError("subagent")
        self.draft.discard(abandoned(self.parents, self.prompts) | self.withdrawn)
        return self.draft

    def _user(self, record: _Record, blocks: list[_Block]) -> None:
        for block in blocks:
            if block.type == "tool_result" and (call := self.draft.answered_call(block.tool_use_id)):
                self._result(call, block, record)
        texts = [block.text for block in blocks if block.type == "text"]
        if not texts:
            return
        if record.is_meta or record.is_compact_summary or not _is_human(record.origin):
            self._unqueue(prose.spoken("\n".join(texts)))
        elif self._prompt("\n".join(filter(None, map(prose.spoken, texts)))) and record.uuid:
            self.prompts.add(record.uuid)

    def _prompt(self, text: str) -> Event | None:
        self._unqueue(prose.spoken(text))
        return self.draft.prompt(text)

    def _queue(self, operation: str | None, text: str) -> None:
        """A message typed while the model works may be recorded nowhere else. It stands until it shows up again."""
        text = prose.spoken(text)
        if operation == "enqueue" and text and not text.startswith(('{"', "/", "!")):
            self.draft.node = object()
            self.queued.setdefault(text, []).append(self.draft.node)
            self.draft.prompt(text)
        elif operation == "popAll":
            self._unqueue(text)

    def _unqueue(self, text: str) -> None:
        if self.queued:
            # Several queued messages may be sent as one prompt.
            for sent in [text] if self.queued.get(text) else text.split("\n"):
                if waiting := self.queued.get(sent):
                    self.withdrawn.add(waiting.pop())

    def _result(self, call: Event, block: _Block, record: _Record) -> None:
        asked = (call.tool or "").endswith("AskUserQuestion")
        if not (block.is_error or asked or tools.speaks_of_repository(call.text)):
            call.exit_code = 0
            return
        output = tools.text_of(tools.value_of(block.content))
        if output.startswith(_REJECTED):
            reason = output.partition(_REJECTION_REASON)[2].partition(_AFTER_REASON)[0].strip()
            if not reason.startswith(_NO_REASON):
                self.draft.prompt(reason)
        elif asked and not block.is_error:
            self.draft.prompt(_answers(tools.value_of(record.tool_use_result), output))
        elif not output.startswith("[Request interrupted"):
            self.draft.result(call, output, (tools.exit_code_in(output[:20]) or 1) if block.is_error else 0)

    def _assistant(self, message: _Message, blocks: list[_Block]) -> None:
        draft = self.draft
        for block in blocks:
            if block.type == "text":
                draft.reply(block.text)
            elif block.type == "tool_use":
                arguments = tools.arguments_of(block.input)
                if block.name == "ExitPlanMode":
                    draft.message("plan", tools.text_of(arguments.plan).strip())
                draft.call(block.id, block.name, arguments.shell_command(), arguments.file())
        if usage := message.usage:
            fresh, output, read, written = msgspec.structs.astuple(usage)
            reply_id = message.id or draft.stamp or str(len(draft.entries))
            draft.usage(reply_id, message.model, (fresh or 0, output or 0, read or 0, written or 0))


def _is_human(origin: _Origin | str | None) -> bool:
    return not isinstance(origin, _Origin) or origin.kind == "human"


def _answers(result: Any, output: str) -> str:
    """Each answer after its question, which is what gives it a meaning."""
    if isinstance(result, dict) and isinstance(answers := result.get("answers"), dict):
        return "\n".join(f"{question} → {answer}" for question, answer in answers.items())
    return output.partition(":")[2].partition(". You can now continue")[0].strip()
