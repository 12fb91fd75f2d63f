"""Cuts the dialogue into sentences of prose, and marks what each one does."""

import polars as pl

from analysis.cues import CUES

LESSONS = ("Rule", "Root cause", "Failed approach", "Trap", "Correction", "Decision")
_MAX_SENTENCE = 1200
_LONG_SENTENCE_BYTES = 140  # in bytes, a sentence that says as much is about as long in each of the four languages
_MAX_TYPED_BYTES = 1200
_MAX_TYPED_LINES = 8

_FENCED_CODE = r"(?s)```.*?(?:```|\z)"
_LESSON_HEADING = r"(?im-u)^[# ]*((?:the )?(?:root cause|cause|problem|decision|caveat|gotcha)):? *\n+"
_SENTENCE_END = r"([^ .\n][^ .\n][.!?][\x22”]?) +|([。！？])"
_LIST_MARK = r"(?m)^[ \t]*(?:[-*+•>] +|[0-9]{1,2}[.)] +|\[[ x]\] +)+"
_NOT_PROSE = (
    r"^(?:#+ |[|{}<$+]|//|\x22[^ ]*\x22:|\[?[0-9]{2,4}[-:/][0-9]{2}[-:/]|\[[A-Za-z0-9:. ]+\] |at [^ ]+ ?\(|File \x22"
    r"|(?:INFO|WARN|WARNING|ERROR|DEBUG|TRACE|FATAL)[: ]|Caused by: [a-z]+\.|::[a-z-]+\{)|[{};]$"
)
_CHANGE = r"^(?:(?:i|we) (?:also )?[a-z]+ed|i (?:kept|made|left)|[a-z]+ed (?:the|a|an|it|`)|the (?:fix|change|pr) )"
_QUESTION = r"(?:[?？]|[でま]すか。)$|^(?:also |so |and )?(?:should(?:n't)? |is (?:it|th)|does(?:n't)? |(?:why|how) (?:is|do|did|can))"
_PARTICULARS = r"`[^`]*`|[0-9_/][!-~]*"
_WORD = r"[a-z]+|[^\x00-\x7f]{1,2}"

_text, _role, _place = pl.col("text"), pl.col("role"), pl.col("place")


def sentences_of(events: pl.DataFrame) -> pl.DataFrame:
    """One row for each sentence, in the order spoken, with a column for each cue and:

    - `spoken`: said in the conversation, and not part of a plan or of pasted text, though a person's reply may start with a word of their own
    - `message`, `nth`: its message's number, and its own place in that message
    - `lesson`: the kind of lesson that it states, if any
    - `credit`: for a spoken sentence that can earn a score, from 0 if it repeats earlier wording to 1
    """
    marked = (
        _split(events)
        .with_columns(lower=_text.str.to_lowercase().str.replace_all("’", "'", literal=True))
        .with_columns(
            **{name: pl.col("lower").str.contains(pattern) for name, pattern in CUES.items()},
            question=pl.col("lower").str.contains(_QUESTION),
            long=_text.str.len_bytes() > _LONG_SENTENCE_BYTES,
            repeat=~pl.struct("id", pl.col("lower").str.replace_all(_PARTICULARS, "").hash()).is_first_distinct(),
        )
        .with_columns(links=pl.sum_horizontal("reason", "supposition", "contrast", "negation", "sequence"))
        .with_columns(lesson=_lesson())
        .collect()
    )
    return marked.join(_credits(marked), on="place", how="left", maintain_order="left")


