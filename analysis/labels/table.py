"""The `labels` table."""

from collections.abc import Sequence
from dataclasses import dataclass

from backlore.warehouse.connection import Connection, Row, among, column, insert, rows

# The rubric's boundary. It is a fact about labels, so it stays put when the threshold moves.
WORTH_KEEPING = 6
# Where a label came from. All but the last are a person's.
SAMPLED, IMPORTED, CHOSEN, MODEL = "sampled", "imported", "chosen", "model"


@dataclass(frozen=True)
class Label:
    session_id: str
    importance: float | None
    keep: bool
    probability: float | None = None  # of having been picked for labelling

    @classmethod
    def of(
        cls, session_id: str, importance: float | None, keep: bool | None = None, probability: float | None = None
    ) -> "Label":
        return cls(session_id, importance, (importance or 0) >= WORTH_KEEPING if keep is None else keep, probability)


def stored_labels(db: Connection) -> list[Label]:
    found = rows(db, "SELECT session_id, importance, keep, probability FROM labels ORDER BY session_id")
    return [Label.of(**row) for row in found]


def model_labelled(db: Connection) -> list[str]:
    """The sessions whose label a language model gave."""
    return column(db, "SELECT session_id FROM labels WHERE source = ?", [MODEL])


def save_labels(db: Connection, labels: Sequence[Label], source: str) -> None:
    """Replace these sessions' labels, but never a person's by a model's.

    A sampled session that the same labeller labels again is still part of the sample.
    """
    ids = among([label.session_id for label in labels])
    former = {row["session_id"]: row for row in rows(db, f"FROM labels WHERE session_id IN {ids}")}
    present = set(column(db, f"SELECT id FROM session_details WHERE id IN {ids}"))
    [now] = column(db, "SELECT utc_now()")
    new_rows: list[Row] = []
    for label in labels:
        row = {**vars(label), "source": source, "labelled_at": now}
        before = former.get(label.session_id)
        if label.session_id not in present or (before and source == MODEL != before["source"]):
            continue
        if before and label.probability is None and before["source"] == (MODEL if source == MODEL else SAMPLED):
            row.update(source=before["source"], probability=before["probability"])
        new_rows.append(row)
    db.execute(f"DELETE FROM labels WHERE session_id IN {among([row['session_id'] for row in new_rows])}")
    insert(db, "labels", new_rows)
