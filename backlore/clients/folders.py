"""Where each client keeps its files."""

import os
from glob import glob


def client_roots() -> dict[str, str]:
    """Each client's own folder, whether or not it exists."""
    home, environment = os.path.expanduser("~"), os.environ
    return {
        "claude-code": environment.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude"),
        "codex": environment.get("CODEX_HOME") or os.path.join(home, ".codex"),
        "gemini": os.path.join(environment.get("GEMINI_CLI_HOME") or home, ".gemini"),
        "pi": environment.get("PI_CODING_AGENT_DIR") or os.path.join(home, ".pi", "agent"),
    }


def transcript_folders() -> list[str]:
    """The folders that exist of those in which clients keep transcripts."""
    roots = client_roots()
    gemini_roots = (roots["gemini"], os.path.expanduser("~/.cache/.gemini"))
    folders = [
        os.path.join(roots["claude-code"], "projects"),
        os.path.join(roots["codex"], "sessions"),
        os.path.join(roots["codex"], "archived_sessions"),
        *(os.path.join(root, chats) for root in gemini_roots for chats in sorted(glob("tmp/*/chats", root_dir=root))),
        os.path.join(roots["pi"], "sessions"),
        os.environ.get("PI_CODING_AGENT_SESSION_DIR", ""),
    ]
    return [folder for folder in folders if os.path.isdir(folder)]
