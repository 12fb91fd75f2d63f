"""Narrows each session to the sentences that a summary might use, each with a first estimate of its worth."""

from itertools import groupby
from typing import NamedTuple

import polars as pl

from analysis.cues import cue
from analysis.sentences import ENGINE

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
_LOGISTICS = cue(
    r"""pending|queued|waiting|still running|pre-?existing|unrelated|not (?:related|caused by|affected)|sandbox(?:ed)?
    (?:our|my) changes?|work(?:ing )?tree|rebased?|merge (?:conflicts?|commit)|review threads?|let me know|want me to
    if you(?:'d)? (?:want|like)|would you like|pushed|(?:un)?committed|untracked|(?:un)?staged|lint(?:er|ing)?
    typecheck|(?:tests?|checks?|suite)(?: [a-z]+){0,2} (?:pass(?:e[sd]|ing)?|green)|(?:validated|verified) with
    (?:opened|created|updated|merged|published)(?: a| the)?(?: draft)? \[?pr|pr merged|replied|checked out|looks good
    ready.(?:for|to|pr)|(?:new|unit) test (?:expected|failed)|failures? are in|i (?:now )?have (?:a|all|enough)
    ^(?:i (?:pulled|ran|read|looked)|here(?:'s| is| are)|summary|validation|verification|ran|commit|all done)""",
    "^(?:using `|branch:|pr:|status:)|푸시|커밋|コミット|プッシュ|已提交|已推送",
)
_BECAUSE = cue("because|due to", "ため|ので|때문|因为|由于")
_DOUBT = cue("likely|might|maybe|probably|possibly|seems?|suspect|could be|may be|^if")
_CHANGE = cue("^(?:i |we )?(?:implemented|fixed|added|changed|replaced|removed|switched|moved|fix)|the fix|now [a-z]+s")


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
            after=pl.when((follows & ~pl.col("narration")).shift(-1)).then(text.shift(-1)).otherwise(pl.lit("")),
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
        .collect(engine=ENGINE)
    )
    return {id_: [Said._make(row[1:]) for row in rows] for id_, rows in groupby(listed.iter_rows(), lambda row: row[0])}


def _label() -> pl.Expr:
    lesson, role, nth = pl.col("lesson"), pl.col("role"), pl.col("nth")
    # Deep in a session, a fault and a "so" in one sentence are as often the cure as the cause.
    unsure = (lesson == "Root cause") & ~pl.col("cause") & ~pl.col("early") & ~pl.col("lower").str.contains(_BECAUSE)
    lesson = pl.when(unsure).then(pl.lit("Outcome")).otherwise(lesson)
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
