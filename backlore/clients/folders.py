"""Where each client keeps its files."""

from backlore.clients.claude import ClaudeCode
from backlore.clients.codex import Codex
from backlore.clients.gemini import Gemini
from backlore.clients.pi import Pi
from backlore.clients.registry import transcript_folders

__all__ = ["client_roots", "transcript_folders"]


def client_roots() -> dict[str, str]:
    """Each client's own folder, whether or not it exists."""
    return {client.name: client.root() for client in (ClaudeCode(), Codex(), Gemini(), Pi())}
