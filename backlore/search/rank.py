"""Orders what BM25 proposed, by fitted weights over words, their relatives and vectors, with gentle priors."""

from __future__ import annotations

from backlore.search.match import Match
from backlore.search.weights import weigh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from backlore.search.index import Clauses, Index
    from backlore.search.query import Question
    from backlore.search.weights import Weights

# In the units of the score, which is a log-odds: together these settle close calls and no more.
_FOR_A_POINT_OF_IMPORTANCE = 0.03
_FOR_BEING_NEWEST = 0.1
_HALF_LIFE_SECONDS = 180 * 86400
_FOR_A_NOTE = 0.5
# A match through related words alone must be near in meaning too.
_NEAR_ENOUGH = 0.3


def ranked(index: Index, question: Question, clauses: Clauses, weights: Weights, candidates: int) -> list[Match]:
    """The best part of each matching memory, best first. BM25 proposes this many sessions, and fewer others."""
    parts = index.sessions.candidates(question, clauses, candidates)
    parts += index.short.candidates(question, clauses, candidates * 2 // 3)
    matches = [Match(question, part) for part in parts]
    newest = max((match.entry.time for match in matches), default=0)
    for match in matches:
        entry = match.entry
        match.score = (
            weigh(match.features, weights["rank"])
            + _FOR_A_POINT_OF_IMPORTANCE * entry.importance_score
            + _FOR_BEING_NEWEST * 0.5 ** ((newest - entry.time) / _HALF_LIFE_SECONDS)
            + _FOR_A_NOTE * entry.is_note
        )
    best: dict[str, Match] = {}
    for match in sorted(matches, key=lambda each: (-each.score, each.entry.id)):
        if match.found or max(match.nearness) >= _NEAR_ENOUGH:
            best.setdefault(match.entry.id, match)
    return list(best.values())
