"""Claude Code."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from backlore.clients.contract import Client, Mark, folder_from, home_path
from backlore.clients.side_files import setting

if TYPE_CHECKING:
    from backlore.clients.draft import Draft
    from backlore.clients.lines import Transcript

BOOKKEEPING = frozenset({
    "system", "progress", "summary", "last-prompt", "call-started", "tools-used", "mode", "permission-mode",
    "atis-latch", "file-history-snapshot", "file-history-delta", "cost-state", "api-request", "api-request-shape",
    "api-request-blob", "api-request-route", "agent-name", "agent-color", "agent-setting", "bridge-session",
    "frame-link", "tag", "worktree-state", "queue-operation", "attachment", "ai-title", "custom-title", "pr-link",
})  # fmt: skip
_DAYS_KEPT = 30


class ClaudeCode(Client):
    name = "claude-code"
    title = "Claude Code"
    marks = (
        Mark("message", types=("user", "assistant")),
        *(Mark(key, types=BOOKKEEPING) for key in ("sessionId", "leafUuid", "messageId")),
    )
    variables = ("CLAUDE_CONFIG_DIR",)
    rules_file = "CLAUDE.md"
    forks_silently = True

    def root(self) -> str:
        return folder_from("CLAUDE_CONFIG_DIR", home_path(".claude"))

    def folders(self) -> list[str]:
        return [os.path.join(self.root(), "projects")]

    def read(self, transcript: Transcript) -> list[Draft]:
        from backlore.clients.claude.reader import read

        return [read(transcript.lines(), transcript.tally, transcript.path)]

    def days_kept(self) -> float:
        days = setting(os.path.join(self.root(), "settings.json"), "cleanupPeriodDays")
        return days if isinstance(days, int | float) else _DAYS_KEPT

    def resume(self, native_id: str, transcript_path: str) -> list[str]:
        return ["claude", "--resume", native_id]
