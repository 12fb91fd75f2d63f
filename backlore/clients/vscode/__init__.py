"""GitHub Copilot Chat in VS Code."""

from __future__ import annotations

import os
from glob import glob
from typing import TYPE_CHECKING

from backlore.clients.contract import EDITOR_VARIABLES, Client, Mark, vscode_folders

if TYPE_CHECKING:
    from backlore.clients.draft import Draft
    from backlore.clients.lines import Transcript
    from backlore.clients.setup.spec import Setup


class CopilotChat(Client):
    name = "copilot-vscode"
    title = "Copilot Chat in VS Code"
    marks = (
        Mark("kind", "v.requests"),
        Mark("kind", "k.0", "v"),
        Mark("requests", "responderUsername"),
        Mark("requests", "sessionId", "creationDate"),
        Mark("requests.0.message", "requests.0.response"),
    )
    variables = EDITOR_VARIABLES
    rules_file = ".github/copilot-instructions.md"

    def folders(self) -> list[str]:
        places = ("workspaceStorage/*/chatSessions", "globalStorage/emptyWindowChatSessions")
        users = filter(os.path.isdir, vscode_folders())
        return [os.path.join(user, each) for user in users for place in places for each in glob(place, root_dir=user)]

    def read(self, transcript: Transcript) -> list[Draft]:
        from backlore.clients.vscode.reader import read

        return [read(transcript)]

    def setup(self) -> Setup:
        from backlore.clients.setup.entries import JsonServer
        from backlore.clients.setup.settings_file import SettingsFile
        from backlore.clients.setup.spec import Setup

        users = list(filter(os.path.isdir, vscode_folders())) or vscode_folders()[:1]
        server = JsonServer({"type": "stdio"}, table="servers", trailing_commas=True)
        return Setup(None, users[0], [SettingsFile(os.path.join(user, "mcp.json"), server) for user in users])
