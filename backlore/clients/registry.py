"""Every client that Backlore knows. Their order means nothing."""

import os

from backlore.clients.claude import ClaudeCode
from backlore.clients.codex import Codex
from backlore.clients.contract import Client
from backlore.clients.gemini import Gemini
from backlore.clients.pi import Pi
from backlore.clients.plain import Plain

CLIENTS: dict[str, Client] = {
    client.name: client
    for client in (
        ClaudeCode(),
        Codex(),
        Gemini(),
        Pi(),
        Plain(),
    )
}


def transcript_folders() -> list[str]:
    """The folders and databases that exist of those in which clients keep transcripts."""
    return [folder for client in CLIENTS.values() for folder in client.folders() if os.path.exists(folder)]
