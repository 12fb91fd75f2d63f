"""Edits JSON with comments in place: every character outside the changed member stays as it was."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Place = Sequence[str | int]  # keys and indexes, from the top

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+")|//[^\r\n]*|/\*.*?\*/|^\ufeff', re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*+[\]}])')
_FILLER = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    start: int  # of its key, where it has one
    value: int
    end: int


def load(text: str, trailing_commas: bool = False) -> Any:
    """The document's value. One that holds nothing is an empty object."""
    code = _strict(_code(text)) if trailing_commas else _code(text)
    return json.loads(code) if code.strip() else {}


def put(text: str, place: Place, value: Any) -> str:
    """Replace the value at a place, or add it after its siblings, with any parents that it lacks."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not _code(text).strip():
        text += newline * (bool(text) and not text.endswith("\n")) + "{}" + newline
    code = _code(text)
    unit = found[1] if (found := re.search(r'\n([ \t]+)"', code)) else "  "

    def written(value: Any, margin: str) -> str:
        return json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", newline + margin)

    *parents, last = trail = _trail(code, place)
    if len(trail) > len(place):
        return text[: last.value] + written(value, _margin(text, last.start)) + text[last.end :]
    key, *missing = place[len(parents) :]
    for inner in reversed(missing):
        value = {inner: value} if isinstance(inner, str) else [value]
    outer = _margin(text, last.start)
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    added = newline + outer + unit + label + written(value, outer + unit)
    # The comma follows the last value; the new member follows that value's comments.
    closing = last.end - 1
    after_value, after_comments = len(code[:closing].rstrip()), len(text[:closing].rstrip())
    is_first, has_trailing_comma = after_value == last.value + 1, code[after_value - 1] == ","
    comma = "" if is_first or has_trailing_comma else ","
    added += "," * has_trailing_comma
    ending = newline + outer if is_first and after_comments == closing else ""
    return text[:after_value] + comma + text[after_value:after_comments] + added + ending + text[after_comments:]


def delete(text: str, place: Place) -> str:
    """Take out a member, and each parent that this leaves with neither members nor comments."""
    code = _code(text)
    *_, parent, member = _trail(code, place)
    head, tail = text[: member.start], text[member.end :]
    before = len(code[: member.start].rstrip()) - 1
    if len(place) > 1 and not (head[parent.value + 1 :] + text[member.end : parent.end - 1]).strip(" \t\r\n,"):
        return delete(text, place[:-1])
    if code[member.end :].lstrip().startswith(","):
        tail = _without(tail, code.index(",", member.end) - member.end)
    elif code[before] == ",":
        head = _without(head, before)
    # The line break before the member goes too, unless a line comment would then swallow what follows.
    ends_in_comment = not _code(head.rstrip() + ".").endswith(".")
    return (head if ends_in_comment and not re.match(r"[ \t]*\r?\n", tail) else head.rstrip()) + tail


def _without(text: str, position: int) -> str:
    return text[:position] + text[position + 1 :]


def _code(text: str) -> str:
    """The text with spaces for its comments, so that positions are the same in both."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _strict(code: str) -> str:
    """The code with spaces for its trailing commas."""
    return _STRING_OR_TRAILING_COMMA.sub(lambda found: found[1] or " ", code)


def _trail(code: str, place: Place) -> list[_Member]:
    """The document, then each member on the way to a place, as far as they exist."""
    code = _strict(code)
    top = len(code) - len(code.lstrip())
    trail = [_Member(top, top, len(code.rstrip()))]
    for key in place:
        if (member := _members(code, trail[-1]).get(key)) is None:
            break
        trail.append(member)
    return trail


def _members(code: str, container: _Member) -> dict[str | int, _Member]:
    def skip(position: int) -> int:
        return filler.end() if (filler := _FILLER.match(code, position)) else position

    members: dict[str | int, _Member] = {}
    end = container.value + 1
    while (start := skip(end)) < container.end - 1:
        key, after_key = _DECODER.raw_decode(code, start) if code[container.value] == "{" else (len(members), start)
        end = _DECODER.raw_decode(code, value := skip(after_key))[1]
        members[key] = _Member(start, value, end)
    return members


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
