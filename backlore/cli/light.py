"""Commands that run before every prompt and cannot wait for Click to load.

Each is a module with `OPTIONS` and `run(home, **options)`, whose docstring is the help. Plain, well-formed
arguments are read here. Anything else goes to Click, which builds the same command from the same table.
"""

from __future__ import annotations

import gc
import os
import sys

from backlore.errors import BackloreError
from backlore.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # Flag to (parameter, type, help). The key "QUERY" takes the positional words.
    Options = dict[str, tuple[str, type, str]]

LIGHT_COMMANDS = {
    "capture-session-hook": "backlore.serve.hooks.capture",
    "inject-context": "backlore.serve.context",
    "inject-context-hook": "backlore.serve.hooks.inject",
}


def run_if_light(arguments: list[str]) -> bool:
    """Run the command and exit, or return False to leave it to Click."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    position = 2 if words[:1] == ["--home"] else 0
    if position >= len(words) or (name := words.pop(position)) not in LIGHT_COMMANDS or "--help" in words:
        return False
    gc.disable()  # the process is over before a collection could pay
    module = __import__(LIGHT_COMMANDS[name], fromlist=["run"])
    values, fault = _parse(words, {**module.OPTIONS, "--home": ("home", str, "")})
    home = Home(values.pop("home", None))
    if name.endswith("-hook"):
        from backlore.serve.hooks.guard import guarded

        guarded(home, name, fault, lambda: module.run(home, **values))
    if fault:
        return False
    try:
        module.run(home, **values)
    except (BackloreError, OSError):
        return False  # Click runs it again and reports the fault in its usual way
    sys.stdout.flush()
    os._exit(0)


def _parse(words: list[str], options: Options) -> tuple[dict[str, Any], str | None]:
    values: dict[str, Any] = {}
    fault = None
    remaining = iter(words)
    for word in remaining:
        if word not in options or word == "QUERY":
            if word.startswith("-") or "QUERY" not in options:
                fault = f"unknown argument {word}"
            values["query"] = (*values.get("query", ()), word)
            continue
        parameter, kind, _ = options[word]
        try:
            values[parameter] = True if kind is bool else kind(next(remaining))
            if kind in (int, float) and not values[parameter] >= 0:
                raise ValueError
        except (StopIteration, ValueError):
            fault = f"{word} needs a value of type {kind.__name__}"
    return values, fault
