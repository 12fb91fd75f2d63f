"""OpenCode's records, which are the same JSON in the database, the older files and an export."""

from typing import Any

import msgspec
from msgspec import Struct, field

from backlore.clients.lines import NULL


class Time(Struct, gc=False):
    created: float | None = None
    updated: float | None = None
    completed: float | None = None
    start: float | None = None
    end: float | None = None


class Revert(Struct, gc=False):
    message_id: str | None = field(default=None, name="messageID")
    part_id: str | None = field(default=None, name="partID")


class SessionInfo(Struct, gc=False):
    id: str
    parent_id: str | None = field(default=None, name="parentID")
    directory: str | None = None
    title: str | None = None
    time: Time = field(default_factory=Time)
    revert: Revert | None = None


class Cache(Struct, gc=False):
    read: int | None = None
    write: int | None = None


class Tokens(Struct, gc=False):
    total: int | None = None
    input: int | None = None
    output: int | None = None
    reasoning: int | None = None
    cache: Cache = field(default_factory=Cache)


class Place(Struct, gc=False):
    cwd: str | None = None


class Failure(Struct, gc=False):
    name: str | None = None


class MessageInfo(Struct, gc=False):
    role: str
    id: str = ""
    time: Time = field(default_factory=Time)
    model: str | None = field(default=None, name="modelID")
    tokens: Tokens | None = None
    cost: float | None = None
    path: Place | None = None
    error: Failure | None = None
    summary: msgspec.Raw = NULL  # `true` on a compaction's reply; on a prompt, the diffs of its turn


class Metadata(Struct, gc=False):
    exit: Any = None
    answers: Any = None


class State(Struct, gc=False):
    status: str = ""
    input: msgspec.Raw = NULL
    output: msgspec.Raw = NULL
    error: Any = None
    metadata: Metadata | None = None


class Part(Struct, gc=False):
    type: str
    id: str = ""
    text: str = ""
    synthetic: bool | None = None
    ignored: bool | None = None
    time: Time | None = None
    tool: str = ""
    call_id: str | None = field(default=None, name="callID")
    state: State | None = None


class Message(Struct):
    info: MessageInfo
    parts: list[Part]


class StoredSession(Struct):
    """For a subagent, `info.parent_id` is the person's session at the top, however deep the subagent is."""

    info: SessionInfo
    messages: list[Message]
