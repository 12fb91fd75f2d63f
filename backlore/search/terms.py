"""Cuts text into the words that are indexed and searched. Documents and queries go through the same code."""

from __future__ import annotations

import re

import tantivy

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being both but by can could did do does
    doing done each for from had has have having he her here him his how i if in into is it its just let ll m me might
    my now of on or our re s shall she should so some such t than that the their them then there these they this those
    to too us ve very was we were what when where whether which while who whom why will with would you your d don didn
    doesn isn wasn aren weren couldn wouldn shouldn""".split()  # noqa: SIM905
)
_MAX_WORD = 48
_NAMES_WITH_SYMBOLS = {"c++": "cpp", "c#": "csharp", "f#": "fsharp", "g++": "gpp", ".net": "dotnet"}
_ASCII_PIECE = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_NAME = re.compile(r"[^\W_]+(?:[_-]+[^\W_]+)*")
_STEMMER = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace()).filter(tantivy.Filter.stemmer("english")).build()


def words(text: str) -> list[str]:
    """Lower-case words without stop words. An identifier gives its parts and then its whole, with no separators."""
    return [word for chunk in text.split() for word in chunk_words(chunk)]


def chunk_words(chunk: str) -> list[str]:
    """The words in a run of text without spaces."""
    if chunk.isascii() and chunk.isalpha() and chunk[1:].islower():
        found = [chunk.lower()]
    else:
        symbolic = _NAMES_WITH_SYMBOLS.get(chunk.lower().strip("`'\"*(),?!:;").rstrip(".").rstrip("0123456789"))
        found = [symbolic] if symbolic else [word for name in _NAME.findall(chunk) for word in _name_words(name)]
    return [word for word in found if word not in STOP_WORDS and len(word) <= _MAX_WORD]


def stems(some_words: list[str]) -> list[str]:
    """One stem for each word."""
    return _STEMMER.analyze(" ".join(some_words))


def is_cjk(character: str) -> bool:
    return "\u3040" <= character <= "\u9fff" or "\uac00" <= character <= "\ud7af"


def _name_words(name: str) -> list[str]:
    if not name.isascii():
        return _foreign_words(name)
    whole = name.replace("_", "").replace("-", "").lower()
    pieces = _ASCII_PIECE.findall(name)
    # A hash or a random id has many short pieces, none of which means anything.
    if len(pieces) == 1 or (name.isalnum() and len(pieces) * 3 > len(name) and not name.isalpha()):
        return [whole]
    return [*map(str.lower, pieces), whole]


def _foreign_words(name: str) -> list[str]:
    """Chinese, Japanese and Korean have no reliable word breaks, so they are cut into overlapping pairs."""
    import unicodedata
    from itertools import groupby

    found = []
    for unbroken, characters in groupby(unicodedata.normalize("NFKC", name), is_cjk):
        run = "".join(characters)
        if unbroken:
            found += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
        else:
            bare = "".join(each for each in unicodedata.normalize("NFKD", run) if not unicodedata.combining(each))
            found += [
                word
                for part in _NAME.findall(bare)
                for word in (_name_words(part) if part.isascii() else [part.lower()])
            ]
    return found
