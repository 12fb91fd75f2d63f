"""Finds the passages of a matching memory that are likeliest to hold the answer."""

from __future__ import annotations

import math

from backlore.search.match import Match
from backlore.search.part import HEAD
from backlore.search.rank import weigh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from backlore.search.rank import Weights

_WEIGHED = 40


class Quote:
    def __init__(self, place: int, passage: tuple[int, str, str], features: dict[str, float]) -> None:
        self.place, self.features = place, features
        self.turn, self.role, self.text = passage
        self.chance = 0.0  # of being the answer, if this memory has it


def quotes(match: Match, weights: Weights) -> list[Quote]:
    """Likeliest first."""
    passages, shares, windows, nearness = match.part.passages(), match.shares, match.windows, match.nearness
    last = len(passages) - 1
    # A reply that the user answered, or that ended the session, is a conclusion; the others are running commentary.
    conclusions = {
        passages[place][0]
        for place in range(HEAD, last + 1)
        if passages[place][1] == "assistant" and (place == last or passages[place + 1][1] in ("user", "plan"))
    }
    found = []
    places = sorted(range(HEAD, last + 1), key=lambda place: -(windows[place] + shares[place] + nearness[place]))
    for place in places[:_WEIGHED]:
        turn, role, text = passages[place]
        opens_message = passages[place - 1][0] != turn
        features = {
            "share": shares[place],
            "window": windows[place],
            "share_before": shares[place - 1] if place > HEAD else 0.0,
            "nearness": nearness[place],
            "nearness_before": nearness[place - 1] if place > HEAD else 0.0,
            "user": (role == "user") / 4,
            "plan": (role == "plan") / 4,
            "error": (role == "error") / 4,
            "conclusion": (turn in conclusions) / 4,
            "opens_message": opens_message / 4,
            "size": math.log(len(text) + 20) / 4,
            "names_code": min(text.count("`"), 4) / 16,
            "lateness": place / last / 4,
        }
        found.append(Quote(place, passages[place], features))
    odds = [math.exp(weigh(quote.features, weights["quote"])) for quote in found]
    for quote, each in zip(found, odds, strict=True):
        quote.chance = each / sum(odds)
    return sorted(found, key=lambda quote: -quote.chance)
