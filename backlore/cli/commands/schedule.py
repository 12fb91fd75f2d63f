"""`schedule`"""

import os
from collections.abc import Callable
from typing import Any

import click

from backlore.cli.flows import dask_option
from backlore.cli.options import pass_home, space_option, threshold_option
from backlore.home import Home
from backlore.model.values import space_name


def cron(text: str) -> str | None:
    from datetime import datetime

    from cronsim import CronSim, CronSimError

    if text.strip().lower() == "off":
        return None
    try:
        if len(text.split()) != 5:
            raise CronSimError("it has not five fields")
        CronSim(text, datetime.now())
    except CronSimError as error:
        raise ValueError(f"'{text}' is not a cron schedule such as '0 * * * *' ({str(error).lower()})") from None
    return " ".join(text.split())


def time_zone(name: str) -> str:
    from zoneinfo import available_timezones

    if not (found := [zone for zone in available_timezones() if zone.lower() == name.strip().lower()]):
        raise ValueError(f"'{name}' is not a time zone such as Europe/Paris")
    return found[0]


def _cron_option(flag: str, default: str, what: str) -> Callable[[Any], Any]:
    return click.option(
        flag, type=cron, default=default, show_default=True, metavar="CRON|off", help=f"When to {what}."
    )


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@_cron_option("--cron", "0 * * * *", "backfill")
@_cron_option("--tuning-cron", "20 3 * * 1", "write the tuning report")
@_cron_option("--maintenance-cron", "40 3 * * *", "maintain the store")
@_cron_option("--push-cron", "off", "push; it needs TRIX_API_KEY")
@click.option("--timezone", type=time_zone, default="UTC", show_default=True, metavar="ZONE", help="Of the schedules.")
@click.option("--repo", "repos", multiple=True, metavar="DIR", help="Take in this repository's commits too.")
@space_option("Put the sessions and commits in this space.")
@threshold_option
@click.option("--push-space", type=space_name, multiple=True, metavar="NAME", help="Push this space, not the default.")
@dask_option
@click.option("--port", type=click.IntRange(0, 65535), default=4200, help="Of the local server; a free one if taken.")
@pass_home
def schedule(
    home: Home,
    paths: tuple[str, ...],
    repos: tuple[str, ...],
    space: str | None,
    threshold: float | None,
    push_space: tuple[str, ...],
    timezone: str,
    dask: str | None,
    port: int,
    **crons: str | None,
) -> None:
    """Run the backfill, the tuning report, maintenance and push on schedules, as Prefect deployments.

    With no Prefect API configured, a local server runs for as long as this command does.
    """
    from backlore.flows.schedule import Scheduled, serve
    from backlore.ingest.discover import located
    from backlore.push.trix import Account
    from backlore.settings import Settings

    Settings(home)  # a fault in the settings is better met now than in every run
    request = {"paths": [*map(located, paths)], "repos": [*map(located, repos)], "space": space, "threshold": threshold}
    jobs = [
        Scheduled("backlore.flows.backfill:backfill", crons["cron"], {"request": request, "dask": dask}),
        Scheduled("backlore.flows.tuning:tune", crons["tuning_cron"]),
        Scheduled("backlore.flows.maintenance:maintenance", crons["maintenance_cron"]),
    ]
    if os.environ.get("TRIX_API_KEY"):
        Account.from_environment()
        jobs.append(Scheduled("backlore.flows.push:push", crons["push_cron"], {"spaces": list(push_space)}))
    elif crons["push_cron"]:
        raise click.UsageError("--push-cron needs TRIX_API_KEY")
    serve(home, jobs, timezone, port)
