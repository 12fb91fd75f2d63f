"""The value that a sentence gives to a name."""

from enum import IntEnum

from backlore.policy.secrets import values
from backlore.policy.secrets.names import Hint, is_noun
from backlore.policy.secrets.rule import Span, lazy

_REACH = 100  # bytes from a name to a value that a sentence gives it
_SHORTEST_VALUE, _SHORTEST_WORD = 6, 16  # letters alone are a secret only if they look generated
_WORDS = lazy(rb"""(?:[^\s"'`,;\x80-\xff]|[\xc3-\xc8][\x80-\xbf]){1,256}+|\n|[,;]""")
_NO_VALUE = lazy(rb"[\w-]+=[^=]|.*(?:\]\(|://|\\[rn])")
_NO_SENTENCE = lazy(rb"""["']:|[|/@"=]|\.\w|:\d+:|`? *\]\(""")
_GIVING = frozenset(b"is was to be it's its now still use using with = -> => : | ist es est lautet".split())


class _Tie(IntEnum):
    """How closely the sentence ties a word to the name."""

    NEAR = 0  # "the key that we use X"
    GIVEN = 1  # "the key for staging is X"
    NEXT = 2  # "the key X"
    STATED = 3  # "the key is X"


def told_value(data: bytes, name: str, hint: Hint, end: int) -> Span | None:
    """The value in a sentence: "the password for staging is Falcon2024", "here is the key:" and a line below."""
    if name.lower() == "tokens":  # nearly always a model's
        return None
    if (name.isascii() and not is_noun(name) and hint != Hint.PASSWORD) or _NO_SENTENCE.match(data, end):
        return None
    previous, line_breaks = b"", 0
    for count, match in enumerate(_WORDS.finditer(data, end, end + _REACH + 256)):
        if match.start() > end + _REACH or line_breaks > 3:
            break
        if (word := match[0]) == b"\n":
            if previous and not previous.endswith(b":"):
                break
            line_breaks += 1
            continue
        if len(word) >= (_SHORTEST_WORD if word.isalpha() else _SHORTEST_VALUE):
            first = match.end() - len(word.lstrip(b"(*:="))
            value = values.trimmed(data[first : match.end()])
            if _may_be_secret(value) and _is_told_secret(value, name, hint, _tie(data, first, count, previous)):
                return first, first + len(value)
        if (word.endswith(b".") or line_breaks) and not word.startswith(b"```"):
            break
        previous = word.lower()
    return None


def _may_be_secret(value: bytes) -> bool:
    return len(value) >= (_SHORTEST_WORD if value.isalpha() else _SHORTEST_VALUE) and not _NO_VALUE.match(value)


def _tie(data: bytes, first: int, words_between: int, previous: bytes) -> _Tie:
    follows_other_script = not data[first - 2 : first].isascii()
    is_given = words_between == 0 or previous in _GIVING or previous.endswith(b":") or follows_other_script
    if is_given and words_between <= 1:
        return _Tie.STATED if previous == b"is" or follows_other_script else _Tie.NEXT
    return _Tie.GIVEN if is_given or data[first - 1] in b"`\"'" else _Tie.NEAR


def _is_told_secret(value: bytes, name: str, hint: Hint, tie: _Tie) -> bool:
    """The further a value stands from the name, the more it must look like a secret."""
    if hint == Hint.PASSWORD or name.lower() in ("pass", "pw", "creds", "credentials"):
        if values.is_plainly_chosen(value) or (
            tie >= _Tie.GIVEN and name.lower() != "pass" and values.is_password(value)
        ):
            return True
        if tie >= _Tie.NEXT and hint == Hint.PASSWORD and (values.is_chosen(value) or values.is_passphrase(value)):
            return True
    if (
        tie == _Tie.STATED
        and hint >= Hint.LIKELY
        and (values.is_chosen(value) or (hint == Hint.PASSWORD and value.isdigit()))
    ):
        return True
    if values.is_code(value) or not values.is_generated(value, 16):
        return False
    if values.is_reference(value):  # as often a commit or an id
        return tie >= _Tie.NEXT and hint >= Hint.LIKELY
    return tie >= _Tie.GIVEN or (hint >= Hint.LIKELY and len(value) >= 24 and value.isalnum())
