"""Pi's extension and MCP entry."""

from backlore.clients.setup.entries import Extension, JsonServer
from backlore.clients.setup.settings_file import SettingsFile
from backlore.clients.setup.spec import Setup


def setup(root: str) -> Setup:
    files = [
        SettingsFile(f"{root}/extensions/backlore.js", Extension("pi_extension.js")),
        SettingsFile(f"{root}/mcp.json", JsonServer({"exposure": "direct"})),
    ]
    return Setup("pi", root, files)
