"""`serve`"""

import os

import click

from backlore.cli.options import pass_home, space_option
from backlore.home import Home


@click.command()
@space_option("Search and store in this space only, whatever the project.")
@click.option(
    "--cwd",
    "folder",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="The project's folder, for a client that starts the server elsewhere.",
)
@pass_home
def serve(home: Home, space: str | None, folder: str | None) -> None:
    """Offer this project's memory to an MCP client, over standard input and output."""
    from backlore.serve.mcp import build_server

    build_server(home, folder or os.getcwd(), space).run("stdio")
