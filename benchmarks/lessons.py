"""How well lessons are found, out of fold: python -m benchmarks.lessons HOME_FOLDER LABELS FOLDS

FOLDS is the folder that `python -m benchmarks.refit --folds` wrote. Each fold's sessions go into a store of their own,
which has the weights that were fitted without them.
"""

import shutil
import tempfile
from pathlib import Path

import polars as pl

from backlore.analysis.lessons.examples import Examples
from benchmarks.corpus import backlore, read_labels
from benchmarks.refit_data import corpus_parser, named_corpus

_ROWS = {
    "Found by the model, at 6.0": "FROM found_lessons SELECT id AS session_id, kind, text, standing "
    "WHERE importance_score >= 6 ORDER BY id, turn",
    "The view `lessons`": "SELECT session_id, kind, text, standing FROM lessons ORDER BY session_id, turn",
}


def main() -> None:
    parser = corpus_parser(__doc__)
    parser.add_argument("folds", type=Path)
    arguments, examples = parser.parse_args(), Examples(named_corpus(parser).lessons)
    home, labels = arguments.home.resolve(), read_labels(arguments.labels)
    found: dict[str, list[dict]] = {name: [] for name in _ROWS}
    with tempfile.TemporaryDirectory() as scratch:
        for fold in sorted({label["fold"] for label in labels}):
            store = shutil.copytree(arguments.folds / str(fold), Path(scratch, str(fold)))
            backlore(home, store, "backfill", *(home / label["file"] for label in labels if label["fold"] == fold))
            for name, query in _ROWS.items():
                found[name] += backlore(home, store, "sql", query)["data"]
    table = pl.DataFrame({"rows": name, **figures(examples, rows)} for name, rows in found.items())
    with pl.Config(float_precision=3, tbl_cols=-1, tbl_width_chars=160, tbl_hide_dataframe_shape=True):
        print(table)


def figures(examples: Examples, rows: list[dict]) -> dict[str, float]:
    quoted = [
        (row, [examples.all[each] for each in examples.quoted_in(row["session_id"], row["text"])]) for row in rows
    ]
    kinds = [any(each.kind == row["kind"] for each in lessons) for row, lessons in quoted if lessons]
    standing = [any(each.standing for each in lessons) for row, lessons in quoted if row["standing"]]
    return {
        "found": len(rows),
        **examples.figures([(row["session_id"], row["text"]) for row in rows]),
        "characters": sum(len(row["text"]) for row in rows) // max(len(rows), 1),
        "right kind": sum(kinds) / max(len(kinds), 1),
        "standing": len(standing),
        "labelled so": sum(standing) / max(len(standing), 1),
    }


if __name__ == "__main__":
    main()
