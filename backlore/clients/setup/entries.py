"""Each kind of thing that set-up adds to a file. An entry turns text into text, and raises ValueError for a file
that it does not understand. Without `force`, `add` keeps what the user changed in an entry that still works."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from backlore.clients.setup import jsonc
from backlore.clients.setup.launcher import CAPTURE, INJECT, NAME, Launcher, hook_words

INJECTS, CAPTURES = (INJECT,), (CAPTURE, "--async")
# Longer than the hooks' own deadline, so that they give up quietly before the client complains.
SECONDS = 5
MILLISECONDS = 1000 * SECONDS


class Entry(Protocol):
    def add(self, text: str, launcher: Launcher, force: bool) -> str: ...

    def remove(self, text: str) -> str: ...


class Hook(NamedTuple):
    event: str
    words: tuple[str, ...]
    timeout: int  # in the client's own unit
    matcher: str | None = None


@dataclass(frozen=True)
class Hooks:
    hooks: Sequence[Hook]

    def add(self, text: str, launcher: Launcher, force: bool) -> str:
        for hook in self.hooks:
            wanted = {"type": "command", "command": launcher.shell_line(*hook.words), "timeout": hook.timeout}
            present = [
                (place, words)
                for place, words in our_hooks(text).items()
                if place[1] == hook.event and hook.words[0] in words
            ]
            if not present:
                group = {"matcher": hook.matcher, "hooks": [wanted]} if hook.matcher else {"hooks": [wanted]}
                groups = part(part(jsonc.load(text), "hooks", dict), hook.event, list)
                text = jsonc.put(text, ("hooks", hook.event, len(groups)), group)
            # In place, because Codex ties its trust in a hook to the hook's position.
            for place, words in present:
                if force or not launcher.starts(words):
                    text = jsonc.put(text, place, wanted)
        return text

    def remove(self, text: str) -> str:
        for place in reversed(our_hooks(text)):
            _, event, group, _, _ = place
            is_alone = len(jsonc.load(text)["hooks"][event][group]["hooks"]) == 1
            text = jsonc.delete(text, place[:3] if is_alone else place)
        return text


def our_hooks(text: str) -> dict[tuple[str, str, int, str, int], list[str]]:
    """The place and the words of each of Backlore's hooks."""
    return {
        ("hooks", event, group_number, "hooks", number): words
        for event, groups in part(jsonc.load(text), "hooks", dict).items()
        if isinstance(groups, list)
        for group_number, group in enumerate(groups)
        if isinstance(group, dict)
        for number, hook in enumerate(part(group, "hooks", list))
        if isinstance(hook, dict) and (words := hook_words(hook.get("command")))
    }


@dataclass(frozen=True)
class JsonServer:
    """The MCP server's entry, in the table `table`. `extras` are the fields that this client needs besides."""

    extras: Mapping[str, Any] = field(default_factory=dict)
    table: str = "mcpServers"

    def add(self, text: str, launcher: Launcher, force: bool) -> str:
        present = part(part(jsonc.load(text), self.table, dict), NAME, dict)
        server = server_entry(present, launcher, force, self.extras)
        return text if server == present else jsonc.put(text, (self.table, NAME), server)

    def remove(self, text: str) -> str:
        return jsonc.delete(text, (self.table, NAME)) if NAME in part(jsonc.load(text), self.table, dict) else text


@dataclass(frozen=True)
class Extension:
    """A script that is Backlore's as a whole, known by its first line. `name` is its file in this folder."""

    name: str

    @property
    def source(self) -> str:
        return Path(__file__).with_name(self.name).read_text(encoding="utf-8")

    def add(self, text: str, launcher: Launcher, force: bool) -> str:
        if self.remove(text) and not force:
            raise ValueError("Backlore did not write it; --force replaces it")
        return self.source.replace('["backlore"]', json.dumps([launcher.program, *launcher.arguments()]), 1)

    def remove(self, text: str) -> str:
        return "" if text.startswith(self.source.partition("\n")[0]) else text


def server_entry(present: dict[str, Any], launcher: Launcher, force: bool, extras: Mapping[str, Any]) -> dict[str, Any]:
    if not force and launcher.starts([str(present.get("command")), *part(present, "args", list)]):
        return present
    return {**({} if force else present), "command": launcher.program, "args": launcher.arguments("serve"), **extras}


def part(parent: Any, key: str, kind: type) -> Any:
    if not isinstance(parent, dict):
        raise ValueError("it does not hold an object")
    if not isinstance(value := parent.get(key, kind()), kind):
        raise ValueError(f"its '{key}' is not {'a list' if kind is list else 'a table of names'}")
    return value
