"""Rotating, redacted logs. Libraries load only when a line is written."""

import os

from backlore.home import Home

ACTIVITY = "ai-cli"
HOOK_ERRORS = "hooks-error"
API = "api"
MAX_BYTES = 1_000_000
BACKUPS = 3


def log(home: Home, name: str, message: str) -> None:
    """Add one line to `logs/<name>.log`. A log that cannot be written never fails the work."""
    import contextlib
    import logging.handlers

    from backlore.policy.redaction import Redactor

    with contextlib.suppress(OSError):
        path = os.path.join(home.subfolder("logs"), f"{name}.log")
        handler = logging.handlers.RotatingFileHandler(path, maxBytes=MAX_BYTES, backupCount=BACKUPS, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s [%(process)d] %(message)s"))
        logging.raiseExceptions = False
        with contextlib.closing(handler):
            handler.handle(logging.makeLogRecord({"msg": " ".join(Redactor()(message).split())}))
