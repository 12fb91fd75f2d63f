"""Narrows each session to the sentences that a summary might use, each with a first estimate of its worth."""

from itertools import groupby
from typing import NamedTuple

import polars as pl

from backlore.analysis.text.cues import cue, only
from backlore.analysis.text.lasting import LIKELY
from backlore.analysis.text.sentences import ENGINE, LESSONS, OPENING_SENTENCES

_LISTED_LESSONS, _LISTED_OUTCOMES, _LISTED_REQUESTS = 12, 4, 24
_WORTH = {"Rule": 1.2, "Correction": 0.6, "Trap": 0.3, "Failed approach": 0.4, "Root cause": 0.3, "Decision": 0.3}
_DOUBT = cue("likely|might|maybe|probably|possibly|seems?|suspect|could be|may be|^if|suggests")
_PREDICTION = cue("(?:won't|will not|wouldn't|would not|doesn't|does not) (?:work|help|fix|solve)")
_ERRAND = cue("^(?:(?:wait|ok|also),? )?(?:(?:can|could) (?:you|we)|why)")
_OF_TESTS = cue("tests?|coverage|docs|readme|changelog|comments?")


class Said(NamedTuple):
    turn: int
    role: str
    text: str
    before: str  # the neighbouring sentences of the same message
    after: str
    label: str | None  # a kind of lesson, "Finding" or "Outcome"; none for a sentence listed only as part of a request
    worth: float
    opens_request: bool


def shortlists(sentences: pl.DataFrame) -> dict[str, list[Said]]:
    """By session, in the order spoken."""
    text, label, nth, request = pl.col("text"), pl.col("label"), pl.col("nth"), pl.col("opens_request")
    follows = nth > 0
    room = pl.when(label == "Outcome").then(_LISTED_OUTCOMES).otherwise(_LISTED_LESSONS)
    listed = (
        sentences.lazy()
        .with_columns(
            before=pl.when(follows).then(text.shift()).otherwise(pl.lit("")),
            after=pl.when((follows & ~pl.col("narration")).shift(-1)).then(text.shift(-1)).otherwise(pl.lit("")),
            # A reply that was cut short by the next prompt, or is a mere acknowledgement, has few sentences.
            reports=pl.col("closing") & (pl.len().over("message") > 2),
        )
        .with_columns(label=_label(), opens_request=(pl.col("role") != "assistant") & (nth < OPENING_SENTENCES))
        .filter(label.is_not_null() | request)
        .with_columns(worth=_worth().round(3))
        .with_columns(rank=pl.col("worth").rank("ordinal", descending=True).over("id", label == "Outcome"))
        .with_columns(pl.when(pl.col("rank") <= room).then(label))
        .filter(label.is_not_null() | (request & (request.cum_sum().over("id") <= _LISTED_REQUESTS)))
        .select("id", *Said._fields)
        .collect(engine=ENGINE)
    )
    return {id_: [Said._make(row[1:]) for row in rows] for id_, rows in groupby(listed.iter_rows(), lambda row: row[0])}


def _label() -> pl.Expr:
    """A kind is named only on a clear sign of it. Any other lesson is a finding."""
    lesson, role, likely = pl.col("lesson"), pl.col("role"), pl.col("lasting") > LIKELY
    by_user, cause, fault, change = role == "user", pl.col("cause"), pl.col("fault"), pl.col("change")
    reported = (role == "assistant") & pl.col("closing") & ~pl.col("narration")
    # Deep in a session, a fault and a "so" in one sentence are as often the cure as the cause.
    answers = pl.col("early") & reported & ~pl.col("insistence") & ~pl.col("supposition")
    diagnosis = cause | answers | (pl.col("because") & fault)
    # An error message says "must" too.
    quoted = by_user & ~pl.col("rule") & (fault | pl.col("symptom")) & pl.col("lower").str.contains(": ", literal=True)
    planned = cause | (likely & pl.any_horizontal("decision", "because", "fault"))
    tests = [
        ("Outcome", reported & change & ~cause & lesson.ne_missing("Decision")),
        ("Trap", (lesson == "Failed approach") & only(pl.col("failed")).str.contains(_PREDICTION)),
        ("Finding", ((lesson == "Root cause") & ~diagnosis) | ((lesson == "Decision") & pl.col("early") & fault)),
        *((name, lesson == name) for name in LESSONS),
        ("Decision", likely & by_user & pl.col("follow_up") & pl.col("insistence")),
        ("Decision", likely & ~by_user & pl.col("decision") & pl.any_horizontal("insistence", "design")),
        ("Root cause", likely & fault & answers),
        ("Outcome", ~likely & reported & ~pl.col("reason") & (pl.col("nth") < 2)),
        ("Finding", ~by_user),
    ]
    is_fit = pl.col("lasting").is_not_null() & ~pl.col("question") & ~quoted
    return pl.when(is_fit & (pl.col("spoken") | ((role == "plan") & planned))).then(
        pl.coalesce(pl.when(test).then(pl.lit(name)) for name, test in tests)
    )


def _worth() -> pl.Expr:
    label, lower, nth, turn = pl.col("label"), pl.col("lower"), pl.col("nth"), pl.col("turn")
    by_user, reports = pl.col("role") == "user", pl.col("reports")
    merits = (
        2 * pl.col("lasting")
        + label.replace_strict(_WORTH, default=0)
        + 0.6 * ((label == "Root cause") & pl.col("cause"))
        + 0.7 * (reports | by_user)
        + 0.3 * (reports & (nth < 3))
        + 0.2 * (reports & (turn == turn.filter(reports).min().over("id")))  # the answer to the first request
        + 0.5 * (reports & pl.col("change"))
        - 0.5 * ((label == "Outcome") & ~pl.col("change"))
        + 0.2 * pl.col("long")
        + 0.2 * pl.any_horizontal("decision", "fault")
        # A later word beats an earlier one, since early explanations are often guesses.
        + 0.2 * turn / turn.max().over("id")
    )
    flaws = (
        1.4 * pl.col("logistics")
        + 0.4 * lower.str.contains(_DOUBT)
        + 0.6 * pl.col("narration")
        + 0.4 * (lower.str.contains(_OF_TESTS) | pl.col("list_item"))
    )
    # Half of a quotation or of a bracket is a line of wrapped text, and a colon announces what is not prose.
    is_torn = lower.str.count_matches('["()]') % 2 == 1
    is_errand = by_user & ~pl.col("rule") & lower.str.contains(_ERRAND)
    return merits - flaws * ~by_user - 1.5 * (is_torn | is_errand) - 0.8 * lower.str.ends_with(":") - 0.3 * (nth > 15)
