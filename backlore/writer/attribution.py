"""Who ran a session, and on which machine."""

import getpass
import os
import platform
import re
from typing import Any

from backlore.settings import Settings


class Attribution:
    """A flag, else a setting, else this machine's own. A value such as `/team/{}/*` is a pattern over the
    transcript's path, whose `{}` is the name."""

    def __init__(self, settings: Settings, user: str | None = None, host: str | None = None) -> None:
        self._given = {"user": user or settings.user, "host": host or settings.host}
        self._own = {"user": _login(), "host": platform.node()}

    def of(self, path: str = "") -> dict[str, Any]:
        """`user`, `host`, and `attributed`: whether a person named either."""
        names = {field: _name(given, path) or self._own[field] for field, given in self._given.items()}
        return {**names, "attributed": any(self._given.values())}


def _name(given: str, path: str) -> str | None:
    if "{}" not in given:
        return given
    found = re.search(re.escape(given).replace(r"\{\}", "([^/]+)").replace(r"\*", "[^/]*"), path.replace(os.sep, "/"))
    return found[1] if found else None


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
