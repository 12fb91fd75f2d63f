"""Each kind of thing that set-up adds to a file. An entry turns text into text, and raises ValueError for a file
that it does not understand. Without `force`, `add` keeps what the user changed in an entry that still works."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import takewhile
from typing import Any, NamedTuple, Protocol

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable, Table

from backlore.clients.setup import jsonc
from backlore.clients.setup.launcher import NAME, Launcher, hook_words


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
                groups = _part(_part(jsonc.load(text), "hooks", dict), hook.event, list)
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
        for event, groups in _part(jsonc.load(text), "hooks", dict).items()
        if isinstance(groups, list)
        for group_number, group in enumerate(groups)
        if isinstance(group, dict)
        for number, hook in enumerate(_part(group, "hooks", list))
        if isinstance(hook, dict) and (words := hook_words(hook.get("command")))
    }


@dataclass(frozen=True)
class JsonServer:
    extras: Mapping[str, str] = field(default_factory=dict)

    def add(self, text: str, launcher: Launcher, force: bool) -> str:
        present = _part(_part(jsonc.load(text), "mcpServers", dict), NAME, dict)
        server = _server(present, launcher, force, self.extras)
        return text if server == present else jsonc.put(text, ("mcpServers", NAME), server)

    def remove(self, text: str) -> str:
        return jsonc.delete(text, ("mcpServers", NAME)) if NAME in _part(jsonc.load(text), "mcpServers", dict) else text


class TomlServer:
    def add(self, text: str, launcher: Launcher, force: bool) -> str:
        mark, document = _toml(text)
        present = _part(_part(document.unwrap(), "mcp_servers", dict), NAME, dict)
        if (server := _server(present, launcher, force, {})) == present:
            return text
        if present or isinstance(document.get("mcp_servers"), InlineTable):
            document["mcp_servers"][NAME] = server
            return _unharmed(text, mark + tomlkit.dumps(document))
        # At the very end, the table comes between no other table and its comments or its keys.
        gap = "\n" * (2 - text.endswith("\n")) if text else ""
        added = gap + tomlkit.dumps({"mcp_servers": {NAME: server}})
        return _unharmed(text, text + added.replace("\n", "\r\n" if "\r\n" in text else "\n"))

    def remove(self, text: str) -> str:
        mark, document = _toml(text)
        if NAME not in _part(document.unwrap(), "mcp_servers", dict):
            return text
        # The parser counts the comments above the next table as part of this one.
        server = document["mcp_servers"][NAME]
        lines = server.as_string().splitlines(keepends=True) if isinstance(server, Table) else []
        comments = "".join(line for line in lines if line.lstrip().startswith("#"))
        del document["mcp_servers"][NAME]
        kept = tomlkit.dumps(document)
        pairs = zip(kept.splitlines(keepends=True), text.removeprefix(mark).splitlines(keepends=True), strict=False)
        above = "".join(line for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        return _unharmed(text, mark + above + comments + kept.removeprefix(above))


class Extension:
    """A file that is Backlore's as a whole, known by its first line."""

    source = files(__package__).joinpath("pi_extension.js").read_text(encoding="utf-8")

    def add(self, text: str, launcher: Launcher, force: bool) -> str:
        if self.remove(text) and not force:
            raise ValueError("Backlore did not write it; --force replaces it")
        return self.source.replace('["backlore"]', json.dumps([launcher.program, *launcher.arguments()]), 1)

    def remove(self, text: str) -> str:
        return "" if text.startswith(self.source.partition("\n")[0]) else text


def _server(present: dict[str, Any], launcher: Launcher, force: bool, extras: Mapping[str, str]) -> dict[str, Any]:
    if not force and launcher.starts([str(present.get("command")), *_part(present, "args", list)]):
        return present
    return {**({} if force else present), "command": launcher.program, "args": launcher.arguments("serve"), **extras}


def _toml(text: str) -> tuple[str, Any]:
    """The byte order mark, if any, and the document."""
    mark = "\ufeff" * text.startswith("\ufeff")
    try:
        return mark, tomlkit.parse(text.removeprefix(mark))
    except TOMLKitError as error:
        raise ValueError(error) from None


def _unharmed(before: str, after: str) -> str:
    """The edited TOML, once a second parser has found every other setting unchanged in it."""
    old, new = (tomllib.loads(text.removeprefix("\ufeff")) for text in (before, after))
    for values in (old, new):
        values.setdefault("mcp_servers", {}).pop(NAME, None)
    if old != new:
        raise ValueError("the edit would change its other settings")
    return after


def _part(parent: Any, key: str, kind: type) -> Any:
    if not isinstance(parent, dict):
        raise ValueError("it does not hold an object")
    if not isinstance(value := parent.get(key, kind()), kind):
        raise ValueError(f"its '{key}' is not {'a list' if kind is list else 'a table of names'}")
    return value
