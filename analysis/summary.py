"""Picks the sentences that a person would want back: the goal, the lessons and the outcome."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from analysis.shortlist import Said
from analysis.topics import telling_words
from analysis.wording import capitalised, clipped, tidy

MAX_SUMMARY = 1200
_MAX_LINE, _MAX_GOAL = 320, 260
_MAX_LINES = 7
_LEAST_WORTH = 1.8
_SHORT_LIST = 10

LEANS_BACK = re.compile(
    r"(?i)(?:this|that|these|those|it|they|so|but|and|however|instead|which|both|then|otherwise"
    r"|because|without these)\b"
    r"|これ[^か]|それ|この|その|그래서|이는|这|所以|因此"
)


class Line(NamedTuple):
    turn: int
    label: str
    text: str

    def __str__(self) -> str:
        return f"{self.label} (turn {self.turn}): {self.text}"


def summarise(said: Sequence[Said], theme: Counter[str], commit: Line | None) -> list[Line]:
    """The goal, then the other lines in the order spoken.

    `theme` counts the session's words. `commit` stands in for an outcome that nobody reported.
    """
    ranked = _ranked(said, theme)
    # In a short session there is little to choose from, and room for all of it.
    least = _LEAST_WORTH if len(said) > _SHORT_LIST else 1
    lessons = [each for worth, each in ranked if each.label != "Outcome" and worth >= least]
    outcomes = [each for worth, each in ranked if each.label == "Outcome" and worth >= least - 0.8]
    rest = [each for worth, each in ranked if worth >= (_LEAST_WORTH if each.label == "Outcome" else least)]
    lines = [goal] if (goal := _goal(said)) else []
    room = MAX_SUMMARY - len(str(goal))
    tried: list[Said | Line] = []
    told: list[set[str]] = []
    for each in (*lessons[:2], *(outcomes[:1] or [commit]), *lessons[2:3], *rest):
        if each is None or room < 100 or len(lines) == _MAX_LINES or each in tried:
            continue
        tried.append(each)
        line = each if isinstance(each, Line) else Line(each.turn, str(each.label), _standing_alone(each))
        words = set(telling_words(line.text))
        retold = any(len(words & other) > max(0.6 * min(len(words), len(other)), 2) for other in told)
        quoted = any(line.text[:50] in other.text or other.text[:50] in line.text for other in lines)
        if line.text and len(str(line)) < room and not retold and not quoted:
            lines.append(line)
            told.append(words)
            room -= len(str(line)) + 1
    return sorted(lines, key=lambda line: (line.label != "Goal", line.turn, line.label == "Outcome"))


def _goal(said: Sequence[Said]) -> Line | None:
    """The first request that is longer than a greeting."""
    first = None
    for turn, message in groupby((each for each in said if each.opens_request), lambda each: each.turn):
        if text := _joined([each.text for each in message if not (each.before and each.text.endswith(":"))], _MAX_GOAL):
            first = first or Line(turn, "Goal", text)
            if len(text.encode()) >= 16:
                return Line(turn, "Goal", text)
    return first


def _ranked(said: Sequence[Said], theme: Counter[str]) -> list[tuple[float, Said]]:
    """Best first. A sentence gains by being about what the session is about, and loses to others of its kind."""
    weighed = []
    for each in said:
        if each.label:
            words = set(telling_words(f"{each.text} {each.after}" if _announces(each) else each.text))
            central = sum(min(theme[word] - 1, 4) for word in words if word in theme)
            is_bare = len(words) < (1 if each.role == "user" or len(said) <= _SHORT_LIST else 3)
            weighed.append((each.worth + min(central / 16, 1) - 0.3 - 2 * is_bare, each))
    taken: Counter[str | None] = Counter()
    ranked = []
    for worth, each in sorted(weighed, key=lambda pair: -pair[0]):
        ranked.append((worth - 0.25 * taken[each.label], each))
        taken[each.label] += 1
    return sorted(ranked, key=lambda pair: -pair[0])


def _announces(sentence: Said) -> bool:
    return len(sentence.text.encode()) < 70 or sentence.text.endswith(":")


def _standing_alone(sentence: Said) -> str:
    """With the sentence that it leans on, or the one that it announces."""
    text = tidy(sentence.text)
    if LEANS_BACK.match(text) and sentence.before:
        before = clipped(tidy(sentence.before), max(_MAX_LINE - len(text), 100))
        return _joined([before, text], _MAX_LINE + 60, at_least=2)
    return _joined([text, sentence.after] if _announces(sentence) else [text], _MAX_LINE, at_least=2)


def _joined(texts: Sequence[str], limit: int, at_least: int = 1) -> str:
    """As many whole sentences as fit."""
    joined = ""
    for count, text in enumerate(filter(None, map(tidy, texts))):
        if count >= at_least and len(joined) + len(text) > limit and len(joined) > limit // 4:
            break
        stop = "" if not joined or joined[-1] in '.!?:,;…—。！？"”' else "."
        joined = f"{joined}{stop} {capitalised(text)}".lstrip()
    return clipped(joined, limit).removesuffix(":")
