"""Keeps a helper process from outliving the one that it works for."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

_POLL_SECONDS = 0.2


def end_with(process_id: int, last_act: Callable[[], object] = lambda: os._exit(1)) -> None:
    """Call `last_act` on a thread of its own once that process has ended, however it ended."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(process_id)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_SECONDS)
        last_act()

    threading.Thread(target=watch, daemon=True).start()
