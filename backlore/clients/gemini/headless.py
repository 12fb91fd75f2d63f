"""Gemini CLI as a model for `distil`. It always saves its chat and reads GEMINI.md, so it gets a stand-in home."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from backlore.clients.headless import SYSTEM_PROMPT, Headless, Launch, Outcome, json_lines, lent, total
from backlore.clients.loose import text_in
from backlore.clients.side_files import setting

_LOGIN_FILES = ("oauth_creds.json", "gemini-credentials.json", "google_accounts.json", "installation_id")
_SETTINGS = {
    # Google's API refuses the empty list of tools that it would send. This one only lists its own commands: none.
    "tools": {"core": ["list_background_processes"], "useRipgrep": False},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
    # The run does the waiting, and says so.
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 2},
}


class HeadlessGemini(Headless):
    program = "gemini"
    signs = "@"

    def __init__(self, root: str) -> None:
        self._root = Path(root)

    @contextmanager
    def launch(self, program: str, scratch: str, model: str | None) -> Iterator[Launch]:
        (root := Path(scratch, ".gemini")).mkdir()
        (root / "settings.json").write_text(json.dumps(self._settings()))
        (root / "system.md").write_text(SYSTEM_PROMPT)
        # It reads the nearest .env above its folder. Without this one, that could be a stranger's in /tmp.
        Path(scratch, ".env").touch()
        files = {str(self._root / name): str(root / name) for name in _LOGIN_FILES}
        if own := next(filter(os.path.isfile, (self._root / ".env", self._root.parent / ".env")), None):
            files[str(own)] = str(root / ".env")
        variables = {
            "GEMINI_CLI_HOME": scratch,
            "GEMINI_SYSTEM_MD": str(root / "system.md"),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_SANDBOX": "false",
            "GEMINI_CLI_IDE_WORKSPACE_PATH": "",
            "NO_BROWSER": "true",
        }
        arguments = ["--output-format=stream-json", "--extensions=none", "--allowed-mcp-server-names=none"]
        with lent(files):
            yield Launch([*arguments, *([f"--model={model}"] if model else [])], variables)

    def outcome(self, printed: str) -> Outcome:
        pieces, tokens, error = [], 0, ""
        for event in json_lines(printed):
            if event.get("role") == "assistant":
                pieces.append(text_in(event, "content"))
            elif event.get("type") == "result":
                tokens, error = total(event.get("stats"), "total_tokens"), text_in(event, "error", "message")
        # For any 429 it adds advice on quotas, which would make a rate limit look like a spent one.
        return Outcome("".join(pieces), tokens, re.sub(r"(?s)\]\s+(?:Please wait|Possible quota).*", "] 429", error))

    def login_variables(self) -> list[str]:
        return ["GEMINI_API_KEY*", "GEMINI_MODEL", "GOOGLE_*"]

    def _settings(self) -> dict[str, object]:
        own = str(self._root / "settings.json")
        kept = {name: value for name in ("privacy", "modelConfigs") if (value := setting(own, name))}
        name = setting(own, "model", "name")
        return {
            **_SETTINGS,
            **kept,
            "security": {"auth": setting(own, "security", "auth") or {}},
            "model": {"maxSessionTurns": 2, "disableLoopDetection": True} | ({"name": name} if name else {}),
        }
