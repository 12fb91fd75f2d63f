"""Decides whether a question's matches are worth interrupting for."""

from __future__ import annotations

import math

from backlore.search.weights import weigh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from backlore.search.match import Match
    from backlore.search.query import Question
    from backlore.search.weights import Weights

_MOST_MASS = 28


def gate_features(question: Question, match: Match) -> dict[str, float]:
    # A long prompt shares some words with anything, so its weight counts only so far.
    together = match.features["best_window"] * min(question.mass, _MOST_MASS)
    return {"bias": 1.0, "often": match.features["often"], "together": math.log1p(together) / 4}


def on_subject(matches: list[Match], subject: set[str]) -> list[Match]:
    return [match for match in matches if any(word.stem in subject for word in match.found)]


def strong(question: Question, matches: list[Match], weights: Weights) -> list[Match]:
    return [match for match in matches if weigh(gate_features(question, match), weights["gate"]) >= 0]


def really_matching(question: Question, matches: list[Match]) -> list[Match]:
    return matches
