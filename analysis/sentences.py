"""Cuts the dialogue into sentences of prose, and marks each with the cues that it holds."""

import polars as pl

from analysis.cues import CUES

_FENCED_CODE = r"(?s)```.*?(?:```|\z)"
_SENTENCE_END = r"([^ .][^ .][.!?][*\x22)]{0,2}) +|([。！？])"
_LIST_MARK = r"^(?:[-*+•>#]+ +|[0-9]{1,2}[.)] +|\[[ x]\] +)+"


def sentences_of(events: pl.DataFrame) -> pl.DataFrame:
    """`id`, `turn`, `role`, `text` and one column for each cue, in the order spoken. A repeat is left out."""
    text = pl.col("text")
    return (
        events.lazy()
        .filter(pl.col("role").is_in(["user", "assistant", "plan"]))
        .select(
            "id",
            "turn",
            "role",
            text.str.replace_all(_FENCED_CODE, "\n").str.replace_all(_SENTENCE_END, "$1$2\n").str.split("\n"),
        )
        .explode("text")
        .with_columns(text.str.strip_chars().str.replace(_LIST_MARK, "").str.replace_all("**", "", literal=True))
        .filter(text.str.len_bytes() > 1)
        .with_columns(lower=text.str.to_lowercase().str.replace_all("’", "'", literal=True))
        .unique(["id", "lower"], keep="first", maintain_order=True)
        .with_columns(**{name: pl.col("lower").str.contains(pattern) for name, pattern in CUES.items()})
        .collect()
    )
