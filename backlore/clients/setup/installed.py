"""What each client needs: its files, its events, its units, and what only the user can do."""

import os
import re
import shutil
import tomllib
from collections.abc import Callable
from dataclasses import dataclass

from backlore.clients.folders import client_roots
from backlore.clients.setup import jsonc
from backlore.clients.setup.entries import Extension, Hook, Hooks, JsonServer, our_hooks
from backlore.clients.setup.launcher import CAPTURE, INJECT
from backlore.clients.setup.settings_file import SettingsFile
from backlore.clients.setup.toml_server import TomlServer

_INJECT, _CAPTURE = (INJECT,), (CAPTURE, "--async")
# Longer than the hooks' own deadline, so that they give up quietly before the client complains.
_SECONDS = 5
_MILLISECONDS = 1000 * _SECONDS
_CODEX_SESSION_END_LIMIT = 3

_CLAUDE_HOOKS = [
    Hook("SessionStart", _INJECT, _SECONDS),
    Hook("UserPromptSubmit", _INJECT, _SECONDS),
    Hook("PostToolUse", _CAPTURE, _SECONDS, "Write|Edit|MultiEdit|NotebookEdit|Bash"),
    Hook("Stop", _CAPTURE, _SECONDS),
    Hook("PreCompact", _CAPTURE, _SECONDS),
    Hook("SessionEnd", _CAPTURE, _SECONDS),
]
_CODEX_HOOKS = [
    Hook("SessionStart", _INJECT, _SECONDS),
    Hook("UserPromptSubmit", _INJECT, _SECONDS),
    Hook("PostToolUse", _CAPTURE, _SECONDS),
    Hook("Stop", _CAPTURE, _SECONDS),
    Hook("PreCompact", _CAPTURE, _SECONDS),
    Hook("SessionEnd", _CAPTURE, _CODEX_SESSION_END_LIMIT),
]
# Text given at Gemini's SessionStart costs a resumed session its first prompt, so the briefing comes with the prompt.
_GEMINI_HOOKS = [
    Hook("BeforeAgent", (INJECT, "--briefing"), _MILLISECONDS),
    Hook("AfterTool", _CAPTURE, _MILLISECONDS, "write_file|replace|run_shell_command"),
    Hook("AfterAgent", _CAPTURE, _MILLISECONDS),
    Hook("PreCompress", _CAPTURE, _MILLISECONDS, "manual"),
    Hook("SessionEnd", _CAPTURE, _MILLISECONDS),
]


@dataclass(frozen=True)
class Client:
    name: str
    program: str
    root: str
    files: list[SettingsFile]
    # From the text of its files, what keeps the hooks from running until the user acts.
    obstacle: Callable[..., str | None] = lambda *_: None
    advice: str = ""

    @property
    def detected(self) -> bool:
        return os.path.isdir(self.root) or shutil.which(self.program) is not None


def clients() -> list[Client]:
    roots = {name: os.path.abspath(root) for name, root in client_roots().items()}
    claude, codex, gemini, pi = roots["claude-code"], roots["codex"], roots["gemini"], roots["pi"]
    claude_state = f"{claude if os.environ.get('CLAUDE_CONFIG_DIR') else os.path.expanduser('~')}/.claude.json"
    return [
        Client(
            "claude-code",
            "claude",
            claude,
            [
                SettingsFile(f"{claude}/settings.json", Hooks(_CLAUDE_HOOKS)),
                SettingsFile(claude_state, JsonServer({"type": "stdio"})),
            ],
            _claude_obstacle,
        ),
        Client(
            "codex",
            "codex",
            codex,
            [
                SettingsFile(f"{codex}/hooks.json", Hooks(_CODEX_HOOKS)),
                SettingsFile(f"{codex}/config.toml", TomlServer()),
            ],
            _codex_obstacle,
            "Codex asks for your trust again whenever a hook changes.",
        ),
        Client(
            "gemini",
            "gemini",
            gemini,
            [SettingsFile(f"{gemini}/settings.json", Hooks(_GEMINI_HOOKS), JsonServer())],
            _gemini_obstacle,
            "Gemini CLI runs hooks only in folders that you have trusted.",
        ),
        Client(
            "pi",
            "pi",
            pi,
            [
                SettingsFile(f"{pi}/extensions/backlore.js", Extension("pi_extension.js")),
                SettingsFile(f"{pi}/mcp.json", JsonServer({"exposure": "direct"})),
            ],
        ),
    ]


def _claude_obstacle(settings: str, _state: str) -> str | None:
    is_off = jsonc.load(settings).get("disableAllHooks")
    return "Take disableAllHooks out of Claude Code's settings.json: no hook runs while it is set." if is_off else None


def _gemini_obstacle(settings: str) -> str | None:
    match jsonc.load(settings):
        case {"hooksConfig": {"enabled": False}}:
            return "Set hooksConfig.enabled to true in Gemini CLI's settings.json: no hook runs without it."
    return None


def _codex_obstacle(hooks: str, config: str) -> str | None:
    """Only Codex can check a trusted hash; this sees whether each hook has one."""
    match tomllib.loads(config.removeprefix("\ufeff")):
        case {"hooks": {"state": dict(state)}}:
            trusted = {key.rpartition("/")[2] for key, each in state.items() if "trusted_hash" in str(each)}
        case _:
            trusted = set()
    needed = {
        f"hooks.json:{'_'.join(re.findall('[A-Z][a-z]*', event)).lower()}:{group}:{number}"
        for _, event, group, _, number in our_hooks(hooks)
    }
    return (
        None if needed <= trusted else "Start Codex, open /hooks and trust Backlore's hooks: it skips them until then."
    )
