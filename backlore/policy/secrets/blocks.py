"""Secrets that span lines: private keys, `<private>` passages, Kubernetes Secrets and tables."""

import re
from collections.abc import Iterator
from itertools import pairwise, zip_longest

from backlore.policy.secrets.rule import Rule, Span, by_pattern, compiled
from backlore.policy.secrets.values import is_generated, is_password, is_real

_KEY_EDGE = r"-{4,5} ?(BEGIN|END) [A-Z0-9 ]*(?:PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1) ?-{4,5}"
_KEY_LINE = r"[A-Za-z0-9+/=]{16,}"
# Between the lines of a key that sits in a string, a quotation, a diff or a numbered listing.
_GAP = r"""(?:[\s"',>#*|→.+-]|\\+[nr]|\\\n|\n *\d+)"""
_KEY_BODY = (
    rf"^(?:{_GAP}+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*)*"
    rf"(?:{_GAP}*{_KEY_LINE})+(?:(?:\n|\\n)[A-Za-z0-9+/]+={{0,2}}(?m:$))?"
)
_SECRET_COLUMN = r"""(?i:([|,;\t]) *"?(?:pass(?:word)?|pwd|secret|(?:api[ _])?token|api[ _]?key)"? *)"""
_HEADING = rf"""(?m)^[| ]*"?[A-Za-z][\w "|,;\t]*?{_SECRET_COLUMN}(?:\|? *$|[|,;\t] *"?\w[\w "|,;\t]*$)"""
_QUOTES = (b"`", b'"', b"'")


def _private_keys(data: bytes) -> Iterator[Span]:
    edges = list(compiled(_KEY_EDGE).finditer(data))
    for edge, following in zip_longest(edges, edges[1:]):
        if edge.group(1) != b"BEGIN":
            continue
        rest = data[edge.end() : following.start() if following else None]
        lines = [line for line in compiled(_KEY_LINE).finditer(rest) if not line.group().islower()]
        if following and following.group(1) == b"END" and sum(len(line.group()) for line in lines) > len(rest) / 2:
            end = following.end()
        elif lines and (body := compiled(_KEY_BODY).search(rest)):
            end = edge.end() + body.end()
        else:
            continue
        yield edge.start(), end
        # Each line by itself too, so that it is hidden where it is quoted alone.
        spans = ((edge.end() + line.start(), edge.end() + line.end()) for line in lines)
        yield from (span for span in spans if span[1] <= end)


def _private_passages(data: bytes) -> Iterator[Span]:
    """A tag that is never closed hides the rest only where it plainly opens something.

    That is `<private>my salary`, or the tag alone on its line; not `user=<private>` or `the <private> tag`.
    """
    opened: list[Span] = []
    for tag in compiled(r"(?i)</?private(?: \w+=[^<>]*)?>").finditer(data):
        start, end = tag.span()
        if data[start - 1 : start] in _QUOTES and data[end : end + 1] == data[start - 1 : start]:
            continue
        if data[start + 1] != ord("/"):
            opened.append((start, end))
        elif opened:
            opening = opened.pop()
            if start - opening[1] > 9 or data[opening[1] : start].strip() not in (b"and", b"...", "…".encode()):
                yield opening[0], end
                if start - opening[1] < 200:
                    yield opening[1], start
    for start, end in opened:
        before, after = data[start - 1 : start], data[end : end + 1]
        if (not before.strip() and after.isalnum()) or (before in b"\n" and after == b"\n"):
            yield start, len(data)
            return


def _kubernetes_data(data: bytes) -> Iterator[Span]:
    """Every value under a Secret's `data` or `stringData`, whatever its name."""
    documents = [0, *(line.end() for line in compiled(r"(?m)^(?:---|```)").finditer(data)), len(data)]
    for start, end in pairwise(documents):
        if not compiled(r"kind: *Secret\b").search(data, start, end):
            continue
        indent = None  # of the `data:` line that we are under
        for line in compiled(r"""(?m)^( *)([\w.-]+): *["']?([^\s"']*)""").finditer(data, start, end):
            if indent is not None and len(line.group(1)) > indent:
                if len(line.group(3)) >= 4 and is_real(line.group(3)):
                    yield line.span(3)
            else:
                indent = len(line.group(1)) if line.group(2) in (b"data", b"stringData") else None


def _table_columns(data: bytes) -> Iterator[Span]:
    """The cells under a heading such as `password`, in Markdown, CSV or what a database prints."""
    start, position, divider = 0, None, b""
    for line in data.split(b"\n"):
        if position is not None and divider in line:
            cells = line.split(divider)
            if position < len(cells) and is_password(cell := cells[position].strip(b" `\"'")):
                first = start + len(divider.join([*cells[:position], b""])) + cells[position].index(cell)
                yield first, first + len(cell)
        elif heading := compiled(_HEADING).search(line):
            divider = heading.group(1)
            position = line.count(divider, 0, heading.end(1))
        elif line.strip(b"+-= "):
            position = None
        start += len(line) + 1


def _is_wordlist(words: bytes) -> bool:
    return not re.search(rb"\b(?:the|and|with|for|are|from|should)\b", words)


_BARE_KEY = "LS0tLS1CRUdJTi|b3BlbnNzaC1rZXktdjE|MII[A-Za-z0-9+/]{3}IBA[AD]|MIGHAgEA|MHcCAQEE|MC4CAQAw"
_PHRASE = r"(?i:mnemonic|(?:seed|recovery|secret)[ _]?(?:phrase|words)|wallet seed)"

RULES = [
    Rule("---- ?BEGIN ", _private_keys),
    Rule("(?i)<private", _private_passages),
    Rule(r"kind: *Secret\b", _kubernetes_data),
    Rule(_SECRET_COLUMN + r"(?m:[|,;\t]|$)", _table_columns),
    # Keys without their first line, and whole key files in base64.
    by_pattern(rf"(?:{_BARE_KEY})[A-Za-z0-9+/=]{{20,}}(?:\s+[A-Za-z0-9+/=]{{20,}})*", bool, _BARE_KEY),
    by_pattern(r"Private-Lines: \d+\s+((?:[A-Za-z0-9+/=]{16,}\s*)+)", is_generated, "Private-Lines"),
    by_pattern(
        rf"""{_PHRASE}[^\n:=]*?(?:[:=]| is)[\s"'`]*((?:[a-z]{{3,8}} ){{11,23}}[a-z]{{3,8}})""", _is_wordlist, _PHRASE
    ),
]
