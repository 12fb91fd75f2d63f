"""Fits the lesson model to labelled lessons."""

from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from backlore.analysis.lessons.examples import Examples
from backlore.analysis.lessons.excerpts import excerpts_of
from backlore.analysis.lessons.model import LessonModel, Linear, SentenceModel, weights_of
from backlore.analysis.lessons.signs import Floats, Signs, Words, signs_of, words_of
from backlore.model.lessons import LessonKind

Flags = NDArray[np.bool_]

# A word counts only if it is said in this many projects, so that no project's own subjects are learnt.
_LEAST_PROJECTS, _LEAST_USES = 4, 8
# Signs, words of the sentence and words of the line share one penalty. The smaller a scale, the smaller its weights.
_SIGN_SCALE, _WORD_SCALE, _LINE_WORD_SCALE = 0.35, 0.09, 0.07
_LEAST_WORD_WEIGHT = 0.01


class Trainer:
    """Fits models to any of the folds of one set of sessions.

    `sessions` has `id`, `project`, `fold` and `weight`. With a `prior`, the labels adjust that model's weights;
    this takes far fewer labels than starting from nothing.
    """

    def __init__(
        self, sessions: pl.DataFrame, candidates: pl.DataFrame, examples: Examples, prior: LessonModel | None = None
    ) -> None:
        about = candidates.select("id").join(sessions, on="id", how="left", maintain_order="left")
        self._candidates, self._examples, self._prior = candidates, examples, prior
        self._fold, self._weight = about["fold"].to_numpy(), about["weight"].to_numpy().astype(float)
        self._signs = signs_of(candidates)
        self._vocabulary = sorted(
            {*_common_words(candidates, about["project"]), *(prior.sentences.vocabulary if prior else ())}
        )
        self._matrix = _matrix(self._signs, Words.of(candidates, self._vocabulary), len(self._vocabulary))
        self._fitted: dict[frozenset[int], SentenceModel] = {}
        self._label()

    def fit(self, folds: Collection[int]) -> LessonModel:
        """The second step learns from odds that the first gave to sessions it had not seen, as it will in use."""
        rows = np.isin(self._fold, list(folds))
        odds = np.zeros((2, len(rows)))
        for fold in folds:
            model = self._sentence_model(frozenset(folds) - {fold})
            own = self._fold == fold
            odds[:, own] = [
                self._matrix[own] @ self._vector(part) + part.bias for part in (model.lesson, model.standing)
            ]
        excerpts, signs = excerpts_of(self._candidates.filter(rows), odds[:, rows])
        found = [(each.session_id, each.text) for each in excerpts]
        weights = self._weight[rows][[each.row for each in excerpts]]
        is_new = np.array([bool(first) for first in self._examples.firsts(found)])
        quoted = [[self._examples.all[each] for each in self._examples.quoted_in(*pair)] for pair in found]
        is_lesson = np.array([bool(each) for each in quoted])
        is_standing = np.array([any(example.standing for example in each) for each in quoted])
        return LessonModel(
            self._sentence_model(frozenset(folds)),
            _of_signs(signs, is_new, weights, self._prior and self._prior.new_lesson),
            _of_signs(signs, is_standing, weights * is_lesson, self._prior and self._prior.standing),
        )

    def _label(self) -> None:
        """A sentence that shares a line with a lesson, but few of its words, counts as half of one or less."""
        size = len(self._candidates)
        self._truth, self._standing, self._kind = np.zeros(size), np.zeros(size, bool), np.full(size, "", object)
        self._lesson = np.full(size, -1)
        for row, (session_id, text) in enumerate(self._candidates.select("id", "text").iter_rows()):
            if quoted := self._examples.quoted_in(session_id, text):
                closeness, number = max((self._examples.all[each].closeness(text), each) for each in quoted)
                example = self._examples.all[number]
                self._truth[row] = min(0.3 + 2.5 * closeness, 1)
                self._standing[row], self._kind[row], self._lesson[row] = example.standing, example.kind, number
        # A lesson that is stated ten times must not count ten times as much as one that is stated once.
        times = np.bincount(self._lesson + 1, self._truth)[self._lesson + 1]
        self._share = np.where(self._lesson >= 0, self._truth * 2 / np.sqrt(times.clip(1)), 1)

    def _sentence_model(self, folds: frozenset[int]) -> SentenceModel:
        if folds not in self._fitted:
            weights = self._weight * self._share * np.isin(self._fold, list(folds))
            is_lesson, prior = self._lesson >= 0, self._prior and self._prior.sentences
            self._fitted[folds] = SentenceModel(
                self._of_sentences(is_lesson, weights, prior and prior.lesson),
                self._of_sentences(self._standing, weights, prior and prior.standing),
                {
                    kind: self._of_sentences(
                        self._kind == kind, weights * is_lesson, prior and prior.kinds.get(kind), False
                    )
                    for kind in LessonKind
                },
            )
        return self._fitted[folds]

    def _of_sentences(self, truth: Flags, weights: Floats, prior: Linear | None, lines: bool = True) -> Linear:
        names, size = self._signs.names, len(self._vocabulary)
        scales = np.repeat([_SIGN_SCALE, _WORD_SCALE, _LINE_WORD_SCALE * lines], [len(names), size, size])
        bias, fitted = _regression(self._matrix, scales, truth, weights, prior and (prior.bias, self._vector(prior)))
        signs, *words = np.split(fitted, [len(names), len(names) + size])
        return Linear(
            bias, _named(names, signs), *(_named(self._vocabulary, each, _LEAST_WORD_WEIGHT) for each in words)
        )

    def _vector(self, part: Linear) -> Floats:
        words = (weights_of(each, self._vocabulary) for each in (part.words, part.line_words))
        return np.concatenate([weights_of(part.signs, self._signs.names), *words])


