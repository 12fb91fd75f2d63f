"""Narrows each session to the sentences that a summary might use, each with a first estimate of its worth."""

from itertools import groupby
from typing import NamedTuple

import polars as pl

_OPENING_SENTENCES = 5
_LISTED_OF_A_SORT = 12
_WORTH = {
    "Rule": 2.2,
    "Correction": 1.4,
    "Trap": 1.1,
    "Failed approach": 1,
    "Root cause": 0.8,
    "Decision": 0.9,
    "Outcome": 0.4,
}

# The day's logistics, which are of no use a month later.
_LOGISTICS = (
    r"(?-u:\b)(?:pending|queued|waiting|still running|pre-?existing|unrelated|not (?:related|caused by)|(?:our|my) changes?"
    r"|sandbox(?:ed)?|work(?:ing )?tree|rebased?|merge (?:conflicts?|commit)|review threads?|let me know|want me to"
    r"|if you(?:'d)? (?:want|like)|would you like|pushed|(?:un)?committed|untracked|(?:un)?staged|lint(?:er|ing)?|typecheck"
    r"|(?:tests?|checks?|suite)(?: [a-z]+){0,2} (?:pass(?:e[sd]|ing)?|green)|(?:validated|verified) with|ready.(?:for|to|pr)"
    r"|(?:opened|created|updated|merged|published)(?: a| the)?(?: draft)? \[?pr|pr merged|replied|reply:|checked out|looks good"
    r"|(?:new|unit) tests? (?:expected|failed)|failures? (?:are|is) in|i (?:now )?have (?:a|all|enough|everything))(?-u:\b)"
    r"|^(?:i (?:pulled|ran|read|looked)|using `|here(?:'s| is| are)|summary|validation|verification|ran |branch:|commit|pr:|status:|all (?:done|set|clean))"
    r"|푸시|커밋|コミット|プッシュ|已提交|已推送"
)
_DOUBT = r"(?-u:\b)(?:likely|might|maybe|probably|possibly|seems?|suspect|could be|may be)(?-u:\b)|^if "
_CHANGE = r"^(?:i |we )?(?:implemented|fixed|added|changed|replaced|removed|switched|moved)|the fix|^fix:| now [a-z]+s "


class Said(NamedTuple):
    turn: int
    role: str
    text: str
    before: str  # the neighbouring sentences of the same message
    after: str
    label: str | None  # a kind of lesson, or "Outcome"; none for a sentence that is listed only as part of a request
    worth: float
    opens_request: bool


def shortlists(sentences: pl.DataFrame) -> dict[str, list[Said]]:
    """By session, in the order spoken."""
    text, label, nth, request = pl.col("text"), pl.col("label"), pl.col("nth"), pl.col("opens_request")
    follows = nth > 0
    listed = (
        sentences.lazy()
        .with_columns(
            before=pl.when(follows).then(text.shift()).otherwise(pl.lit("")),
            after=pl.when(follows.shift(-1)).then(text.shift(-1)).otherwise(pl.lit("")),
            # A reply that was cut short by the next prompt, or is a mere acknowledgement, has few sentences.
            reports=pl.col("closing") & (pl.len().over("message") > 2),
        )
        .with_columns(label=_label(), opens_request=(pl.col("role") != "assistant") & (nth < _OPENING_SENTENCES))
        .filter(label.is_not_null() | request)
        .with_columns(worth=_worth().round(3))
        .with_columns(rank=pl.col("worth").rank("ordinal", descending=True).over("id", label == "Outcome"))
        .with_columns(pl.when(pl.col("rank") <= _LISTED_OF_A_SORT).then(label))
        .filter(label.is_not_null() | (request & (request.cum_sum().over("id") <= 2 * _LISTED_OF_A_SORT)))
        .select("id", *Said._fields)
        .collect()
    )
    return {id_: [Said._make(row[1:]) for row in rows] for id_, rows in groupby(listed.iter_rows(), lambda row: row[0])}


def _label() -> pl.Expr:
    lesson, role, nth = pl.col("lesson"), pl.col("role"), pl.col("nth")
    in_plan = (role == "plan") & (pl.col("cause") | (lesson == "Decision"))
    explains = (role == "assistant") & ((pl.col("links") > 1) | pl.col("long"))
    tells = (explains | (pl.col("closing") & (nth < _OPENING_SENTENCES))) & ~pl.col("question") & ~pl.col("narration")
    return pl.when(~pl.col("repeat")).then(
        pl.coalesce(pl.when(pl.col("spoken") | in_plan).then(lesson), pl.when(tells).then(pl.lit("Outcome")))
    )


def _worth() -> pl.Expr:
    label, lower, nth, turn = pl.col("label"), pl.col("lower"), pl.col("nth"), pl.col("turn")
    by_user, reports = pl.col("role") == "user", pl.col("reports")
    merits = (
        label.replace_strict(_WORTH, default=0)
        + 1.0 * ((label == "Root cause") & pl.col("cause"))
        + 0.7 * (reports | by_user)
        + 0.3 * (reports & (nth < 3))
        + 0.3 * (reports & (turn == turn.filter(reports).min().over("id")))  # the answer to the first request
        + 0.4 * lower.str.contains(_CHANGE)
        + 0.3 * pl.col("long")
        + 0.3 * pl.any_horizontal("decision", "design", "fault")
        + 0.2 * lower.str.contains("`", literal=True)
        + 0.15 * pl.col("links").clip(0, 3)
        # A later word beats an earlier one, since early explanations are often guesses.
        + 0.2 * turn / turn.max().over("id")
    )
    flaws = 1.8 * lower.str.contains(_LOGISTICS) + 0.4 * lower.str.contains(_DOUBT) + 0.6 * pl.col("narration")
    return merits - flaws * ~by_user - 0.5 * lower.str.ends_with(":") - 0.3 * (nth > 15)
