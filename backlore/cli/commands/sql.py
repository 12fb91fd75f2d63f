"""`sql`"""

import math

import click

from backlore.cli.options import json_option, pass_home
from backlore.cli.output import print_rows
from backlore.errors import BackloreError
from backlore.home import Home


@click.command()
@click.argument("query")
@json_option
@pass_home
def sql(home: Home, query: str, as_json: bool) -> None:
    """Run a read-only query on the warehouse."""
    import duckdb

    from backlore.warehouse.connection import rows, snapshot

    with snapshot(home) as db:
        db.execute("SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true")
        try:
            kinds = [statement.type for statement in db.extract_statements(query)]
            if kinds not in ([duckdb.StatementType.SELECT], [duckdb.StatementType.EXPLAIN]):
                raise BackloreError("sql is read-only and takes one query, such as: SELECT * FROM sessions")
            found = rows(db, query)
        except duckdb.Error as error:
            raise BackloreError(str(error).partition("\n\nLINE")[0]) from None
    for row in found:  # JSON has no NaN or infinity
        row.update({name: None for name, value in row.items() if isinstance(value, float) and not math.isfinite(value)})
    print_rows(found, as_json)
