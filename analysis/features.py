"""The numbers that a session is scored on."""

import polars as pl

from analysis.frames import frame
from backlore.store.warehouse import Connection

_said, _by_user = pl.col("role") != "plan", pl.col("role") == "user"
# Each feature, and the component of the score that it belongs to.
COMPONENTS = {
    "cause": "root_causes",
    "reason": "decisions",
    "decision": "decisions",
    "trap": "traps",
    "failed": "failed_approaches",
    "rule": "rules_and_corrections",
    "correction": "rules_and_corrections",
    "discussion": "substance",
}


def features_of(sessions: pl.DataFrame, sentences: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """One row for each session: `id` and a column for each feature."""
    counts = sentences.group_by("id").agg(
        *[(pl.col(name) & _said).sum() for name in ("cause", "reason", "decision", "trap", "failed")],
        *[(pl.col(name) & _by_user).sum() for name in ("rule", "correction")],
        discussion=_said.sum(),
    )
    table = sessions.select("id").join(counts, on="id", how="left", maintain_order="left")
    return table.with_columns(pl.exclude("id").fill_null(0).cast(pl.Float64).log1p().round(4))


def stored_features(db: Connection) -> pl.DataFrame:
    """The same frame for every session in the warehouse, ordered by `id`."""
    columns = ", ".join(f"coalesce(max(value) FILTER (name = '{name}'), 0) AS \"{name}\"" for name in COMPONENTS)
    return frame(db, f"SELECT id, {columns} FROM feature_values GROUP BY id ORDER BY id")