def _split(events: pl.DataFrame) -> pl.LazyFrame:
    by_user = _role == "user"
    is_document = by_user & (
        (_text.str.len_bytes() > _MAX_TYPED_BYTES)
        | (_text.str.count_matches("[^\n]\n") > _MAX_TYPED_LINES)
        | _text.str.contains("(?m)^#{1,4} ")
    )
    return (
        events.lazy()
        .filter(_role.is_in(["user", "assistant", "plan"]))
        .select("id", "turn", "role", _text.str.replace_all(_FENCED_CODE, "\n"))
        .with_columns(
            _text.str.replace_many(["**", " vs. ", "\r"], ["", " vs ", ""])
            .str.replace_all(_LIST_MARK, "")
            .str.replace_all(_LESSON_HEADING, "$1: ")
            .str.replace_all(_SENTENCE_END, "$1$2\n")
            .str.split("\n"),
            pasted=is_document,
            follow_up=by_user & (_role != "user").shift().over("id").fill_null(False),
            # The reply that ends a turn reports; those before it mostly narrate.
            closing=(_role == "assistant") & (_role.shift(-1).over("id") != "assistant").fill_null(True),
        )
        .with_row_index("message")
        .explode("text")
        .with_columns(_text.str.strip_chars())
        .filter(_text.str.len_bytes() > 1, ~_text.str.contains(_NOT_PROSE))
        .with_row_index("place")
        .with_columns(
            _text.str.head(_MAX_SENTENCE), nth=_place - pl.when(_starts("message")).then(_place).forward_fill()
        )
        .with_columns(spoken=(_role != "plan") & (~pl.col("pasted") | (pl.col("follow_up") & (pl.col("nth") == 0))))
    )


def _starts(column: str) -> pl.Expr:
    return pl.col(column).ne_missing(pl.col(column).shift())


def _lesson() -> pl.Expr:
    """A sentence states one lesson at most, so that a heap of cues in one sentence earns nothing more."""
    by_user, reason = _role == "user", pl.col("reason")
    never_mind = pl.col("lower").str.contains("never mind", literal=True)
    announces = pl.col("narration") & ~by_user
    reported = pl.when(by_user | _starts("id")).then((by_user & pl.col("fault")).any().over("message")).forward_fill()
    changes = pl.col("lower").str.contains(_CHANGE)
    diagnoses = ~by_user & reason & ~changes & (pl.col("fault") | (reported & pl.col("closing") & (pl.col("nth") < 3)))
    asks = by_user & pl.col("lower").str.contains("find|figure|investigate|look into|調[べ査]|찾아|알아|查|找")
    states = {
        "Rule": (pl.col("rule") & ~never_mind & (by_user | pl.col("closing")))
        | (pl.col("follow_up") & pl.col("preference")),
        "Root cause": ~announces & ~asks & (pl.col("cause") | diagnoses),
        "Failed approach": pl.col("failed") & ~announces,
        "Trap": pl.col("trap") & ~announces,
        "Correction": pl.col("follow_up") & pl.col("correction"),
        "Decision": pl.col("decision") & (reason | pl.col("supposition")) & ~(announces & ~pl.col("closing")),
    }
    kind = pl.coalesce(pl.when(states[name]).then(pl.lit(name)) for name in LESSONS)
    return pl.when(~pl.col("question")).then(kind)


def _credits(sentences: pl.DataFrame) -> pl.DataFrame:
    """A sentence earns by its share of new word pairs, so a template with a word or a number changed earns once."""
    claims = pl.col("lesson").is_not_null() | (pl.col("links") > 1)
    word, pair = pl.col("word"), pl.col("pair")
    return (
        sentences.lazy()
        .filter("spoken", claims | pl.any_horizontal("long", "design", "opinion", "concession"))
        .select("place", session=pl.col("id").hash(), word=pl.col("lower").str.extract_all(_WORD))
        .explode("word")
        .with_columns(word.hash())
        .with_columns(pair=pl.col("session") ^ (word // 2) ^ word.shift())
        .filter(pl.col("place") == pl.col("place").shift())
        .with_columns(pair.is_first_distinct())
        .group_by("place")
        # Eighths add up exactly, in whatever order.
        .agg(credit=((pair.mean() - 0.3) / 0.4 * 8).round().clip(0, 8) / 8)
        .collect()
    )
