"""Finds files, symbols, packages, commands, errors, URLs, tickets and technologies with spaCy's rule matchers."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from spacy.attrs import LOWER, SHAPE
from spacy.language import Language
from spacy.matcher import PhraseMatcher
from spacy.tokens import Doc
from spacy.util import load_model
from spacy.vocab import Vocab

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

Mentions = Counter[tuple[str, str]]

_MAX_ENTITY = 200
_QUANTITIES = {"CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"}
# A path, an address or a dotted name is one token. spaCy's own tokenizer cuts them up, and is slow to build.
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


class EntityFinder:
    """`model` names a trained spaCy pipeline, whose named entities are added to what the rules find."""

    def __init__(self, model: str) -> None:
        self._trained = _load(model) if model else None
        # A word's shape is worked out once, when the vocabulary first meets it.
        self._vocab = Vocab(lex_attr_getters={LOWER: str.lower, SHAPE: _shape})
        self._shapes = PhraseMatcher(self._vocab, attr="SHAPE")
        examples = {"url": "http://a", "file": "a.py", "ticket": "#1", "error": "KeyError", "package": "@a/b"}
        for kind, example in (examples | {"symbol": "a_b"}).items():
            self._shapes.add(kind, [self._doc(example)])
        self._technologies = PhraseMatcher(self._vocab, attr="LOWER")
        for name, spellings in TECHNOLOGIES.items():
            self._technologies.add(name, [self._doc(each) for each in (name, *spellings)])
        self._capitalised = PhraseMatcher(self._vocab)
        for name in CAPITALISED_TECHNOLOGIES:
            self._capitalised.add(name.lower(), [self._doc(name)])
        self._markers = PhraseMatcher(self._vocab, attr="LOWER")
        self._markers.add("marker", [self._doc(word) for word in ("`", "pr", "issue", *_INSTALL_VERBS)])

    def find(self, text: str) -> Mentions:
        words = _words(text)
        doc, names = Doc(self._vocab, words), self._vocab.strings
        found = [(names[kind], words[start]) for kind, start, _ in self._shapes(doc)]
        found += [("technology", names[name]) for name, _, _ in (*self._technologies(doc), *self._capitalised(doc))]
        for _, start, _ in self._markers(doc):
            found += _marked(words[start - 1] if start else "", words[start].lower(), words[start + 1 : start + 8])
        if self._trained:
            found += [(e.label_.lower(), e.text) for e in self._trained(text).ents if e.label_ not in _QUANTITIES]
        return Counter((kind, each.lstrip("@") if kind == "file" else each) for kind, each in found)

    def _doc(self, text: str) -> Doc:
        return Doc(self._vocab, _words(text))


@cache
def entity_finder(model: str) -> EntityFinder:
    return EntityFinder(model)


def _words(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if len(token) <= _MAX_ENTITY]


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


def _load(model: str) -> Language:
    try:
        return load_model(model)
    except OSError:
        raise BackloreError(f"spacy_model: '{model}' is not an installed spaCy pipeline or a folder with one") from None
