"""Static word embeddings in bulk. The table comes with the `wordllama` package, or is a Model2Vec model."""

import os
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray
from safetensors.numpy import load_file

from backlore.errors import BackloreError
from backlore.search.pieces import RECORD_BYTES, WORD_START, pieces_of

Matrix = NDArray[np.float32]


class _Model(msgspec.Struct):
    vocab: dict[str, int] | list[tuple[str, float]]
    continuing_subword_prefix: str | None = None


class _Tokenizer(msgspec.Struct):
    model: _Model


class Table:
    """The rows that lower-case words can use."""

    def __init__(self, tokenizer_path: str, weights_path: str) -> None:
        with open(tokenizer_path, "rb") as file:
            model = msgspec.json.decode(file.read(), type=_Tokenizer).model
        tokens = (
            model.vocab if isinstance(model.vocab, dict) else {each[0]: row for row, each in enumerate(model.vocab)}
        )
        if within := model.continuing_subword_prefix:
            pieces = {t[len(within) :] if t.startswith(within) else WORD_START + t: row for t, row in tokens.items()}
        else:
            pieces = {t.replace("▁", WORD_START): row for t, row in tokens.items() if WORD_START not in t}
        usable = {
            p: row
            for p, row in pieces.items()
            if p.removeprefix(WORD_START).isalnum() and p == p.lower() and len(p.encode()) < RECORD_BYTES
        }
        tensors = load_file(weights_path)
        chosen = np.array(list(usable.values()))
        matrix = max(tensors.values(), key=lambda tensor: tensor.ndim)
        self.vectors: Matrix = matrix[tensors["mapping"][chosen] if "mapping" in tensors else chosen].astype(np.float32)
        if "weights" in tensors:
            self.vectors *= tensors["weights"][chosen, None]
        self.rows = {piece: row for row, piece in enumerate(usable)}

    def embed(self, words: Sequence[str]) -> Matrix:
        """One vector for each word: the sum of its pieces. Common words have short vectors."""
        pieces = [pieces_of(word, self.rows.get) for word in words]
        return sum_rows(self.vectors, [row for each in pieces for row in each], [len(each) for each in pieces])


@cache
def load_table(model: str = "") -> Table:
    """`model` is a Model2Vec folder, or the name of one that is in the Hugging Face cache; empty for the default."""
    if not model:
        package = os.path.dirname(str(getattr(find_spec("wordllama"), "origin", "")))
        return Table(
            os.path.join(package, "tokenizers", "l2_supercat_tokenizer_config.json"),
            os.path.join(package, "weights", "l2_supercat_256.safetensors"),
        )
    folder = os.path.expanduser(model)
    if not os.path.isdir(folder):
        folder = _cached_model(model)
    return Table(os.path.join(folder, "tokenizer.json"), os.path.join(folder, "model.safetensors"))


def sum_rows(matrix: Matrix, rows: ArrayLike, counts: ArrayLike) -> Matrix:
    """Cut `rows` into consecutive groups of the given sizes, and sum each group's rows of the matrix."""
    sizes, chosen = np.asarray(counts, np.intp), np.asarray(rows, np.intp)
    starts = np.cumsum(sizes) - sizes
    sums = np.zeros((len(sizes), matrix.shape[1]), np.float32)
    for size in np.unique(sizes[sizes > 0]):
        for groups in np.array_split(same := np.flatnonzero(sizes == size), 1 + len(same) * size // 2048):
            sums[groups] = matrix[chosen[starts[groups, None] + np.arange(size)]].sum(axis=1)
    return sums


def _cached_model(name: str) -> str:
    from glob import escape, glob

    hub = os.environ.get("HF_HUB_CACHE") or os.path.join(os.environ.get("HF_HOME", "~/.cache/huggingface"), "hub")
    snapshots = os.path.join(os.path.expanduser(hub), "models--" + name.replace("/", "--"), "snapshots")
    if not (found := glob(os.path.join(escape(snapshots), "*"))):
        raise BackloreError(f"embedding_model: '{name}' is no folder and is not downloaded; run: hf download {name}")
    return max(found, key=os.path.getmtime)
