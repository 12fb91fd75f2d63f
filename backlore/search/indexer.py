"""Writes memories into the index: one card for each, and its text in passages."""

import json
import os
from types import TracebackType
from typing import Any

import tantivy

from backlore.search.scope import CARD, facets_of, file_facets
from backlore.search.terms import stems, words


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("facets", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_integer_field("memory", indexed=True, fast=True)
    builder.add_integer_field("time", fast=True)
    builder.add_bytes_field("content", stored=True)
    return builder.build()


class Indexer:
    def __init__(self, folder: str, embedding_model: str) -> None:
        os.makedirs(folder, exist_ok=True)
        self._writer = tantivy.Index(_schema(), folder).writer(64_000_000, 1)

    def __enter__(self) -> "Indexer":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None:
            self._writer.commit()
        self._writer.wait_merging_threads()

    def remove(self, ids: list[str]) -> None:
        for memory_id in ids:
            self._writer.delete_documents_by_term("facets", f"id:{memory_id}")

    def add(self, memories: list[dict[str, Any]]) -> None:
        for memory in memories:
            facets = facets_of(memory, memory["tags"])
            messages = memory.pop("messages")
            parts = [
                (f"{memory['title']} {memory['summary']}", [CARD, *file_facets(memory.pop("files") or [])], memory)
            ]
            parts += [
                (text[i : i + 600], [], [turn, role, text[i : i + 600]])
                for turn, role, text in messages
                for i in range(0, len(text), 600)
            ]
            for text, own_facets, content in parts:
                document = tantivy.Document()
                for facet in facets + own_facets:
                    document.add_text("facets", facet)
                document.add_text("terms", " ".join(stems(words(text))))
                document.add_integer("memory", int(memory["id"][1:], 16))
                document.add_integer("time", memory["time"])
                document.add_bytes("content", json.dumps(content).encode())
                self._writer.add_document(document)
