"""Finds files, symbols, packages, commands, errors, URLs, tickets and technologies by their shapes."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from backlore.analysis.text.vocabulary import (
    CAPITALISED_TECHNOLOGIES,
    COMMON_WORDS,
    FILE_SUFFIXES,
    INSTALLERS,
    TECHNOLOGIES,
    TOOLS,
    TOOLS_WITH_VERBS,
)
from backlore.errors import BackloreError

if TYPE_CHECKING:
    from spacy.language import Language

Mentions = Counter[tuple[str, str]]

_MAX_ENTITY = 200
_QUANTITIES = {"CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"}
# A path, an address or a dotted name is one token.
_TOKEN = re.compile(
    r"https?://[^\s<>()\[\]`\"'\x80-\U0010ffff]*[\w/]|[cC](?:\+\+|#)|[@#.~/-]{0,3}\w+(?:(?:[./#@-]+|::)\w+)*"
    r"|(?<=\w)\(|[`\n.,;&|)=]",
    re.ASCII,
)
_SHAPES = re.compile(
    rf"""(?P<url>https?://.+)
    |(?P<technology>(?i:node|next|vue)\.js)
    |(?P<file>[^#]+\.(?:{"|".join(sorted(FILE_SUFFIXES))})|(?:.*/)?(?:Dockerfile|Makefile|\.env|\.gitignore))
    |(?P<ticket>(?:[\w.-]+/[\w.-]+)?\#[1-9]\d{{0,4}}|CVE-\d+-\d+|(?!UTF|SHA|ISO|AES|GPT|RFC|TLS|BSD)[A-Z]{{2,10}}-\d{{1,6}})
    |(?P<error>[A-Z]\w*(?:Error|Exception)|E(?:NO|CONN|ADDR|ACCES|PERM|PIPE|TIMED|EXIST|ISDIR|MFILE)[A-Z]*
        |ERR_\w+|TS\d{{4}}|E0\d{{3}}|SIG(?:SEGV|KILL|ABRT))
    |(?P<package>@(?!docs/|src/|tests?/)[\w-]+/[\w.-]+)
    |(?P<symbol>(?!(?:GitHub|GitLab|\w+Script|\w+SQL|macOS|iOS|iPhone|OpenAI|ClickHouse)$)
        (?=[\w.:]*(?:[a-z][A-Z]|[A-Za-z0-9]_[A-Za-z]|::))[A-Za-z_][\w.:]+)
    |(?P<flag>-.+)
    |(?P<name>[A-Za-z][\w./@-]+)""",
    re.VERBOSE,
)
_INSTALL_VERBS = ("install", "add", "get")
_TOOLS_WITH_VERBS = frozenset((*TOOLS_WITH_VERBS, "go", "make"))
_SHAPED_KINDS = frozenset(("url", "file", "ticket", "error", "package", "symbol"))
_SPELLINGS = {spelling: name for name, others in TECHNOLOGIES.items() for spelling in (name, *others)}
_CAPITALISED = frozenset(CAPITALISED_TECHNOLOGIES)
# What takes more than one word to tell.
_PHRASES = re.compile(
    rf"`(?=\w+[ (`])|\b(?:(?:pr|issue)(?= \d)|(?:{'|'.join(INSTALLERS)}) (?:{'|'.join(_INSTALL_VERBS)})\b"
    rf"|(?:{'|'.join(each for each in _SPELLINGS if ' ' in each)})\b)",
    re.IGNORECASE | re.ASCII,
)


def entities_in(text: str, spacy_model: str = "") -> Mentions:
    """`spacy_model` names a trained spaCy pipeline, whose named entities are added to what the rules find."""
    found: Mentions = Counter()
    for chunk, count in Counter(filter(_named_in, text.split())).items():
        for entity in _named_in(chunk):
            found[entity] += count
    for phrase in _PHRASES.finditer(text):
        if name := _SPELLINGS.get(phrase[0].lower()):
            found["technology", name] += 1
        else:
            *before, marker = _words(phrase[0].lower())
            following = _TOKEN.finditer(text[phrase.end() : phrase.end() + _MAX_ENTITY])
            after = [token[0] for token in islice(following, 7 if marker in _INSTALL_VERBS else 2)]
            found.update(_marked("".join(before), marker, after))
    if spacy_model:
        named = _pipeline(spacy_model)(text).ents
        found.update((each.label_.lower(), each.text) for each in named if each.label_ not in _QUANTITIES)
    return found


def _words(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if len(token) <= _MAX_ENTITY]


@lru_cache(maxsize=30_000)
def _named_in(chunk: str) -> list[tuple[str, str]]:
    """The entities that a word is by itself."""
    found = []
    for word in [chunk] if chunk.isascii() and chunk.isalnum() and len(chunk) <= _MAX_ENTITY else _words(chunk):
        if (shape := _shape(word)) in _SHAPED_KINDS:
            found.append((shape, word.lstrip("@") if shape == "file" else word))
        if name := _SPELLINGS.get(word.lower()) or (word in _CAPITALISED and word.lower()):
            found.append(("technology", name))
    return found


def _marked(before: str, marker: str, after: list[str]) -> Iterator[tuple[str, str]]:
    """Plain words that their place makes an entity: `parse(`, `cargo test`, PR 12, pip install rich."""
    first, second = (*after, "", "")[:2]
    if marker == "`":
        if first in _TOOLS_WITH_VERBS and second.isalpha():
            yield "command", f"{first} {second}"
        elif first in TOOLS:
            yield "command", first
        elif second == "(" and _shape(first) == "name":
            yield "symbol", first
    elif marker not in _INSTALL_VERBS:
        if first.isdigit():
            yield "ticket", f"#{first}"
    elif before in INSTALLERS:
        for word in after:
            if word in COMMON_WORDS or (shape := _shape(word)) not in ("name", "symbol", "package", "flag"):
                break
            if shape in ("name", "symbol"):
                yield "package", word.partition("@")[0]


def _shape(word: str) -> str:
    if word.isalpha() and word[1:].islower() and not word.endswith("file"):
        return "name"
    shape = _SHAPES.fullmatch(word)
    return (shape and shape.lastgroup) or "other"


@cache
def _pipeline(model: str) -> "Language":
    from spacy.util import load_model

    try:
        return load_model(model)
    except OSError:
        raise BackloreError(f"spacy_model: '{model}' is not an installed spaCy pipeline or a folder with one") from None
