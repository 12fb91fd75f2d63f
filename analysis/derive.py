"""From sessions' events to all that is derived from them."""

import polars as pl

from analysis.features import features_of
from analysis.scorer import Scorer
from analysis.sentences import sentences_of
from analysis.version import Analyser
from backlore.store.batch import Derived


def derive(sessions: pl.DataFrame, events: pl.DataFrame, analyser: Analyser) -> Derived:
    """`sessions` has `id`, `cwd` and `client_title`; `events` has the columns of the `events` table, in turn order."""
    said = events.filter(pl.col("role").is_in(["user", "assistant", "plan"]))
    counted = said.group_by("id").agg(
        characters=pl.col("text").str.len_chars().sum().cast(pl.Float64), goal=pl.col("text").first()
    )
    edited = (
        events.filter(pl.col("action").is_in(["write", "edit"]))
        .group_by("id")
        .agg(files=pl.col("file").drop_nulls().unique().sort())
    )
    table = sessions.join(counted, on="id", how="left").join(edited, on="id", how="left")
    wide = features_of(sessions, sentences_of(events), events)
    table = table.join(
        Scorer.from_json(analyser.weights)
        .score(wide)
        .select("id", "importance_score", components=pl.struct(pl.exclude("id", "importance_score"))),
        on="id",
    )
    no_words = pl.lit([], dtype=pl.List(pl.String))
    analyses = table.select(
        "id",
        analyser=pl.lit(analyser.version),
        title=pl.col("goal").fill_null("").str.head(80),
        summary=pl.col("goal").fill_null("").str.head(400),
        topics=no_words,
        tags=no_words,
        files=pl.col("files").fill_null(no_words),
        importance_score="importance_score",
        components=pl.col("components").struct.json_encode(),
    )
    features = wide.unpivot(index="id", variable_name="name")
    entities = edited.explode("files").select("id", kind=pl.lit("file"), text="files", mentions=pl.lit(1))
    return Derived(analyses.to_arrow(), features.to_arrow(), entities.to_arrow())


def warm_up() -> None:
    """Import and build all that `derive` needs, so that it can overlap with other work."""
