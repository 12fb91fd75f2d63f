"""Finds the passages of a matching memory that are likeliest to hold the answer."""

from __future__ import annotations

import math

from backlore.search.match import Match
from backlore.search.part import CONCLUSION, HEAD
from backlore.search.weights import weigh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from backlore.search.weights import Weights

_LETTERS = bytes.maketrans(bytes(range(ord("a"), ord("z") + 1)), b"a" * 26)
# How a question asks for a kind of answer, and how a passage shows one of that kind.
_KINDS: tuple[tuple[tuple[str, ...], Callable[[str], bool]], ...] = (
    (("file", "where"), lambda text: b"a.a" in text.encode().translate(_LETTERS)),
    (("why", "caus"), lambda text: "cause" in text or " so " in text or "since " in text),
    (
        ("function", "helper", "method", "flag", "option", "name", "setting", "command", "variable", "field"),
        lambda text: "`" in text,
    ),
)


class Quote:
    def __init__(self, place: int, passage: tuple[int, str, str], features: dict[str, float]) -> None:
        self.place, self.features = place, features
        self.turn, role, self.text = passage
        self.role = "assistant" if role == CONCLUSION else role
        self.chance = 0.0  # of being the answer, if this memory has it


def quotes(match: Match, weights: Weights, weighed: int = 40) -> list[Quote]:
    """Of the `weighed` passages that match best, the likeliest first."""
    passages, shares, windows, nearness = match.part.passages(), match.shares, match.windows, match.nearness
    last, best_share = len(passages) - 1, max(shares[HEAD:], default=0) or 1
    wanted = [sign for cues, sign in _KINDS if any(cue in match.question.text for cue in cues)]
    summarised = [line.partition("): ")[2][5:45] for line in match.entry.summary.split("\n") if len(line) > 45]
    # For each passage: how far into its message it is, and how well the prompt before it matched.
    depths, prompts = [0] * HEAD, [0.0] * HEAD
    for place in range(HEAD, last + 1):
        turn, role, _ = passages[place - 1]
        depths.append(depths[-1] + 1 if turn == passages[place][0] else 0)
        prompts.append(max(shares[place - 1], prompts[-1] / 2) if role == "user" else prompts[-1])
    found = []
    places = sorted(range(HEAD, last + 1), key=lambda place: -(windows[place] + shares[place] + nearness[place]))
    for place in places[:weighed]:
        _, role, text = passages[place]
        features = {
            "share": shares[place] / best_share / 4,
            "window": windows[place],
            "nearness": nearness[place],
            "prompt": prompts[place],
            "user": (role == "user") / 4,
            "plan": (role == "plan") / 4,
            "conclusion": (role == CONCLUSION) / 4,
            "summarised": any(line and line in text for line in summarised) / 4,
            "of_the_kind": any(sign(text) for sign in wanted) / 4,
            "names_code": min(text.count("`"), 4) / 16,
            "size": math.log(len(text) + 20) / 4,
            "depth": math.log1p(min(depths[place], 12)) / 4,
            "lateness": place / last / 4,
        }
        found.append(Quote(place, passages[place], features))
    odds = [math.exp(weigh(quote.features, weights["quote"])) for quote in found]
    total = sum(odds)
    for quote, each in zip(found, odds, strict=True):
        quote.chance = each / total
    return sorted(found, key=lambda quote: -quote.chance)
