"""Decides whether matches are real, and whether they are worth interrupting a session for."""

from __future__ import annotations

import math

from backlore.search.weights import weigh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from backlore.search.match import Match
    from backlore.search.query import Question
    from backlore.search.weights import Weights

_MOST_MASS = 28
# A share of the query's weight, plus a cosine.
_REAL_MATCH, _REAL_MATCH_WHEN_LONG, _REAL_MATCH_IN_WORDS = 0.9, 0.5, 0.1
_SHORT_QUERY, _LESS_FOR_A_WORD = 5, 0.03


def gate_features(question: Question, match: Match) -> dict[str, float]:
    # A long prompt shares some words with anything, so its weight counts only so far.
    together = match.features["best_window"] * min(question.mass, _MOST_MASS)
    return {"bias": 1.0, "often": match.features["often"], "together": math.log1p(together) / 4}


def on_subject(matches: list[Match], subject: set[str]) -> list[Match]:
    return [match for match in matches if any(word.stem in subject for word in match.found)]


def strong(question: Question, matches: list[Match], weights: Weights) -> list[Match]:
    return [match for match in matches if weigh(gate_features(question, match), weights["gate"]) >= 0]


def really_matching(question: Question, matches: list[Match]) -> list[Match]:
    """Nothing, unless some memory has much of the query in words and in meaning together.

    "sourdough starter" shares a word with many a project. Less is asked of a long query, and of one that is not in
    English, whose meaning the vectors do not know.
    """
    needed = max(_REAL_MATCH - _LESS_FOR_A_WORD * max(len(question.words) - _SHORT_QUERY, 0), _REAL_MATCH_WHEN_LONG)
    needed = question.known * needed + (1 - question.known) * _REAL_MATCH_IN_WORDS
    is_real = any(match.features["anywhere"] + question.known * max(match.nearness) >= needed for match in matches)
    return matches if is_real else []
