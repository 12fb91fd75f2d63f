"""A session in the making. Readers add what they meet; `finish` redacts it and fixes its identity."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any
from zlib import crc32

from backlore.clients import prose, tools
from backlore.model.ids import fingerprint, stable_id
from backlore.model.records import RECORD_BITS, Event, Role, Session
from backlore.policy.redaction import Redactor
from backlore.projects.resolve import HASHED

MAX_MESSAGE_CHARACTERS = 100_000
MAX_COMMAND_CHARACTERS = 240
_MAX_FIELD_CHARACTERS = 1000
_MAX_TOKENS = 2**31 - 1
_MAX_COST_USD = 1e6

# Input without the cached part, output with reasoning, cache reads, cache writes. None is unknown.
Tokens = tuple[int | None, int | None, int | None, int | None]


class NotASessionError(Exception):
    """The file is readable but is no session of its own. The message is the reason."""


class Draft:
    def __init__(self, client: str) -> None:
        self.client = client
        self.native_id: str | None = None
        self.cwd: str | None = None
        self.cwd_hash: str | None = None
        self.branch: str | None = None
        self.title: str | None = None
        self.remotes: set[str] = set()
        self.is_fork = False
        self.lacks_start = False
        self.is_subagent = False  # then `native_id` is the parent's, and only usage is kept
        self.has_conversation = False
        self.worked_in: set[str] = set()  # folders besides the cwd
        # The record being read: its time, a mark that a fork's copy of it shares, and its place in the tree.
        self.time: Any = None
        self.stamp = ""
        self.node: Any = None
        self.entries: list[tuple[Event, Any, str, Any]] = []
        self._discarded: set[Any] = set()
        self._calls: dict[str | None, Event] = {}
        self._usage: dict[str, Event] = {}

    @property
    def is_empty(self) -> bool:
        if self.is_subagent:
            return not (self.native_id and self._usage)
        return not self.entries and not self.has_conversation

    def prompt(self, text: str) -> Event | None:
        self.has_conversation = True
        text = prose.spoken(text)
        if (plan := prose.handed_over_plan(text)) is not None:
            return self.message("plan", plan)
        return self.message("user", text)

    def reply(self, text: str) -> Event | None:
        self.has_conversation = True
        if "<proposed_plan>" in text:
            before, _, rest = text.partition("<proposed_plan>")
            plan, _, after = rest.partition("</proposed_plan>")
            self.message("plan", plan.strip())
            text = before + after
        return self.message("assistant", prose.unwrapped(text))

    def message(self, role: Role, text: str) -> Event | None:
        return self._add(Event(role, text), self.stamp) if text else None

    def call(self, call_id: str | None, tool: str, command: str = "", file: str | None = None) -> Event:
        action = tools.action_of(tool)
        event = Event("tool", command if action == "command" else "", tool=tool, action=action, file=file)
        self._calls[call_id] = event
        return self._add(event, self.stamp and f"{self.stamp}{call_id}{file}")

    def answered_call(self, call_id: str | None) -> Event | None:
        return self._calls.pop(call_id, None)

    def result(self, call: Event, output: str, exit_code: int | None) -> None:
        call.exit_code = exit_code
        if exit_code:
            call.error = tools.telling_line(output)
        if tools.speaks_of_repository(call.text):
            call.commits = tools.commits_in(output)
            self.remotes.update(tools.remotes_in(call.text, output, self.cwd))

    def decline(self, call: Event) -> None:
        call.stopped = "declined"

    def interrupt(self) -> None:
        """The person broke off the turn after the latest event."""
        if event := next((entry[0] for entry in reversed(self.entries) if entry[0].role != "usage"), None):
            event.stopped = event.stopped or "interrupted"

    def usage(
        self,
        reply_id: str,
        model: str | None,
        tokens: Tokens,
        *,
        cache_write_1h: int | None = None,
        cost_usd: float | None = None,
        subagent: bool = False,
    ) -> None:
        """The last report for a reply stands."""
        if (event := self._usage.get(reply_id)) is None:
            event = self._usage[reply_id] = self._add(Event("usage", model=model), self.stamp and self.stamp + reply_id)
        counts = [count if count is None or 0 <= count <= _MAX_TOKENS else None for count in (*tokens, cache_write_1h)]
        event.input_tokens, event.output_tokens, event.cache_read_tokens, event.cache_write_tokens = counts[:4]
        event.cache_write_1h_tokens = counts[4]
        event.cost_usd = cost_usd if cost_usd and 0 < cost_usd < _MAX_COST_USD else None
        event.subagent = subagent or self.is_subagent or None

    def discard(self, nodes: Iterable[Any]) -> None:
        """Take back the events of these records. Their tokens were spent all the same, so they stay."""
        self._discarded.update(nodes)

    def finish(self, redact: Redactor, record_count: int) -> Session:
        def field(text: str | None, limit: int = _MAX_FIELD_CHARACTERS) -> str | None:
            return redact(text)[:limit] if text else None

        native_id = field(self.native_id)
        last_key = fingerprint(f"{self.client}{self.cwd}".encode(errors="replace"))
        events, seen, names = [], set(), dict[str | None, str | None]()
        previous_time = at = None
        rewound, position = set(), 0
        for event, time, stamp, node in self.entries:
            if self.is_subagent and event.role != "usage":
                continue
            # The key is taken before redaction, so that new patterns do not part a session from its copies.
            record = f"{(stamp or (native_id, position)) if native_id else (last_key, time)}".encode(errors="replace")
            content = fingerprint(record + f"\0{event.role}\0{event.text}".encode(errors="replace"))
            event.key = content & ~RECORD_BITS | crc32(record) & RECORD_BITS
            if node in self._discarded and event.role != "usage":
                rewound.add(event.key)
                continue
            last_key, position = event.key, position + 1
            # Clients repeat a plan whole: when it is proposed again, and when it is handed over.
            if (mark := event.text if event.role == "plan" else event.key) in seen:
                continue
            seen.add(mark)
            if time is not previous_time:
                previous_time, at = time, milliseconds(time)
            event.at = at
            if event.text:
                limit = MAX_COMMAND_CHARACTERS if event.role == "tool" else MAX_MESSAGE_CHARACTERS
                event.text = redact(event.text)[:limit]
            for name in (event.tool, event.file, event.model):
                if name not in names:
                    names[name] = field(name)
            event.tool, event.file, event.model = names[event.tool], names[event.file], names[event.model]
            event.error = field(event.error, MAX_COMMAND_CHARACTERS)
            events.append(event)
        openings = [] if native_id else [event.key for event in events]
        native_id = native_id or str(last_key)
        last_time = max((event.at or 0 for event in events), default=0)
        cwd = field(self.cwd and (self.cwd.rstrip("/") or "/"))
        return Session(
            session_id=stable_id("s", self.client, native_id),
            client=self.client,
            native_id=native_id,
            cwd=cwd,
            folder=cwd or field(self.cwd_hash and HASHED + self.cwd_hash),
            branch=field(self.branch),
            client_title=field(self.title),
            remotes=sorted(filter(None, map(field, self.remotes))),
            is_fork=self.is_fork,
            extent=[int(not self.lacks_start), max(last_time, milliseconds(self.time) or 0), record_count],
            events=events,
            openings=openings,
            rewound=sorted(rewound.difference(event.key for event in events)),
            folders=list(dict.fromkeys(filter(None, [cwd, *map(field, sorted(self.worked_in))]))),
            is_subagent=self.is_subagent,
        )

    def _add(self, event: Event, stamp: str) -> Event:
        self.entries.append((event, self.time, stamp, self.node))
        return event


def milliseconds(time: Any) -> int | None:
    """An ISO time or an epoch number as epoch milliseconds; None for anything else."""
    if isinstance(time, str):
        try:
            moment = datetime.fromisoformat(time)
            time = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except (ValueError, OverflowError):
            return None
    if isinstance(time, int | float) and 0 < time < 1e13:
        return round(time * 1000 if time < 1e10 else time)
    return None


def abandoned(parents: dict[str, str | None], branch_starts: set[str]) -> set[str]:
    """The records on branches that the conversation left, given each record's parent in file order.

    Only a prompt starts such a branch: parallel tool calls also fork the tree, and a lost line cuts it.
    """
    live: set[str] = set()
    node = next(reversed(parents), None)
    while node in parents and node not in live:
        live.add(node)
        node = parents[node]
    attached, dead = set(live), set()
    for node, parent in parents.items():
        if node not in live and parent in attached:
            attached.add(node)
            if parent in dead or node in branch_starts:
                dead.add(node)
    return dead
