"""The fix to offer when a command has just failed. A hook runs this, so it reads one small file and no warehouse."""

import os

from backlore.files import read_text
from backlore.home import Home
from backlore.light_json import loads


class Hint:
    def __init__(self, lesson_id: str, text: str, folder: str) -> None:
        """`folder` is where the fix was learnt, for the gate."""
        self.id, self.text, self.folder = lesson_id, text, folder


def hints_path(home: Home) -> str:
    """JSON whose `projects` has, by project id and then by an error's signature, the arguments of a `Hint`."""
    return os.path.join(home.index, "fixes.json")


def hint_for(home: Home, project_id: str | None, output: str) -> Hint | None:
    """The lesson of this project that mends an error in a failed command's output."""
    if not (fixes := loads(read_text(hints_path(home)) or "{}").get("projects", {}).get(project_id)):
        return None
    from backlore.analytics.signatures import signatures_in

    return next((Hint(*fixes[each]) for each in signatures_in(output) if each in fixes), None)
