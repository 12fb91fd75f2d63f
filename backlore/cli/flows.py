"""Lets a command run a Prefect flow, which it may not import."""

import importlib
from typing import Any

from backlore.home import Home


def run_flow(home: Home, flow: str, /, **parameters: Any) -> Any:
    """Run a flow such as `flows.backfill:backfill` on this store. Returns what it returns and raises what it raises.

    The parameters are JSON values. The Prefect server records them, so none may hold a key or a transcript's text.
    """
    return importlib.import_module("flows.launch").launch(home, flow, parameters)
