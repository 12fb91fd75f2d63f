"""`completion`"""

import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands and options in a shell.

    For bash or zsh, add this to its start-up file: eval "$(backlore completion bash)"
    """
    from click.shell_completion import BashComplete, FishComplete, ZshComplete

    completer = {each.name: each for each in (BashComplete, FishComplete, ZshComplete)}[shell]
    click.echo(completer(ctx.find_root().command, {}, "backlore", "_BACKLORE_COMPLETE").source())
