"""What tuning reads from the warehouse, in one go."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from backlore.analysis.frames import frame
from backlore.analysis.labels.importing import Problem, read_labels
from backlore.analysis.labels.table import stored_labels
from backlore.analysis.scoring.features import stored_features
from backlore.analysis.scoring.scorer import Scorer
from backlore.analysis.tuning.sweep import Sample
from backlore.home import Home
from backlore.model.selection import Selection
from backlore.settings import Settings
from backlore.warehouse.connection import Connection, rows
from backlore.warehouse.selection import where

_LABEL_TYPES = {"session_id": pl.String, "importance": pl.Float64, "keep": pl.Boolean, "probability": pl.Float64}


@dataclass(frozen=True)
class Evidence:
    sessions: pl.DataFrame  # every selected session; `keep` is null unless it is labelled
    features: pl.DataFrame  # row for row
    problems: list[Problem]
    current_threshold: float
    unread: dict[str, int]  # files that gave no session, by status

    @classmethod
    def gather(cls, home: Home, db: Connection, labels_file: str | None, selection: Selection) -> "Evidence":
        labels, problems = read_labels(db, labels_file) if labels_file else (stored_labels(db), [])
        sessions = frame(
            db,
            f"""WITH lengths AS (SELECT session_id AS id, sum(length(text)) AS characters FROM messages GROUP BY id)
            SELECT id, title, summary, coalesce(project, '(none)') AS project, space, client, threshold, is_copy,
                strftime(created_at, '%Y-%m-%d') AS date, coalesce(characters, 0)::BIGINT AS characters
            FROM candidates LEFT JOIN lengths USING (id)
            WHERE kind = 'session' AND {where(db, selection)} ORDER BY id""",
        )
        labelled = pl.DataFrame([vars(label) for label in labels], _LABEL_TYPES).rename({"session_id": "id"})
        sessions = sessions.join(labelled, on="id", how="left", maintain_order="left").with_columns(
            weight=1 / pl.col("probability").fill_null(1)
        )
        features = sessions.select("id").join(stored_features(db), on="id", how="left", maintain_order="left")
        unread = rows(db, "SELECT status, count(*) AS files FROM source_files WHERE status != 'read' GROUP BY 1")
        # The warehouse learns of an edited setting at the next write.
        current = Settings(home).threshold
        if selection and (own := rows(db, _OWN_THRESHOLD.format(where(db, selection)))):
            current = own[0]["threshold"] if own[0]["threshold"] is not None else current
        return cls(sessions, features.fill_null(0), problems, current, {row["status"]: row["files"] for row in unread})

    @property
    def is_labelled(self) -> pl.Series:
        return self.sessions["keep"].is_not_null()

    def scored(self, scorer: Scorer) -> pl.DataFrame:
        """The sessions with `score`, `components`, and `judged`: the score from a model not fitted on the session."""
        scores = scorer.score(self.features)
        return self.sessions.with_columns(
            score=scores["importance_score"],
            components=scores.drop("id", "importance_score").to_struct(),
            judged=scorer.out_of_fold(self.features),
        )


# The commonest threshold of a selection; null where that is the home setting.
_OWN_THRESHOLD = """
SELECT nullif(threshold, (SELECT max(value)::DOUBLE FROM state WHERE name = 'threshold')) AS threshold
FROM candidates WHERE kind = 'session' AND {} GROUP BY ALL ORDER BY count(*) DESC, 1 LIMIT 1"""


def sample_of(sessions: pl.DataFrame, scores: str = "judged") -> Sample:
    labelled = sessions.drop_nulls("keep")
    return Sample(
        labelled[scores].to_numpy(), labelled["keep"].to_numpy().astype(np.bool_), labelled["weight"].to_numpy()
    )
