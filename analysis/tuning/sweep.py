"""Counts and measures at every threshold at once. A score equal to the threshold passes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Table = dict[str, Floats]  # columns whose last axis follows THRESHOLDS

# Scores are whole tenths, so these are all the thresholds that differ.
THRESHOLDS = np.arange(101) / 10
COUNTS = ("tp", "fp", "fn", "tn")


def position(threshold: float) -> int:
    """The place in THRESHOLDS of the one that keeps the same scores."""
    return int(np.searchsorted(THRESHOLDS, threshold))


@dataclass(frozen=True)
class Sample:
    """Labelled sessions. A weight is how many sessions the label stands for."""

    scores: Floats
    keep: NDArray[np.bool_]
    weights: Floats

    def histogram(self, times: ArrayLike = 1) -> Floats:
        """Two rows: the weight at each score of the sessions to drop, and of those to keep."""
        places = np.rint(self.scores * 10).astype(int) + len(THRESHOLDS) * self.keep
        return np.bincount(places, self.weights * np.asarray(times), 2 * len(THRESHOLDS)).reshape(2, -1).astype(float)

    def counted(self) -> "Sample":
        return Sample(self.scores, self.keep, np.ones(len(self.keep)))


def sweep(histograms: Floats) -> Table:
    """The confusion counts and measures of one histogram, or of a stack of them. 0 of 0 is taken as 0."""
    passing = np.cumsum(histograms[..., ::-1], axis=-1)[..., ::-1]
    fp, tp = passing[..., 0, :], passing[..., 1, :]
    fn, tn = tp[..., :1] - tp, fp[..., :1] - fp
    return {
        **dict(zip(COUNTS, (tp, fp, fn, tn), strict=True)),
        "precision": ratio(tp, tp + fp),
        "recall": ratio(tp, tp + fn),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
    }


def auc(histograms: Floats) -> Floats:
    """The chance that a session to keep outscores one to drop. A tie counts half."""
    drop, keep = histograms[..., 0, :], histograms[..., 1, :]
    wins = (keep * (np.cumsum(drop, axis=-1) - drop / 2)).sum(axis=-1)
    return ratio(wins, keep.sum(axis=-1) * drop.sum(axis=-1))


def ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, np.inf))
