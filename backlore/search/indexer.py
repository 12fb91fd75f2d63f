"""Writes memories into the index, in bulk."""

import os
from array import array
from functools import cache
from types import TracebackType
from typing import Any, Self

import msgspec
import numpy as np
import tantivy

from backlore.search.embeddings import Matrix, Table, load_table, sum_rows
from backlore.search.index import SESSIONS, SHORT
from backlore.search.part import HEAD, term_key
from backlore.search.passages import Passage, parts_of
from backlore.search.pieces import PIECES, RECORD_BYTES, ROW_LENGTH, SCALES, VECTORS
from backlore.search.scope import facets_of
from backlore.search.terms import chunk_words, stems

PASSAGE_VECTOR_WIDTH = 128
_PASSAGES_AT_ONCE = 4000
_MOST_CACHED_WORDS = 120_000
_PUNCTUATION = "`'\"*()[],?!:;."


class Indexer:
    """Changes become visible when the block ends without an exception."""

    def __init__(self, folder: str, embedding_model: str) -> None:
        self._folder, self._model = folder, embedding_model
        self._writers: dict[str, tantivy.IndexWriter] = {}
        if not os.path.isdir(folder):
            os.makedirs(folder)
            _save_table(load_table(embedding_model), folder)
            for shelf in (SESSIONS, SHORT):
                os.mkdir(os.path.join(folder, shelf))
                tantivy.Index(_schema(), os.path.join(folder, shelf))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        for writer in self._writers.values():
            if error is None:
                writer.commit()
            writer.wait_merging_threads()

    def remove(self, ids: list[str]) -> None:
        for memory_id in ids:
            self._writer(memory_id).delete_documents_by_term("facets", f"id:{memory_id}")

    def add(self, memories: list[dict[str, Any]]) -> None:
        """Each memory has its printed fields, and `messages` to cut into passages."""
        waiting, size = [], 0
        for memory in memories:
            for number, passages in enumerate(parts_of(memory, memory.pop("messages"))):
                waiting.append((memory, number, passages))
                size += len(passages)
                if size >= _PASSAGES_AT_ONCE:
                    self._add_parts(waiting)
                    waiting, size = [], 0
        if waiting:
            self._add_parts(waiting)

    def _writer(self, memory_id: str) -> tantivy.IndexWriter:
        shelf = SESSIONS if memory_id.startswith("s") else SHORT
        if shelf not in self._writers:
            self._writers[shelf] = tantivy.Index.open(os.path.join(self._folder, shelf)).writer(100_000_000, 1)
        return self._writers[shelf]

    def _add_parts(self, parts: list[tuple[dict[str, Any], int, list[Passage]]]) -> None:
        if len(_lexicon(self._model).numbers) > _MOST_CACHED_WORDS:
            _lexicon.cache_clear()
        lexicon = _lexicon(self._model)
        packed = [b"".join(map(lexicon.__getitem__, text.split())) for *_, passages in parts for *_, text in passages]
        lexicon.describe_new_words()
        words = np.frombuffer(b"".join(packed), np.uint32)
        lengths = np.array([len(each) // 4 for each in packed])
        sizes = np.array([len(passages) for *_, passages in parts])
        firsts, word_starts = np.cumsum(sizes) - sizes, np.concatenate([[0], np.cumsum(lengths)])
        places = np.arange(len(packed)) - np.repeat(firsts, sizes)
        # With its part's number above it, one sort orders every part's postings.
        owners = np.arange(len(parts) + 1) << 32
        postings = np.sort(lexicon.term_keys[words] | np.repeat(places | np.repeat(owners[:-1], sizes), lengths))
        postings = postings[np.diff(postings, prepend=-1) != 0]
        own_postings = np.split(postings.astype(np.uint32), np.searchsorted(postings, owners[1:-1]))
        sums = sum_rows(lexicon.vectors, words, lengths)
        vectors, wholes = _quantised(sums), _quantised(np.add.reduceat(sums, firsts))
        terms = lexicon.stems[words]
        for (memory, number, passages), first, whole, posted in zip(
            parts, firsts.tolist(), wholes, own_postings, strict=True
        ):
            own = slice(word_starts[first], word_starts[first + len(passages)])
            document = tantivy.Document()
            for facet in facets_of(memory, is_first_part=number == 0):
                document.add_text("facets", facet)
            document.add_text("terms", " ".join(terms[own].tolist()))
            document.add_float("brevity", _brevity(own.stop - own.start))
            document.add_integer("time", memory["time"])
            document.add_float("importance", memory["importance_score"])
            document.add_bytes("memory", msgspec.json.encode({**memory, "files": None}))
            document.add_bytes("roles", "".join(role[0] for _, role, _ in passages).encode())
            document.add_bytes("vectors", vectors[first : first + len(passages)].tobytes() + whole.tobytes())
            document.add_bytes("postings", posted.tobytes())
            document.add_bytes("passages", msgspec.json.encode(passages[HEAD:]))
            self._writer(memory["id"]).add_document(document)


class _Lexicon(dict[str, bytes]):
    """Maps a run of text to the packed numbers of its words. Each word is stemmed and embedded once."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._new: list[str] = []
        self.numbers: dict[str, int] = {}
        self.stems, self.term_keys = np.empty(0, object), np.empty(0, np.uint32)
        self.vectors: Matrix = np.empty((0, min(PASSAGE_VECTOR_WIDTH, table.vectors.shape[1])), np.float32)

    def __missing__(self, chunk: str) -> bytes:
        if len(self) > 4 * _MOST_CACHED_WORDS:
            self.clear()
        if (bare := chunk.rstrip(_PUNCTUATION).lstrip(_PUNCTUATION[:-1])) != chunk:
            packed = self[bare]
        else:
            found = chunk_words(chunk)
            for word in found:
                if word not in self.numbers:
                    self.numbers[word] = len(self.numbers)
                    self._new.append(word)
            packed = array("I", map(self.numbers.__getitem__, found)).tobytes()
        self[chunk] = packed
        return packed

    def describe_new_words(self) -> None:
        if not self._new:
            return
        new_stems, vectors = stems(self._new), self._table.embed(self._new)
        # The root of a word's length: rare words count for more, but a long identifier does not drown the rest.
        vectors = vectors[:, :PASSAGE_VECTOR_WIDTH] / np.sqrt(np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)
        self.stems = np.concatenate([self.stems, np.array(new_stems, object)])
        self.term_keys = np.concatenate([self.term_keys, np.array([term_key(stem) for stem in new_stems], np.uint32)])
        self.vectors = np.concatenate([self.vectors, vectors])
        self._new = []


@cache
def _lexicon(model: str) -> _Lexicon:
    return _Lexicon(load_table(model))


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("facets", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_integer_field("time", fast=True)
    builder.add_float_field("importance", fast=True)
    builder.add_float_field("brevity", fast=True)
    for name in ("memory", "roles", "vectors", "postings", "passages"):
        builder.add_bytes_field(name, stored=True)
    return builder.build()


def _brevity(words: int) -> float:
    """Tantivy's BM25 has fixed constants that favour long sessions. It multiplies a score by log2(2 + this)."""
    return float(2 ** (30_000 / min(max(words, 100), 30_000)) ** 0.18 - 2)


def _scales(vectors: Matrix) -> Any:
    """What each vector is divided by to become bytes of the common length."""
    return np.maximum(np.linalg.norm(vectors, axis=1) / ROW_LENGTH, np.abs(vectors).max(axis=1) / 127) + 1e-9


def _quantised(vectors: Matrix) -> Any:
    return np.rint(vectors / _scales(vectors)[:, None]).astype(np.int8)


def _save_table(table: Table, folder: str) -> None:
    records = sorted((piece.encode().ljust(RECORD_BYTES), row) for piece, row in table.rows.items())
    vectors = table.vectors[[row for _, row in records]]
    contents = {
        VECTORS: _quantised(vectors).tobytes(),
        SCALES: _scales(vectors).tobytes(),
        PIECES: b"".join(record for record, _ in records),
    }
    for name, content in contents.items():
        with open(os.path.join(folder, name), "wb") as file:
            file.write(content)
