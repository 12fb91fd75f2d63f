"""Numbers the words of texts in bulk. Each word is stemmed and embedded once."""

from array import array
from collections.abc import Iterable, Sequence
from functools import cache
from threading import Lock
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from backlore.search.embeddings import Matrix, Table, load_table
from backlore.search.terms import chunk_words, chunks, stems

_VECTOR_WIDTH = 128
_MOST_WORDS = 120_000


class Lexicon(dict[str, bytes]):
    """Maps a chunk of text to the packed numbers of its words. The arrays have a row for each number."""

    def __init__(self, table: Table) -> None:
        self._table, self._lock = table, Lock()
        self._new: list[str] = []
        self._is_ahead, self._read_ahead = False, dict[str, bytes]()
        self.numbers: dict[str, int] = {}
        self.stems, self.hashes = np.empty(0, object), np.empty(0, np.uint32)
        self.is_ascii = np.empty(0, bool)
        self.lengths = np.empty(0, np.float32)  # of the words' vectors; common English words have short ones
        # Rows that were never written take no memory, and there is no copy as the lexicon grows.
        self.vectors: Matrix = np.empty((_MOST_WORDS, min(_VECTOR_WIDTH, table.quantised.shape[1])), np.float32)

    def read(self, texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
        """The numbers of all the texts' words in a row, and how many words each text has."""
        with self._lock:  # memories and lessons are published side by side
            self._is_ahead = False
            of_text = {text: self._read_ahead.pop(text, None) or self._packed(text) for text in dict.fromkeys(texts)}
            self._describe_new_words()
        packed = list(map(of_text.__getitem__, texts))
        return np.frombuffer(b"".join(packed), np.uint32), np.fromiter(map(len, packed), np.intp) // 4

    def read_ahead(self, groups: Iterable[Iterable[str]]) -> None:
        """Do the work for texts that `read` is likely to get, until it is called. This is for another thread."""
        self._is_ahead, self._read_ahead = True, {}
        for texts in groups:
            with self._lock:
                if not self._is_ahead:
                    return
                self._read_ahead.update((text, self._packed(text)) for text in texts)
                self._describe_new_words()

    def _packed(self, text: str) -> bytes:
        return b"".join(map(self.__getitem__, chunks(text)))

    def __missing__(self, chunk: str) -> bytes:
        if len(self) > 4 * _MOST_WORDS:
            self.clear()
        found = []
        for word in chunk_words(chunk):
            if word not in self.numbers:
                self.numbers[word] = len(self.numbers)
                self._new.append(word)
            found.append(self.numbers[word])
        self[chunk] = packed = array("I", found).tobytes()
        return packed

    def _describe_new_words(self) -> None:
        if not self._new:
            return
        new_stems, vectors = stems(self._new), self._table.embed(self._new)
        lengths = np.linalg.norm(vectors, axis=1)
        self.stems = np.concatenate([self.stems, np.array(new_stems, object)])
        self.hashes = np.concatenate([self.hashes, np.array([crc32(stem.encode()) for stem in new_stems], np.uint32)])
        self.is_ascii = np.concatenate([self.is_ascii, list(map(str.isascii, new_stems))])
        self.lengths = np.concatenate([self.lengths, lengths])
        # The root of a word's length: rare words count for more, but a long identifier does not drown the rest.
        rooted = vectors[:, :_VECTOR_WIDTH] / np.sqrt(lengths[:, None] + 1e-6)
        if (end := len(self.numbers)) > len(self.vectors):
            self.vectors = np.pad(self.vectors, ((0, end), (0, 0)))
        self.vectors[end - len(rooted) : end] = rooted
        self._new = []


def lexicon_for(model: str) -> Lexicon:
    """The same one each time, until it has grown large."""
    if len(_kept(model).numbers) > _MOST_WORDS:
        _kept.cache_clear()
    return _kept(model)


@cache
def _kept(model: str) -> Lexicon:
    return Lexicon(load_table(model))
