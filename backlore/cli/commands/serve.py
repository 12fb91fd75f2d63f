"""`serve`"""

import os

import click

from backlore.cli.options import pass_home, space_option
from backlore.home import Home


def _given_folder(ctx: click.Context, parameter: click.Parameter, given: str | None) -> str | None:
    """An editor with no folder open passes its variable, such as ${workspaceFolder}, empty or unexpanded."""
    if not given or given.startswith("${"):
        return None
    if not os.path.isdir(folder := os.path.realpath(os.path.expanduser(given))):
        raise click.BadParameter(f"there is no folder '{given}'")
    return folder


@click.command()
@space_option("Search and store in this space only, whatever the project.")
@click.option(
    "--cwd",
    "folder",
    type=click.Path(file_okay=False),
    callback=_given_folder,
    help="The project's folder, for a client that starts the server elsewhere.",
)
@pass_home
def serve(home: Home, space: str | None, folder: str | None) -> None:
    """Offer this project's memory to an MCP client, over standard input and output."""
    from backlore.serve.mcp import build_server

    build_server(home, folder, space).run("stdio")
