"""What set-up needs to know of a client. Each client's definition gives one."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from backlore.clients.setup.settings_file import SettingsFile


@dataclass(frozen=True)
class Setup:
    """The client is installed when its `program` is on PATH or its folder `root` exists."""

    program: str | None
    root: str
    files: Sequence[SettingsFile]
    # Gets the text of each file, and says what keeps the hooks from running until the user acts.
    obstacle: Callable[..., str | None] = lambda *_: None
    advice: str = ""  # said after set-up has changed a file

    @property
    def detected(self) -> bool:
        return os.path.isdir(self.root) or bool(self.program and shutil.which(self.program))
