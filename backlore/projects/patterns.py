"""Patterns over folders and remotes, as the settings have them."""

import os

from backlore.files import ancestors


def matches(patterns: list[str], *places: str | None) -> bool:
    """Whether a shell-style pattern fits a place or a folder above it. Letter case is ignored."""
    if not patterns:
        return False
    from fnmatch import fnmatchcase

    from backlore.projects.repository import normalise_remote

    real = [os.path.realpath(place) for place in places if place and os.path.isabs(place) and "\0" not in place]
    candidates = [each.lower() for place in {*places, *real} if place for each in ancestors(place.replace("\\", "/"))]
    for pattern in patterns:
        written = os.path.expanduser(pattern).replace("\\", "/").rstrip("/")
        spellings = {written, os.path.realpath(written) if os.path.isabs(written) else normalise_remote(written)}
        for spelling in (each.lower() for each in spellings if each):
            if any(fnmatchcase(each, spelling) or fnmatchcase(each + "/", spelling) for each in candidates):
                return True
    return False
