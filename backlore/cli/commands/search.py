"""`search`"""

import click

from backlore.cli.commands.recall import recall

search = click.Command("search", params=recall.params, callback=recall.callback, help="The same as `recall`.")
