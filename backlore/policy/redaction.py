"""Takes secrets and control characters out of text. All patterns run on RE2, so time is linear in the text."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import re2

from backlore.errors import BackloreError

MARK = b"[REDACTED]"

_VENDOR_TOKENS = [
    r"sk-(?:ant|proj|or|svcacct|admin)-[\w-]{16,}",
    r"sk-[A-Za-z0-9]{20,}[\w-]*",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}",
    r"whsec_[A-Za-z0-9+/=]{20,}",
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"github_pat_\w{20,}",
    r"gl(?:pat|rt|dt|ptt)-[\w-]{16,}",
    r"xox[abeprs]-[\w-]{10,}",
    r"xapp-\d-[\w-]{10,}",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}",
    r"ya29\.[\w.-]{20,}",
    r"GOCSPX-[\w-]{20,}",
    r"(?:npm|hf|gsk|r8|shpat|shpss|dop_v1|lin_api|sbp|pnu|pnb|ntn|sntrys|trix)_[A-Za-z0-9]{28,}",
    r"(?:xai|pplx)-[A-Za-z0-9]{32,}",
    r"(?:dckr_pat_|pypi-Ag|hv[sb]\.|ATATT3|AGE-SECRET-KEY-1|tskey-)[\w=-]{20,}",
    r"dapi[0-9a-f]{32}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
    r"\d{8,10}:AA[\w-]{30,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
]
_SECRET_NAME = (
    r"(?i:(?:pass(?:word|wd|phrase)|[_-](?:pwd|pass)|secret|token|credentials?"
    r"|(?:api|access|secret|private|auth|signing|encryption|account|master|licen[sc]e)[_ -]?key)"
    r"(?:_(?:base|prod|production|staging|dev|live|\d{1,2}))?|パスワード|密码|密碼|비밀번호)"
)
_GIVES = (
    r"""\\?["'`]?\]?(?:\*\*)?(?:: *(?:str|string|String))?[ \t]*(?::=|=>|[:=：]| is[ :]|[は是为는]:?)(?:\*\* )?[ \t]*"""
    r"(?:[|>][+-]?\n[ \t]+)?"
)
_QUOTED = r"""(?:[br]?(?:"")?"((?:[^"\n\\]|\\[^"\n]|\\"\w){4,})|\\"([^"\n\\]{4,})|[br]?'([^'\n]{4,}))"""
_VALUE = rf"""(?:{_QUOTED}|`([^`\s]{{4,}})|([^\s"'`,;=:\\][^\s"'`,;\\]{{3,}}))"""
# A pattern's first matching group, where it has any, is the secret; the rest of the match stays.
_ALWAYS = [
    r"(?is:<private(?: \w+=[^<>]*)?>(?:<private>.*?</private>|.)*?(?:</private>|$))",
    r"(?s:-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z ]*-----|$))",
    rf"(?:\b|\\[nt]|_|%[0-9A-F]{{2}})({'|'.join(_VENDOR_TOKENS)})",
    r"https://(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
]
# These also fit ordinary code, so each value is judged.
_JUDGED = [
    r"://[^\s:/@]*:([^\s/]+)@[\w\[]",
    r"(?i:\bbearer +)([\w.~+/-]{16,}=*)",
    r"(?i:authorization[\"']?: *[\"']?(?:basic|token) +)([\w+/-]{8,}=*)",
    r"""(?m:^[ \t]*(?:export )?[A-Z_]*(?:PASSWORD|SECRET)=([^\s"'`,;]+[,;][^\s"'`=]+)$)""",
    rf"{_SECRET_NAME}{_GIVES}{_VALUE}",
    rf"""{_SECRET_NAME}":\s+{_QUOTED}""",
    rf"""\b(?:name|key)"?: *["']?\w*{_SECRET_NAME}["']?[,\s]+"?value"?: *{_VALUE}""",
    rf"<\w*{_SECRET_NAME}>([^<\s]{{4,}})</",
    rf"\b(?:[Pp]wd|PASS)={_VALUE}",
    r"(?:\bPASSWORD|(?i:with (?:encrypted )?password|identified by)) '([^'\n]{4,})",
    r"""--(?:password|passwd|token|secret|api-key) ["']?([^\s"'-][^\s"']{3,})""",
    r"""\bcurl\b[^\n|;]* (?:-u|--user) ["']?[^\s:]+:([^\s"']+)""",
    r"""\b(?:mysql(?:dump|admin)?\b[^\n|;]* -p|sshpass -p ?)["']?([^\s"']{4,})""",
    r"[?&](?:sig|X-Amz-Signature)=([\w%+/=-]{16,})",
]
# These say too little by themselves, so the value must also look generated.
_IF_GENERATED = [
    rf"""(?:{_SECRET_NAME}|\bpass:)(?:["'],|:| \|| set to| to)?\s+["'`]?([\w+/=!@#$%^&*-]{{8,}})""",
    r"""(?:[A-Z]_KEY|key-data|"auth")["']? ?[:=] ?["']?(?:base64:)?([\w+/=-]{16,})""",
    r"""(?i:(?:authorization|cookie)["']?: *["']?(?:[a-z]+ |(?:[\w.-]+=[^\s;]{0,15}; )*[\w.-]+=)?)([\w+/=%.-]{16,})""",
    r"https?://(\w{20,})@",
    r"""\b(?:redis-cli\b[^\n|;]* -a|docker login\b[^\n|;]* -p) ["']?([^\s"']{6,})""",
]
# Colour codes, control characters other than tab and line feed, and marks that reverse the text's direction.
_CONTROLS = re2.compile(rb"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]")
_PLACEHOLDER = re2.compile(
    rb"^(?:\$[{(]|\$[A-Z_]+$|\$[a-z_]+$|[<{\[(](?:\D*$|.*[>}\])])|%[s(]|\*+$|\.\.\.|"
    rb"(?i:x+$|your[_ -]|redacted|env[.:(]|"
    rb"(?:true|false|null|none|nil|undefined|string|str|bool|boolean|number|int|bytes|required|optional|"
    rb"await|write|read|inherit|include|omit|same-origin)[)\]}>.|?]*$))"
)
_CODE = re2.compile(
    rb"^[&*!]?[A-Za-z_][\w]*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*[(\[<]|^[&*]?[A-Za-z_]+\d?(?:\??\.[A-Za-z_]\w*)+\W*$"
)
_WORDS = re2.compile(rb"^(?:[&*]?[A-Za-z_./-]+|[^\x00-\x7f].*)[)\]}>.:!?*]*$")
_NAMES_A_SECRET = re2.compile(rb"(?i)pass|pwd|secret|token|key|cred")
_STATES_A_VALUE = re2.compile(rb"^[A-Z_ -]+=$|^(?i:[_-]?(?:pass\w*|pwd|secret)(?:=|: *))$|^--")
_VARIABLE = re2.compile(rb"^[&*]?(?:[A-Za-z]+_|[a-z]+(?:[A-Z][a-z]+)*[A-Z]|(?:pass\w{0,6}|pwd|secret|token|key)\W*$)")
_DIGIT_AMID_LETTERS = re2.compile(rb"[A-Za-z][0-9]+[A-Za-z]")
_HASH_OR_UUID = re2.compile(rb"^(?:[0-9a-f]{7,12}|[0-9a-f]{40}|[0-9a-f]{8}(?:-[0-9a-f]+){4})$")
_PROSE_FOLLOWS = re2.compile(rb"^ [A-Za-z]")


