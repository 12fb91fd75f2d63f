"""OpenCode's plugin and MCP entry."""

import os

from backlore.clients.setup.entries import Extension, JsonServer
from backlore.clients.setup.launcher import NAME
from backlore.clients.setup.settings_file import SettingsFile
from backlore.clients.setup.spec import Setup
from backlore.clients.side_files import side_text

_SERVER = JsonServer({"type": "local"}, table="mcp", has_args=False, trailing_commas=True)


def setup(root: str, data_folder: str) -> Setup:
    # OpenCode merges both files. Ours is the one that has our entry already, or else one that exists.
    settings = max(
        (f"{root}/opencode.json", f"{root}/opencode.jsonc"),
        key=lambda path: (f'"{NAME}"' in side_text(path), os.path.exists(path)),
    )
    files = [
        SettingsFile(f"{root}/plugins/backlore.js", Extension("opencode_plugin.js")),
        SettingsFile(settings, _SERVER),
    ]
    return Setup("opencode", root if os.path.isdir(root) else data_folder, files)
