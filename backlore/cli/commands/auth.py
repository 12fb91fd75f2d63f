"""`auth status`"""

from contextlib import closing

import click

from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_record
from backlore.home import Home


@click.group()
def auth() -> None:
    """The connection to Trix."""


@auth.command()
@json_option
@pass_home
def status(home: Home, as_json: bool) -> None:
    """Check the key in TRIX_API_KEY with the service. Exits 1 unless it is accepted."""
    from backlore.push.trix import Account, Trix

    account, authenticated = Account.from_environment(), False
    try:
        with closing(Trix(home, account)) as trix:
            trix.check_key()
        authenticated = True
    finally:
        record = {"base_url": account.base_url, "key_set": bool(account.key), "authenticated": authenticated}
        print_record(record, as_json)
