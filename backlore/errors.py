"""Faults that the user can mend. Each is shown as one line, with no traceback."""


class BackloreError(Exception):
    """The message names the cause and, where there is one, the fix."""


class StoreBusyError(BackloreError):
    """Another process kept the store for too long. Trying again may help."""
