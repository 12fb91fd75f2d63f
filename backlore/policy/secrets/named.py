"""Secrets with a name beside them."""

from collections.abc import Iterator

from backlore.policy.secrets.assigned import assigned_value
from backlore.policy.secrets.names import FOREIGN_PASSWORDS, FOREIGN_SECRETS, STEMS, hint_of
from backlore.policy.secrets.rule import Rule, Span, compiled, lazy
from backlore.policy.secrets.told import told_value

_KEYWORD = f"(?i:{STEMS}|{FOREIGN_PASSWORDS}|{FOREIGN_SECRETS})"
_NAME = rf"(?i:{FOREIGN_PASSWORDS}|{FOREIGN_SECRETS}|[\w.-]*(?:{STEMS})[\w-]*)"
_LONGEST_NAME = 100
# The commonest case by far: nothing but short, plain words up to the end of the sentence.
_PROSE_FOLLOWS = lazy(
    rb"(?<![A-Z])(?<!requirepass)(?<!masterauth)(?<!word)(?:,? [a-z]{1,12}+){1,24}+(?:[.?!]\s|\.?$|\n)"
)


def _find(data: bytes) -> Iterator[Span]:
    done = 0
    for match in compiled(_NAME).finditer(data):
        start, end = match.span()
        if start < done or _PROSE_FOLLOWS.match(data, end):
            continue
        name = data[max(start, end - _LONGEST_NAME) : end].decode()
        if not (hint := hint_of(name.rpartition(".")[2]) or (name.endswith("key") and hint_of(name))):
            continue
        if name.lower() in ("key", "token") and (before := data[max(0, start - 20) : start].split()[-1:]):
            hint = max(hint, hint_of(f"{before[0].decode('ascii', 'ignore')}_{name}".lower()))  # "API key"
        if span := assigned_value(data, name, hint, start, end) or told_value(data, name, hint, end):
            done = span[1]
            yield span


RULES = [Rule(_KEYWORD, _find)]
