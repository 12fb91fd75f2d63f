"""Picks the sentences that a person would want back: the goal, the lessons and the outcome."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from backlore.analysis.lessons.shortlist import Said
from backlore.analysis.text.topics import telling_words
from backlore.analysis.text.wording import capitalised, clipped, is_chore, tidy

MAX_SUMMARY = 1200
_MAX_LINE, _MAX_GOAL = 320, 260
_MAX_LINES = 7
_LEAST_WORTH, _LEAST_IF_SHORT = (1.7, 1.5), (0.4, -0.1)  # of a lesson, and of an outcome
_MOST_OF_A_KIND = {"Root cause": 2, "Finding": 3}
_SHORT_LIST = 10

LEANS_BACK = re.compile(
    r"(?i)(?:this|that|these|those|it|they|so|but|and|however|instead|which|both|then|otherwise"
    r"|because|without these|or|same|afterwards?)\b"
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
    lesson, outcome = _LEAST_IF_SHORT if len(said) <= _SHORT_LIST else _LEAST_WORTH
    lessons = [each for worth, each in ranked if each.label != "Outcome" and worth >= lesson]
    outcomes = [each for worth, each in ranked if each.label == "Outcome" and worth >= outcome]
    lines = [goal] if (goal := _goal(said, lessons[:3])) else []
    room = MAX_SUMMARY - len(str(goal))
    told: list[tuple[str, set[str]]] = []
    for each in (*lessons[:2], outcomes[0] if outcomes else commit, *lessons[2:]):
        if each is None or room < 100 or len(lines) == _MAX_LINES:
            continue
        if sum(label == each.label for label, _ in told) == _MOST_OF_A_KIND.get(str(each.label)):
            continue
        line = each if isinstance(each, Line) else Line(each.turn, str(each.label), _standing_alone(each))
        words = set(telling_words(line.text))
        # Two lines of one kind are the likelier to be one lesson in other words.
        retold = any(
            len(words & other) > max((0.35 if label == line.label else 0.6) * min(len(words), len(other)), 2)
            for label, other in told
        )
        quoted = any(line.text[:50] in other.text or other.text[:50] in line.text for other in lines)
        if line.text and len(str(line)) < room and not retold and not quoted:
            lines.append(line)
            told.append((line.label, words))
            room -= len(str(line)) + 1
    return sorted(lines, key=lambda line: (line.label != "Goal", line.turn, line.label == "Outcome"))


def _goal(said: Sequence[Said], lessons: Sequence[Said]) -> Line | None:
    """The first request that is longer than a greeting, unless it is a chore and a later one led to the `lessons`."""
    messages = groupby((each for each in said if each.opens_request), lambda each: each.turn)
    requests = (Line(turn, "Goal", text) for turn, message in messages if (text := _asked(message)))
    first = goal = next(requests, None)
    while goal and len(goal.text.encode()) < 16:
        goal = next(requests, None)
    if not goal or not is_chore(goal.text):
        return goal or first
    learnt = {word for each in lessons for word in telling_words(each.text)}

    def bearing(request: Line) -> int:
        return len(learnt.intersection(telling_words(request.text)))

    later = max((each for each in requests if not is_chore(each.text)), key=bearing, default=goal)
    return later if bearing(later) > max(bearing(goal), 1) else goal


def _asked(message: Iterable[Said]) -> str:
    return _joined((tidy(each.text) for each in message if not (each.before and each.text.endswith(":"))), _MAX_GOAL)


def _ranked(said: Sequence[Said], theme: Counter[str]) -> list[tuple[float, Said]]:
    """Best first. A sentence gains by being about what the session is about, and loses to others of its kind."""
    weighed = []
    recurring = {word: min(count - 1, 4) for word, count in theme.items() if count > 1}
    for each in said:
        if each.label:
            words = set(telling_words(f"{each.text} {each.after}" if _announces(each) else each.text))
            central = sum(map(recurring.__getitem__, recurring.keys() & words))
            is_bare = len(words) < (1 if each.role == "user" or len(said) <= _SHORT_LIST else 3)
            weighed.append((each.worth + min(central / 16, 1) - 0.3 - 2 * is_bare, each))
    taken: Counter[str | None] = Counter()
    ranked = []
    for worth, each in sorted(weighed, key=lambda pair: -pair[0]):
        ranked.append((worth - 0.2 * taken[each.label], each))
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
    return _joined([text, tidy(sentence.after)] if _announces(sentence) else [text], _MAX_LINE, at_least=2)


def _joined(texts: Iterable[str], limit: int, at_least: int = 1) -> str:
    """As many whole sentences as fit."""
    joined = ""
    for count, text in enumerate(filter(None, texts)):
        if count >= at_least and len(joined) + len(text) > limit and len(joined) > limit // 4:
            break
        stop = "" if not joined or joined[-1] in '.!?:,;…—。！？"”' else "."
        joined = f"{joined}{stop} {capitalised(text)}".lstrip()
    return clipped(joined, limit).removesuffix(":")
