"""Every client that Backlore knows. Their order means nothing."""

import os

from backlore.clients.claude import ClaudeCode
from backlore.clients.cline import Cline, RooCode
from backlore.clients.codex import Codex
from backlore.clients.contract import Client
from backlore.clients.copilot import CopilotCli
from backlore.clients.cursor import Cursor
from backlore.clients.gemini import Gemini
from backlore.clients.opencode import OpenCode
from backlore.clients.pi import Pi
from backlore.clients.plain import Plain
from backlore.clients.qwen import Qwen
from backlore.clients.vscode import CopilotChat

CLIENTS: dict[str, Client] = {
    client.name: client
    for client in (
        ClaudeCode(),
        Cline(),
        Codex(),
        CopilotChat(),
        CopilotCli(),
        Cursor(),
        Gemini(),
        OpenCode(),
        Pi(),
        Plain(),
        Qwen(),
        RooCode(),
    )
}


def transcript_folders() -> list[str]:
    """The folders and databases that exist of those in which clients keep transcripts."""
    return [folder for client in CLIENTS.values() for folder in client.folders() if os.path.exists(folder)]
