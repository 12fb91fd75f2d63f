"""Secrets with a name beside them: in settings, code, markup, flags and sentences."""

import re
from collections.abc import Iterator

from backlore.policy.secrets import values
from backlore.policy.secrets.names import FOREIGN_PASSWORDS, FOREIGN_SECRETS, STEMS, Hint, hint_of
from backlore.policy.secrets.rule import Rule, Span, compiled

_KEYWORD = f"(?i:{STEMS}|{FOREIGN_PASSWORDS}|{FOREIGN_SECRETS})"
_NAME = rf"(?i:{FOREIGN_PASSWORDS}|{FOREIGN_SECRETS}|[\w.-]*(?:{STEMS})[\w-]*)"
_LONGEST_NAME = 100
_REACH = 100  # bytes from a name to a value that a sentence gives it

# Python's patterns only read on from a name, and every repeat is bounded, so that time stays linear.
_ASSIGNS = re.compile(
    rb"""\\?["'`]?\]?(?:\*\*)?
    (?:
        (?:>|</(?:key|name)>\s{0,40}<(?:string|value)>)(?P<markup>(?:<!\[CDATA\[)?)(?=[^<\s]{1,256}(?:</|\]\]>))
      | \ ?\{(?:\s{1,40}(?:type|description|sensitive)\ [^\n]{1,200}){0,3}\s{1,40}default\ {1,20}=\ ?
      | [,\s]{1,40}["']?[Vv]alue["']?\ ?[:=]\ ?
      | (?:\ ?:\ ?&?(?:str|[Ss]tring)\??|\ string|\[\d{0,4}\])?[ \t]{0,40}
        (?::=|=>|\?=|<-|:-|=(?![=~])|:(?!:)|\xef\xbc\x9a)(?:\*\*)?[ \t]{0,40}
        (?:[|>][+-]?\n[ \t]{1,40}|\n\s{0,40}(?=["']))?
      | (?P<call>\)?\ ?(?:\|\||\?\?|\?:|or|={2,3}|(?:\)?\.\w{1,12})?\(|(?<=["']),)\s{0,40}(?=[bru@]?["']))
      | (?P<space>[ \t]{1,40})
    )""",
    re.VERBOSE,
)
_VALUE = re.compile(
    rb"""(?:\[\]byte\(|\[|(?:Secret\w{0,6}|Some|String::from)\()?[bruN@]?(?:
        (?:"")?"(?P<double>(?:[^"\n\\]|\\[^"\n]|\\"\w){1,256}+) | \\"(?P<escaped>[^"\n\\]{1,256}+)
        | '(?P<single>[^'\n]{1,256}+)
    )
    | `(?P<ticked>[^`\s]{1,256}+) | \xe2\x80[\x98\x9c](?P<curly>[^\s\xe2]{1,256}+)
    | (?P<bare>(?:[^\s"'`,;<\\&\xe0-\xff]|
        [,;&<](?![\w-]{1,30}[=:]|(?<=;)[\w\ ]{1,30}=|[\s"'`&/]|$)){1,256}+)""",
    re.VERBOSE,
)
_REST_OF_VALUE = re.compile(rb"""[^\s"'`]*""")
_LINE_ENDS = re.compile(rb"[ \t]{0,40}(?:[\n;&\"`]|'\B|#|\\n|$)")
_WORDS = re.compile(rb"""(?:[^\s"'`,;\x80-\xff]|[\xc3-\xc8][\x80-\xbf]){1,256}+|\n|[,;]""")
_PLAIN = re.compile(rb"[&*]?[A-Za-z_ ./:-]+$")
_VARIABLE = re.compile(rb"[&*]?(?:[A-Za-z]+_|[a-z]+[A-Z]|[A-Z][a-z]+[A-Z])\w*$|(?i:pass\w{0,6}|pwd?|secret|token|key)$")
_ABOUT_SECRETS = re.compile(rb"(?i)pass|pwd|secret|token|key|cred")
_STAND_IN = re.compile(
    rb"(?i)(?:.*[_ -])?(?:test|fake|dummy|mock|example|sample|invalid|wrong|here|(?:my)?(?:key|tok|token))"
    rb"(?:[_ -]|\d{0,3}[a-c]{0,3}$)"
)
_HAS_RANDOM_PART = re.compile(rb"(?=[A-Za-z]*\d)[A-Za-z\d]{12}|\d{4}")
_NO_VALUE = re.compile(rb"[\w-]+=[^=]|.*(?:\]\(|://|\\[rn])")
_NO_SENTENCE = re.compile(rb"""["']:|[|/@"=]|\.\w|:\d+:|`? *\]\(""")
_PASSPHRASE = re.compile(rb"(?:[A-Za-z]{3,}\d*[._-]){2,}(?:\d+|[A-Za-z]+\d+|[A-Za-z]+[._-]\w+)$")
_A_MESSAGE = re.compile(rb"(?i:\b(?:pass\w*|secret|required?|must|invalid|enter|characters)\b)|^[A-Z]\D*$|[^ -~]")
# Dots make a value look like code or a file's name, but those seldom have a digit inside a word.
_DOTTED_PASSWORD = re.compile(rb"(?=.*\d[A-Za-z]|.*\d\d)[A-Za-z\d!@#$%^&*-]+(?:\.[A-Za-z\d!@#$%^&*-]+)+$")
# The commonest case by far: nothing but short, plain words up to the end of the sentence.
_PROSE_FOLLOWS = re.compile(
    rb"(?<![A-Z])(?<!requirepass)(?<!masterauth)(?<!word)(?:,? [a-z]{1,12}+){0,24}+(?:[.?!]\s|\.?$|\n)"
)
_GIVING = frozenset(b"is was to be it's its now still use using with = -> => : | ist es est lautet".split())
_NOUNS = re.compile(
    r"(?i)(?:[\w.-]*[_.-])?(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|(?:api)?key|cred\w+|creds|pat)s?"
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
        if span := _assigned(data, name, hint, start, end) or _told(data, name, hint, end):
            done = span[1]
            yield span


def _assigned(data: bytes, name: str, hint: Hint, start: int, end: int) -> Span | None:
    """The value in `NAME=value`, `"name": "value"`, `<name>value</name>`, `--name value` and the like."""
    if not (link := _ASSIGNS.match(data, end)) or not (found := _VALUE.match(data, link.end())):
        return None
    first, last = found.span(found.lastgroup or 0)
    is_quoted = found.lastgroup not in ("bare", "ticked") or link["markup"] is not None
    if last - first >= 256:
        rest = _REST_OF_VALUE.match(data, last) if values.is_generated(data[first:last]) else None
        return (first, rest.end()) if rest else None
    if found.lastgroup == "bare":
        last = first + len(_trimmed(data[first:last]))
    value = data[first:last]
    if data[start - 1 : start] in (b"/", b"$") and (link[0] == b":" or link["space"]):  # `src/token:12`, `$PWD:/src`
        return None
    if len(value) < (4 if hint == Hint.PASSWORD else 6) or not values.is_real(value):
        return None
    if hint != Hint.PASSWORD and _STAND_IN.match(value) and not _HAS_RANDOM_PART.search(value):
        return None
    if b"](" in value:  # a Markdown link
        return None
    is_flag = name.startswith("-") and (hint == Hint.PASSWORD or not value.isalpha() or not link["space"])
    # `requirepass hunter2` and `ENV API_TOKEN abc` are settings; "the token expired" is a sentence.
    if link["space"] and not (is_flag and link[0].isspace()):
        is_setting = name.lower() in ("requirepass", "masterauth") or (name.isupper() and "_" in name and is_quoted)
        is_setting = is_setting and hint >= Hint.SECRET
        if not is_setting and not (hint >= Hint.LIKELY and not _NOUNS.fullmatch(name) and values.is_password(value)):
            return None
    if link["call"] and not values.is_password(value) and b"|" not in link["call"]:
        return None
    if hint == Hint.PASSWORD and _DOTTED_PASSWORD.match(value):
        is_secret = True
    elif name == "PASS" and b":" in link[0]:  # a test's outcome
        is_secret = values.is_plainly_chosen(value)
    elif hint == Hint.WEAK:
        is_upper = name.isupper() and name != "KEY"
        is_secret = (
            values.is_generated(value, 16) and (is_upper or not values.is_reference(value)) and b" " not in value
        )
        is_secret = is_secret or (is_upper and "AUTH" in name and values.is_chosen(value))
    elif is_quoted:
        is_secret = _is_secret_string(value, hint)
    else:
        is_setting = is_flag or (name.isupper() and link[0] == b"=")
        stands_alone = data[start - 1 : start] != b"(" and bool(_LINE_ENDS.match(data, last))
        is_secret = _is_secret_word(value, hint, is_setting, stands_alone and (b" =" not in link[0] or name.islower()))
    return (first, last) if is_secret else None


def _is_secret_string(value: bytes, hint: Hint) -> bool:
    if values.is_place(value) or value.startswith(b" ") or b"${" in value:
        return False
    if b" " in value:
        return hint == Hint.PASSWORD and not _A_MESSAGE.search(value)
    if _PLAIN.match(value) and not values.is_generated(value, 16):
        is_a_name = _ABOUT_SECRETS.search(value) and _VARIABLE.match(value)
        return not is_a_name and (hint == Hint.PASSWORD or (hint == Hint.SECRET and len(value) >= 8))
    return hint >= Hint.SECRET or values.is_chosen(value) or values.is_generated(value)


def _is_secret_word(value: bytes, hint: Hint, is_setting: bool, stands_alone: bool) -> bool:
    """A bare word is a variable or prose, unless it stands where a file of settings would put a value."""
    if values.is_code(value) or values.is_place(value) or re.match(rb"\d+[)}\]]|\[[\w.]*\]\w", value):
        return False
    if values.is_generated(value) or (
        values.is_chosen(value) and not (hint == Hint.LIKELY and values.is_reference(value))
    ):
        return True
    if value.isdigit():
        return hint == Hint.PASSWORD or len(value) >= 16
    if hint < Hint.SECRET or (hint == Hint.SECRET and len(value) < 8):
        return False
    if is_setting:
        return not (value.isupper() and _ABOUT_SECRETS.search(value))
    if (
        hint == Hint.PASSWORD
        and value[:1].isupper()
        and stands_alone
        and not value.endswith((b"word", b"String", b"Str"))
    ):
        return not value.isupper()
    is_variable = _VARIABLE.match(value) and (_ABOUT_SECRETS.search(value) or hint == Hint.SECRET)
    if hint == Hint.PASSWORD and _PASSPHRASE.match(value) and not is_variable:
        return True
    return stands_alone and not is_variable and (hint == Hint.PASSWORD or len(value) >= 16)


def _told(data: bytes, name: str, hint: Hint, end: int) -> Span | None:
    """The value in a sentence: "the password for staging is Falcon2024", "here is the key:" and a line below."""
    if name.lower() == "tokens":  # nearly always a model's
        return None
    if (name.isascii() and not _NOUNS.fullmatch(name) and hint != Hint.PASSWORD) or _NO_SENTENCE.match(data, end):
        return None
    previous, line_breaks = b"", 0
    for count, word in enumerate(_WORDS.finditer(data, end, end + _REACH + 256)):
        if word.start() > end + _REACH or line_breaks > 3:
            break
        if word[0] == b"\n":
            if previous and not previous.endswith(b":"):
                break
            line_breaks += 1
            continue
        first = word.end() - len(word[0].lstrip(b"(*:="))
        value = _trimmed(data[first : word.end()])
        if len(value) >= 6 and not _NO_VALUE.match(value):
            follows_other_script = not data[first - 2 : first].isascii()
            is_given = count == 0 or previous in _GIVING or previous.endswith(b":") or follows_other_script
            is_quoted = data[first - 1] in b"`\"'"
            if _is_told_secret(value, name, hint, is_next=is_given and count <= 1, is_given=is_given or is_quoted):
                return first, first + len(value)
        if (word[0].endswith(b".") or line_breaks) and not word[0].startswith(b"```"):
            break
        previous = word[0].lower()
    return None


def _is_told_secret(value: bytes, name: str, hint: Hint, *, is_next: bool, is_given: bool) -> bool:
    """The further a value stands from the name, the more it must look like a secret."""
    if hint == Hint.PASSWORD or name.lower() in ("pass", "pw", "creds", "credentials"):
        if values.is_plainly_chosen(value) or (is_given and name.lower() != "pass" and values.is_password(value)):
            return True
        if is_next and hint == Hint.PASSWORD and (values.is_chosen(value) or _PASSPHRASE.match(value)):
            return not values.is_code(value)
    if values.is_code(value) or not values.is_generated(value, 16):
        return False
    if values.is_reference(value):  # as often a commit or an id
        return is_next and hint >= Hint.LIKELY
    return is_given or (hint >= Hint.LIKELY and len(value) >= 24 and value.isalnum())


def _trimmed(word: bytes) -> bytes:
    """Without the punctuation of the sentence or the code around it."""
    word = word.removesuffix(b"**").rstrip(b".:?")
    return word if b"(" in word or b"[" in word or b"{" in word else word.rstrip(b")]}>.")


RULES = [Rule(_KEYWORD, _find)]
