"""Refits the shipped scorer: python -m benchmarks.refit HOME_FOLDER LABELS"""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from backlore.analysis.pipeline.step import events_frame
from backlore.analysis.pipeline.version import DEFAULT_WEIGHTS
from backlore.analysis.scoring.features import features_of
from backlore.analysis.scoring.fit import fit_with_held_out
from backlore.analysis.scoring.scorer import Scorer
from backlore.analysis.text.sentences import sentences_of
from backlore.clients.reading import Tally, read_session
from backlore.policy.redaction import Redactor
from benchmarks.corpus import read_labels

DATA = Path(__file__).parent.parent / "data"
FOLDS = 5
_SYNTHETIC_WEIGHT = 0.5


def read_arguments(description: str | None) -> pl.DataFrame:
    """The labelled corpus that the command line names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("home", type=Path, help="the folder that the labels' `file` paths start from")
    parser.add_argument("labels", type=Path, help="JSONL with `file`, `importance` and, if you have them, `fold`")
    arguments = parser.parse_args()
    try:
        return labelled(arguments.home, arguments.labels)
    except OSError as error:
        parser.error(f"{error.filename}: {error.strerror}")


def labelled(home: Path, path: Path) -> pl.DataFrame:
    """Each session's features, with its `importance`, `fold`, `client` and the `characters` of its dialogue."""
    labels = read_labels(path)
    sessions = [read_session([str(home / label["file"])], Redactor(()), Tally()) for label in labels]
    table = pl.DataFrame(
        {
            "id": session.session_id,
            "importance": float(label["importance"]),
            "fold": label.get("fold", number % FOLDS),
            "client": session.client,
            "characters": sum(len(event.text) for event in session.events if event.role != "tool"),
        }
        for number, (label, session) in enumerate(zip(labels, sessions, strict=True))
    )
    return table.join(features_of(table, sentences_of(events_frame(sessions))), on="id", maintain_order="left")


def dialogue_features(dialogues: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """For sessions written as texts that alternate between a person and an assistant."""
    events = pl.DataFrame(
        {"id": name, "turn": number + 1, "role": "assistant" if number % 2 else "user", "text": text}
        for name, texts in dialogues.items()
        for number, text in enumerate(texts)
    )
    return features_of(pl.DataFrame({"id": list(dialogues)}), sentences_of(events))


def written_sessions(path: Path) -> pl.DataFrame:
    """From lines with `importance` and `turns`."""
    lines = read_labels(path)
    features = dialogue_features({f"written {number}": line["turns"] for number, line in enumerate(lines)})
    importance = pl.Series([line["importance"] for line in lines], dtype=pl.Float64)
    return features.with_columns(importance=importance, fold=pl.int_range(pl.len()) % FOLDS)


def refit(corpus: pl.DataFrame) -> Scorer:
    """Real histories that get published have few short sessions, so the synthetic ones in data/ are fitted on too."""
    read = pl.concat([corpus, labelled(DATA / "sample", DATA / "labels.jsonl")]).unique(
        "id", keep="first", maintain_order=True
    )
    table = pl.concat([read, written_sessions(DATA / "short-sessions.jsonl")], how="diagonal")
    weights = np.where(np.arange(len(table)) < len(corpus), 1, _SYNTHETIC_WEIGHT)
    scorer = fit_with_held_out(table, table["importance"], table["fold"], weights)
    return msgspec.structs.replace(scorer, held_out={id_: scorer.held_out[id_] for id_ in sorted(read["id"])})


if __name__ == "__main__":
    fitted = refit(read_arguments(__doc__))
    Path(DEFAULT_WEIGHTS).write_text(fitted.to_json(), encoding="utf-8")
    print(f"Wrote {DEFAULT_WEIGHTS}, fitted on {len(fitted.held_out)} transcripts and the short sessions")
