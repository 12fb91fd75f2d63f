"""Finds each session's lessons with the lesson model."""

from typing import NamedTuple

import numpy as np
import polars as pl

from backlore.analysis.lessons.excerpts import excerpts_of
from backlore.analysis.lessons.model import LessonModel, chance
from backlore.analysis.lessons.signs import Floats, Words, signs_of
from backlore.model.lessons import LessonKind

# A score is the chance that a lesson is real and not yet told. The default threshold is at 34%.
LEAST_SCORE, LIKELY_SCORE = 3.0, 6.0
SCALE = (0, 0.34, 1), (0, LIKELY_SCORE, 10)
_STANDING_CHANCE, _IF_NOT_GENERAL = 0.5, 0.4


class FoundLesson(NamedTuple):
    """A row of `found_lessons`."""

    id: str  # of the session
    kind: LessonKind
    text: str
    role: str
    turn: int
    turns: list[int]
    importance_score: float
    standing: bool
    standing_chance: float


def find_lessons(candidates: pl.DataFrame, model: LessonModel) -> tuple[list[FoundLesson], Floats]:
    """The lessons, in the order spoken, and each candidate sentence's own log odds of stating one."""
    of_sentences = signs_of(candidates)
    odds = model.sentences.odds(of_sentences, Words.of(candidates, model.sentences.vocabulary))
    excerpts, signs = excerpts_of(candidates, of_sentences, odds)
    scores = np.interp(chance(model.new_lesson.odds(signs)), *SCALE).round(1).tolist()
    # Read in a briefing, a line is only of use if its own words say that it holds beyond its task.
    doubt = np.where([each.is_general for each in excerpts], 1, _IF_NOT_GENERAL)
    chances = (chance(model.standing.odds(signs)) * doubt).round(2).tolist()
    kinds, likeliest = list(model.sentences.kinds), odds[2:].argmax(axis=0)
    lessons: dict[tuple[str, str], FoundLesson] = {}
    for each, score, standing in sorted(zip(excerpts, scores, chances, strict=True), key=lambda row: row[0].row):
        if score >= LEAST_SCORE and (text := each.text()):
            id_, role, turn, kind = each.main.id, each.main.role, each.main.turn, kinds[likeliest[each.row]]
            lesson = FoundLesson(id_, kind, text, role, turn, [turn], score, standing >= _STANDING_CHANCE, standing)
            lessons[id_, text] = max(lessons.get((id_, text), lesson), lesson, key=lambda one: one.importance_score)
    return list(lessons.values()), odds[0]
