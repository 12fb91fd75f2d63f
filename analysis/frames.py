"""Query results as polars frames."""

import polars as pl

from backlore.warehouse.connection import Connection


def frame(db: Connection, query: str) -> pl.DataFrame:
    return pl.DataFrame(db.sql(query).to_arrow_table())
