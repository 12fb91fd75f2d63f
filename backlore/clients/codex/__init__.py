"""Codex CLI."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from backlore.clients.contract import Client, Mark, folder_from, home_path
from backlore.model.source import Source, Unit, source_at

if TYPE_CHECKING:
    from backlore.clients.draft import Draft
    from backlore.clients.lines import Transcript

BARE_ITEMS = frozenset({
    "message", "reasoning", "function_call", "function_call_output", "local_shell_call", "custom_tool_call",
    "custom_tool_call_output", "web_search_call",
})  # fmt: skip
_THREAD = re.compile(r"(.*[/\\]rollout-[\dT-]{19}-([0-9a-f-]{36}))(?:_[0-9a-f-]{36})?\.jsonl(?:\.zst)?")


class Codex(Client):
    name = "codex"
    title = "Codex"
    marks = (
        Mark("type", "payload", "timestamp"),
        Mark("type", "payload", "ordinal"),
        Mark("record_type"),
        Mark("id", "timestamp", "instructions"),
        Mark("role", types=BARE_ITEMS),
        Mark("call_id", types=BARE_ITEMS),
    )
    variables = ("CODEX_HOME",)
    rules_file = "AGENTS.md"

    def root(self) -> str:
        return folder_from("CODEX_HOME", home_path(".codex"))

    def folders(self) -> list[str]:
        return [os.path.join(self.root(), name) for name in ("sessions", "archived_sessions")]

    def read(self, transcript: Transcript) -> list[Draft]:
        from backlore.clients.codex.reader import read

        return [read(transcript.lines(), transcript.tally, transcript.path)]

    def claims(self, path: str) -> bool:
        return "rollout-" in path and _THREAD.fullmatch(path) is not None

    def units(self, sources: Sequence[Source]) -> list[Unit]:
        """A revert goes on in a new file beside the first, and only the two together say what was taken back."""
        given = {source.path: source for source in sources}
        paths = set(given)
        for folder in set(map(os.path.dirname, given)):
            with suppress(OSError):
                paths.update(os.path.join(folder, name) for name in os.listdir(folder))
        threads = defaultdict(list)
        for path in sorted(paths):
            if thread := _THREAD.fullmatch(path):
                threads[thread[1]].append(path)
        return [
            tuple(given.get(path) or source_at(path) for path in files)
            for files in threads.values()
            if any(path in given for path in files)
        ]

    def resume(self, native_id: str, transcript_path: str) -> list[str]:
        return ["codex", "resume", native_id]
