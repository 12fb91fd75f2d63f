"""Pi."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from backlore.clients.contract import Client, Mark, folder_from, home_path

if TYPE_CHECKING:
    from backlore.clients.draft import Draft
    from backlore.clients.lines import Transcript


class Pi(Client):
    name = "pi"
    title = "Pi"
    marks = (Mark("id", types=("session",)), Mark("message", types=("message",)))
    variables = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
    rules_file = "AGENTS.md"

    def root(self) -> str:
        return folder_from("PI_CODING_AGENT_DIR", home_path(".pi", "agent"))

    def folders(self) -> list[str]:
        usual = os.path.join(self.root(), "sessions")
        return sorted({usual, folder_from("PI_CODING_AGENT_SESSION_DIR", usual)})

    def read(self, transcript: Transcript) -> list[Draft]:
        from backlore.clients.pi.reader import read

        return [read(transcript.lines(), transcript.tally, transcript.path)]

    def resume(self, native_id: str, transcript_path: str) -> list[str]:
        return ["pi", "--session", transcript_path]
