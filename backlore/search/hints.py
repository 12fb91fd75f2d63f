"""The fix to offer when a command has just failed. A hook runs this, so it reads one small file and no warehouse."""

from backlore.files import read_text
from backlore.light_json import loads
from backlore.search.lesson_file import FIXES, path_of


class Hint:
    def __init__(self, lesson_id: str, text: str, folder: str) -> None:
        """`folder` is where the fix was learnt, for the gate."""
        self.id, self.text, self.folder = lesson_id, text, folder


def hint_for(folder: str, project_id: str | None, output: str) -> Hint | None:
    """The lesson of this project that mends an error in a failed command's output.

    `folder` is a generation of the index. The file has, by an error's signature, the arguments of a `Hint`.
    """
    if not (fixes := loads(read_text(path_of(folder, project_id, FIXES)) or "{}")):
        return None
    from backlore.analytics.signatures import signatures_in

    return next((Hint(*fixes[each]) for each in signatures_in(output) if each in fixes), None)
