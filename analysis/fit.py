"""Fits a scorer to labelled sessions."""

import msgspec
import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from sklearn.linear_model import Ridge

from analysis.features import COMPONENTS
from analysis.scorer import Scorer

KEEP = 6.0
_SHRINKAGE = 30.0

Floats = NDArray[np.float64]


def fit(features: pl.DataFrame, importance: ArrayLike, weights: ArrayLike | None = None) -> Scorer:
    """`importance` (0-10) and `weights` (how many sessions a label stands for) follow the rows of `features`."""
    values = features.select(list(COMPONENTS)).to_numpy()
    labels = np.asarray(importance, dtype=float)
    counts = np.ones(len(labels)) if weights is None else np.asarray(weights, dtype=float)
    counts = counts / counts.mean()
    spread = np.maximum(values.std(axis=0), 0.1)
    model = Ridge(_SHRINKAGE, positive=True).fit(values / spread, labels, counts)
    fitted = (model.coef_ / spread).round(4)
    return Scorer(dict(zip(COMPONENTS, fitted.tolist(), strict=True)), _calibration(values @ fitted, labels, counts))


def fit_with_held_out(
    features: pl.DataFrame, importance: ArrayLike, folds: ArrayLike, weights: ArrayLike | None = None
) -> Scorer:
    """The scorer fitted on every row. Its `held_out` scores come from refitting without each fold in turn."""
    labels, fold_of = np.asarray(importance, dtype=float), np.asarray(folds)
    counts = np.ones(len(labels)) if weights is None else np.asarray(weights, dtype=float)
    held_out: dict[str, float] = {}
    for fold in np.unique(fold_of):
        rest = fold_of != fold
        scores = fit(features.filter(rest), labels[rest], counts[rest]).score(features.filter(~rest))
        held_out.update(scores.select("id", "importance_score").iter_rows())
    return msgspec.structs.replace(fit(features, labels, counts), held_out=dict(sorted(held_out.items())))


def _calibration(sums: Floats, labels: Floats, counts: Floats) -> list[tuple[float, float]]:
    """As many sessions reach each score as have that label or more. A regression alone huddles near the mean."""
    points = [(0.0, 0.0)]
    for level in (2.0, 4.0, KEEP, 8.0):
        share = np.average(labels < level, weights=counts)
        cut = round(float(np.quantile(sums, share, weights=counts, method="inverted_cdf")), 4)
        if 0 < share < 1 and cut > points[-1][0]:
            points.append((cut, level))
    return [*points, (round(max(float(sums.max()), points[-1][0]) * 1.1 + 0.001, 4), 10.0)]
