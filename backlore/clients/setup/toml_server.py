"""The MCP server's entry in a TOML file. It is apart from the other entries because its library is slow to load."""

import tomllib
from itertools import takewhile
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable, Table

from backlore.clients.setup.entries import JsonServer, part
from backlore.clients.setup.launcher import NAME, Launcher


class TomlServer:
    def add(self, text: str, launcher: Launcher, force: bool) -> str:
        mark, document = _toml(text)
        present = part(part(document.unwrap(), "mcp_servers", dict), NAME, dict)
        if (server := JsonServer().entry(present, launcher, force)) == present:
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
        if NAME not in part(document.unwrap(), "mcp_servers", dict):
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