class Redactor:
    """Call it on any text before that text is written anywhere."""

    def __init__(self, own_patterns: Sequence[str] = ()) -> None:
        self._any, self._patterns = _compile(tuple(own_patterns))

    def __call__(self, text: str) -> str:
        data = text.encode(errors="replace")
        if not self._any.Match(data):
            return data.decode()
        data = bytes(_CONTROLS.sub(b"", data))
        for position in sorted(self._any.Match(data) or ()):
            pattern, replace = self._patterns[position]
            data = bytes(pattern.sub(replace, data))
        return data.decode(errors="replace")


def printable(text: str) -> str:
    """The text without what a terminal would obey."""
    return str(_CONTROLS.sub(b"", text.encode(errors="replace")).decode())


@cache
def _compile(own_patterns: tuple[str, ...]) -> tuple[Any, list[tuple[Any, Any]]]:
    options = re2.Options()
    options.log_errors = False
    options.max_mem = 64 << 20
    rules = [
        *((pattern, _hide_secret) for pattern in _ALWAYS),
        *((pattern, _hide_unless_code) for pattern in _JUDGED),
        *((pattern, _hide_if_generated) for pattern in _IF_GENERATED),
        *((pattern, _hide_match) for pattern in own_patterns),
    ]
    any_of = re2.Set.SearchSet(options)
    patterns: list[tuple[Any, Any]] = []
    for pattern, replace in rules:
        try:
            patterns.append((re2.compile(pattern.encode(), options), replace))
        except re2.error:
            raise BackloreError(f"{pattern!r} is not an RE2 pattern (no look-around or back-references)") from None
        any_of.Add(pattern.encode())
    patterns.append((_CONTROLS, lambda _: b""))
    any_of.Add(_CONTROLS.pattern)
    any_of.Compile()
    return any_of, patterns


def _hide_match(match: Any) -> bytes:
    return MARK if match.group() else b""


def _hide_secret(match: Any) -> bytes:
    start, end = match.span(match.lastindex or 0)
    return bytes(match.string[match.start() : start] + MARK + match.string[end : match.end()])


def _hide_unless_code(match: Any) -> bytes:
    value = match.group(match.lastindex)
    lead = match.string[match.start() : match.start(match.lastindex)]
    after = match.string[match.end() : match.end() + 2]
    return bytes(match.group()) if _is_harmless(lead, value, after) else _hide_secret(match)


def _hide_if_generated(match: Any) -> bytes:
    value = match.group(1)
    is_reference = _HASH_OR_UUID.search(value) and match.string[match.start(1) - 1] in b" `"
    is_generated = len(_DIGIT_AMID_LETTERS.findall(value)) >= 2 and not is_reference
    return _hide_secret(match) if is_generated else bytes(match.group())


def _is_harmless(lead: bytes, value: bytes, after: bytes) -> bool:
    """Whether what follows a secret's name is a placeholder, a variable, a count or a sentence."""
    if _PLACEHOLDER.search(value):
        return True
    if not _NAMES_A_SECRET.search(lead) and lead.isascii():
        return False
    if lead.endswith((b'"', b"'")):
        return b" " in value and b"pass" not in lead.lower() and not _DIGIT_AMID_LETTERS.search(value)
    if _CODE.search(value) or (value.rstrip(b".)").isdigit() and b"token" in lead.lower() and len(value) < 10):
        return True
    if not _WORDS.search(value):
        return False
    # A bare word is a variable or prose, unless it stands where a settings file would put a value.
    if len(value) >= 24 and value.isalpha() and not _NAMES_A_SECRET.search(value):
        return False
    if _NAMES_A_SECRET.search(value) and _VARIABLE.search(value) and not lead.isupper():
        return True
    return not _STATES_A_VALUE.search(lead) or (b":" in lead and bool(_PROSE_FOLLOWS.search(after)))
