"""What the names of Codex's files, and the index beside them, say about a thread."""

import os
import re
from glob import escape, glob

from backlore.clients.side_files import parsed, side_text, until_changed

FOLDERS = ("sessions", "archived_sessions")
_ID = "[0-9a-f-]{36}"
_NAME = re.compile(rf"rollout-[\dT-]{{19}}-({_ID})(?:_{_ID})?\.jsonl(?:\.zst)?")


def thread_of(path: str) -> str | None:
    found = _NAME.fullmatch(path, max(path.rfind("rollout-"), 0))
    return found[1] if found else None


def thread_title(path: str) -> str | None:
    return thread_titles(os.path.dirname(path)).get(thread_of(path) or "")


def thread_titles(folder: str) -> dict[str, str]:
    """The names of the threads, for a folder of transcripts."""
    return _titles(os.path.join(_root(folder), "session_index.jsonl"))


def files_of_thread(thread: str, near: str) -> list[str]:
    """Those in the same Codex folder as this transcript."""
    folder = os.path.dirname(near)
    root, name = escape(_root(folder)), f"rollout-*-{escape(thread)}*"
    places = (escape(folder), os.path.join(root, "sessions", "*", "*", "*"), os.path.join(root, "archived_sessions"))
    found = (sorted(path for path in glob(os.path.join(place, name)) if thread_of(path) == thread) for place in places)
    return next(filter(None, found), [])


def _root(folder: str) -> str:
    return folder[: max(folder.rfind(os.sep + name) for name in FOLDERS)] if "sessions" in folder else folder


@until_changed
def _titles(index: str) -> dict[str, str]:
    titles = {}
    for line in side_text(index).split("\n"):
        match parsed(line):
            case {"id": str(thread), "thread_name": str(title)}:
                titles[thread] = title  # a rename is appended
    return titles
