"""`daemon`"""

import signal
from contextlib import suppress

import click

from backlore.cli.options import pass_home
from backlore.home import Home
from backlore.logs import ACTIVITY, log
from backlore.settings import Settings
from backlore.terminal import say


@click.command()
@click.option(
    "--watch",
    "roots",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="Also record the code and document files that change in this folder.",
)
@click.option(
    "--settle",
    type=click.FloatRange(0, 3600),
    default=3.0,
    show_default=True,
    metavar="SECONDS",
    help="How long a file must stay unchanged before it is read.",
)
@pass_home
def daemon(home: Home, roots: tuple[str, ...], settle: float) -> None:
    """Stay in the foreground, and take in each client's transcripts as they change. Ctrl-C ends it."""
    from backlore.analysis.pipeline.daemon import Daemon

    def report(message: str) -> None:
        say(message)
        log(home, ACTIVITY, f"daemon: {message}")

    Settings(home)  # a fault in them ends the command now; later ones are waited out
    home.create()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        Daemon(home, roots, settle, report).run()