def _common_words(candidates: pl.DataFrame, projects: pl.Series) -> list[str]:
    words = words_of(candidates).drop_nulls()
    uses = words.with_columns(project=projects.gather(words["row"])).group_by("word")
    counts = uses.agg(projects=pl.col("project").n_unique(), uses=pl.len())
    common = counts.filter(
        pl.col("projects") >= min(_LEAST_PROJECTS, projects.n_unique()), pl.col("uses") >= _LEAST_USES
    )
    return common["word"].to_list()


def _matrix(signs: Signs, words: Words, vocabulary: int) -> sparse.csr_array:
    shape = len(words.line), vocabulary
    own, of_lines = (
        sparse.csr_array((np.ones(len(pairs[0])), pairs), shape) for pairs in (words.of_sentences, words.of_lines)
    )
    return sparse.hstack([sparse.csr_array(signs.values), own, of_lines[words.line]], format="csr")


def _of_signs(signs: Signs, truth: Flags, weights: Floats, prior: Linear | None) -> Linear:
    start = prior and (prior.bias, weights_of(prior.signs, signs.names))
    bias, fitted = _regression(sparse.csr_array(signs.values), np.full(len(signs.names), 0.5), truth, weights, start)
    return Linear(bias, _named(signs.names, fitted))


def _regression(
    matrix: sparse.csr_array, scales: Floats, truth: Flags, weights: Floats, prior: tuple[float, Floats] | None
) -> tuple[float, Floats]:
    """The bias and the weights. The prior's odds are one more column, so its weights can be added to the new ones."""
    used = weights > 0
    start_bias, start = prior or (0.0, np.zeros(len(scales)))
    if len(np.unique(truth[used])) < 2:
        return (start_bias, start) if prior else (-10.0, start)
    rows = matrix[used]
    columns = sparse.hstack([rows @ sparse.diags_array(scales), (rows @ start)[:, None]], format="csr")
    model = LogisticRegression(solver="newton-cg", tol=1e-5).fit(columns, truth[used], weights[used])
    *own, of_prior = model.coef_[0]
    return round(float(model.intercept_[0]), 3), np.array(own) * scales + of_prior * start


def _named(names: list[str], weights: Floats, least: float = 0.001) -> dict[str, float]:
    return {
        name: round(weight, 3) for name, weight in zip(names, weights.tolist(), strict=True) if abs(weight) >= least
    }
