"""Lets a command run a Prefect flow."""

import importlib.util
from typing import Any

import click

from backlore.errors import BackloreError, needs_extra
from backlore.home import Home


def run_flow(home: Home, flow: str, /, **parameters: Any) -> Any:
    """Run a flow such as `backlore.flows.backfill:backfill` on this store, and return its result.

    The parameters are JSON values. The Prefect server records them, so none may hold a key or a transcript's text.
    """
    from backlore.flows.launch import launch

    return launch(home, flow, parameters)


def _scheduler_address(text: str) -> str:
    if not importlib.util.find_spec("prefect_dask"):
        raise BackloreError(f"--dask {needs_extra('dask')}")
    if not text.strip().rpartition(":")[2].isdecimal():
        raise ValueError(f"'{text}' is not a scheduler's address such as tcp://127.0.0.1:8786")
    return text.strip()


dask_option = click.option(
    "--dask", type=_scheduler_address, metavar="ADDRESS", help="Analyse on this Dask cluster, in a Prefect flow."
)
