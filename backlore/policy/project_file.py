"""A project's own settings file."""

import os

from backlore.errors import BackloreError
from backlore.files import ancestors, read_text
from backlore.settings import Settings, checked, parse_toml

PROJECT_FILE = ".backlore.toml"


class ProjectSettings:
    """What the `.backlore.toml` files at and above a folder say. They can only hold back, or set a threshold."""

    def __init__(self, folder: str) -> None:
        self.threshold: float | None = None
        self.enabled = self.push = True
        for path in (os.path.join(each, PROJECT_FILE) for each in reversed(ancestors(folder))):
            if (text := read_text(path)) is None:
                continue
            try:
                values = parse_toml(text, path)
                self.enabled &= checked("enabled", values.get("enabled", True), True, path)
                self.push &= checked("push", values.get("push", True), True, path)
                if "threshold" in values:
                    self.threshold = checked("threshold", values["threshold"], Settings.threshold, path)
            except BackloreError as error:
                # The file may have been meant to switch the project off, and must not stop other projects.
                self.enabled = self.push = False
                self.fault = str(error)

    fault: str | None = None
