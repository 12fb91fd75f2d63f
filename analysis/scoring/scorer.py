"""Scores sessions from their features. A scorer is plain data: a weight for each feature, and a calibration curve."""

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from backlore.analysis.scoring.features import COMPONENTS
from backlore.errors import BackloreError


class Fold(msgspec.Struct, frozen=True):
    """Some of the sessions that a scorer was fitted on, and the scorer that was fitted without them."""

    sessions: list[str]
    scorer: "Scorer"


class Scorer(msgspec.Struct, frozen=True, omit_defaults=True):
    weights: dict[str, float]
    # Points (weighted sum, score), rising from (0, 0) and joined by straight lines.
    calibration: list[tuple[float, float]]
    folds: list[Fold] = []

    @classmethod
    def from_json(cls, text: str) -> "Scorer":
        try:
            scorer = msgspec.json.decode(text, type=cls)
            parts = [scorer, *(fold.scorer for fold in scorer.folds)]
            if any(each.weights.keys() != COMPONENTS.keys() or not each.calibration for each in parts):
                raise msgspec.ValidationError("it was fitted on other features")
        except msgspec.MsgspecError as error:
            raise BackloreError(f"scorer.json in the store cannot be used ({error}); delete it") from None
        return scorer

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self), indent=1).decode() + "\n"

    @property
    def fitted_on(self) -> set[str]:
        return {session for fold in self.folds for session in fold.sessions}

    def out_of_fold(self, features: pl.DataFrame) -> pl.Series:
        """Each session's score, for its features as they are now, from weights that were not fitted on it."""
        scores = self.score(features)["importance_score"]
        for fold in self.folds:
            scores = fold.scorer.score(features)["importance_score"].zip_with(
                features["id"].is_in(fold.sessions), scores
            )
        return scores

    def score(self, features: pl.DataFrame) -> pl.DataFrame:
        """`id`, `importance_score` and a column for each component. Components add up to the score."""
        parts: dict[str, NDArray[np.float64]] = {}
        for feature, component in COMPONENTS.items():
            parts[component] = parts.get(component, 0) + self.weights[feature] * features[feature].to_numpy()
        running = np.cumsum(list(parts.values()), axis=0)
        total = running[-1]
        scores = np.interp(total, *np.transpose(self.calibration))
        # Rounding the running sum, not each part, keeps the parts adding up.
        tenths = np.rint(running / np.where(total > 0, total, np.inf) * scores * 10)
        shares = np.diff(tenths, axis=0, prepend=0) / 10 + 0.0
        return features.select("id", importance_score=tenths[-1] / 10 + 0.0, **dict(zip(parts, shares, strict=True)))
