"""Secrets that their place gives away: in an address, a header, a command line, a statement or a call."""

import re

from backlore.policy.secrets.rule import Judge, Rule, by_pattern
from backlore.policy.secrets.values import is_chosen, is_generated, is_password, is_real, is_reference

_ARGUMENTS = r"(?:[^\n|;`&]|&\w|\\\n)*?"
_WORD = r"""(?:"[^"\n]*"|'[^'\n]*'|[^\s"'-]\S*)"""
_QUOTED = r"""(?:"([^"\n]+)"|'([^'\n]+)')"""
_VALUE = rf"""(?:{_QUOTED}|([^\s"'`-][^\s"'`]*))"""
_USER_AND = r"""["']?[^\s:%,"']*"""
_REST = r"""([^\s"'`]+)"""
_READS_A_SECRET = "sudo -S|(?:password|token)-stdin|passwd --stdin|--with-token|secrets? (?:create|set|put)|kinit"
_AT = r"[^\s/(`]@[\w\[%$]"
_STRING = r"""(?:"[^"\n]*"|'[^'\n]*'|[\w.]+)"""


def _is_given(value: bytes) -> bool:
    """Anything but a placeholder, also one that is only the word: `user:password@host`."""
    return is_real(value) and not re.fullmatch(rb"(?i)[a-z_-]*(?:pass(?:word)?|pwd?|token|key)", value)


def _is_not_a_port(value: bytes) -> bool:
    return is_password(value) and not re.search(rb"\d:\d|/", value)


def _is_random(value: bytes) -> bool:
    return is_generated(value, 16)


def _is_key(value: bytes) -> bool:
    return is_generated(value, 20) and not is_reference(value)


def _is_paired_password(value: bytes) -> bool:
    """Not a path, an issue's number or a lower-case name such as `node18`."""
    return is_password(value) and not re.search(rb"[/:=]|#\d+$|^(?![a-z]{5,}\d\d+$)[a-z\d_.@-]*$", value)


def _command(tools: str, before: str, judge: Judge = _is_given, value: str = _VALUE) -> Rule:
    """The value that follows `before` among the arguments of one of these tools."""
    return by_pattern(rf"\b(?:{tools})\b{_ARGUMENTS}[ \t](?:{before}){value}", judge, rf"\b(?:{tools}) ")


_ADDRESSES = [
    by_pattern(r"""://[^\s:/@"']*:([^\s/"]+|[^\s/@\d"][^\s@"]*)@[\w\[%$]""", _is_given, _AT),
    by_pattern(r"://([\w+=-][\w+/=-]{15,})(?::|:x-oauth-basic)?@", _is_random, _AT),
    by_pattern(r"\w:([^\s:]+)@(?:tcp|unix)?\(", _is_given, r"@(?:tcp|unix)?\("),  # Go's MySQL driver
    by_pattern(r"""(?:^|[\s"'`=])[\w.-]+:([^\s:/"'`]+)@[\w-]+[.:]\w""", is_password, _AT),
    by_pattern(r"jdbc:oracle:\w+:\w+/([^\s@]+)@", _is_given, "jdbc:oracle"),
    by_pattern(
        r"""(?m)(?:^|[\s"'`])[\w.*-]+:(?:\d{4,5}|\*):[\w*-]+:[\w.@-]+:([^\s"'`]+)""",
        _is_given,
        r":(?:\d\d\d\d\d?|\*):[a-z*]",
    ),
]
_HEADERS = [
    by_pattern(
        r"(?i)\bbearer +(\w[\w.~+/|:-]{11,}=*)", lambda value: is_chosen(value) or _is_random(value), "(?i)bearer "
    ),
    by_pattern(
        r"""(?i)authorization\\?["'\]]*(?: *[:=,] *| )\\?["']?[a-z-]+ +(?:\w+="?)?([\w+/.~:-]{8,}=*)""",
        lambda value: is_chosen(value) or is_generated(value, 8),
        "(?i)authorization",
    ),
    by_pattern(r"\bBasic ([A-Za-z0-9+/]{12,}=*)", is_generated, "Basic "),
    by_pattern(
        r"""(?i)cookie["']?: *["']?(?:[\w.-]+=[^\s;]{0,15}; )*[\w.-]+=([\w+/=%.:-]{16,})""", _is_random, "(?i)cookie"
    ),
]
_COMMANDS = [
    _command("mysql\\w*|mariadb[\\w-]*|7z[az]?|rar|unrar", "-p"),
    _command("mysql\\w*|mariadb[\\w-]*", "-p ", is_password),
    _command("sshpass", "-p ?"),
    _command("mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell|influx|rabbitmqadmin|useradd|usermod", "-p +"),
    _command("login|auth", "-p[ =]+"),
    _command("sqlcmd|bcp|[io]sql|tsql|ipmitool|mosquitto_[ps]ub|zip|unzip|ssh-keygen", "-P ?"),
    _command("(?:redis|valkey|keydb)-(?:cli|benchmark)", "-a +"),
    _command("ldap[a-z]+|add-(?:generic|internet)-password|db2", "-w +"),
    _command("slappasswd", "-s +"),
    _command("ssh-keygen", "-N +"),
    _command("openssl", "-k +"),
    _command("snmp[a-z]+", "-[cAX] +", is_password),
    _command("secret set", "(?:-b|--body)[ =]"),
    _command(
        "secrets?|SecureString|put-parameter",
        "--(?:value|secret-string|data)[ =]|--from-literal=[\\w.-]+=",
        is_password,
    ),
    _command(
        "curl|wget|https?|xh|etcdctl|ab",
        rf"(?:-[a-zA-Z]*[uU]|--(?:proxy-)?user|-a|-A|--auth)[ =]?{_USER_AND}:",
        value=_REST,
    ),
    _command("smbclient|rpcclient|smbget|winexe|net", rf"-U ?{_USER_AND}%", value=_REST),
    _command("lftp", rf"-u {_USER_AND},", value=_REST),
    _command(
        "sqlplus|sql|expdp|impdp|rman|sqlldr|connect|conn", r"(?:userid=)?\w+/", is_chosen, r"([^\s@/]+)(?:@|\s|$)"
    ),
    _command("net use", r"/u(?:ser)?:\S+ +", is_password),
    _command("net use", r"\\\\\S+ +", is_password),
    _command("xfreerdp\\d?|cmdkey|signtool", "/p(?:ass)?[: ]"),
    by_pattern(rf"\bhtpasswd +(?:-\w+ +)*-\w*b\w* +(?:-\w+ +)*{_WORD} +(?:{_WORD} +)?{_VALUE}", _is_given, "htpasswd"),
    by_pattern(
        rf"\b(?:add_user|change_password|wpa_passphrase|net user) +{_WORD} +{_VALUE}",
        is_password,
        "add_user|change_password|wpa_passphrase|net user",
    ),
    by_pattern(rf"\bmc (?:alias set|config host add) +\S+ +\S+ +\S+ +{_VALUE}", _is_given, r"\bmc "),
    by_pattern(rf"\b(?:vault|bao) (?:login|operator unseal) +{_VALUE}", is_password, "(?:vault|bao) [lo]"),
    by_pattern(rf" (?:-[uU]|--user(?:name)?)[ =]\S+ +(?:-\w \S+ +)*-[pPw] ?{_VALUE}", _is_not_a_port, r" -[pPw]"),
    by_pattern(rf"-pass(?:in|out|word)? +[\"']?pass:{_REST}", is_real, "pass:"),
    by_pattern(rf"(?i)ConvertTo-SecureString +(?:-\w+ +)*{_QUOTED}", is_real, "(?i)-SecureString"),
    by_pattern(rf"""\w:{_REST}["']? *\| *(?:sudo )?chpasswd""", is_real, "chpasswd"),
    by_pattern(
        rf"\b(?:echo|printf) +(?:-n +)?{_VALUE} *\|[^\n|]*(?:{_READS_A_SECRET})",
        _is_given,
        _READS_A_SECRET,
    ),
]
_STATEMENTS = [
    by_pattern(
        r"""(?i)\bidentified (?:with \S+ )?by (?:password )?(?:'([^'\n]+)'|"([^"\n]+)"|(\w*\d[^\s;]*))""",
        is_real,
        "(?i)identified ",
    ),
    by_pattern(
        r"(?:\bPASSWORD|(?i:(?:with|encrypted|login|user \S+|role \S+) password)) ?\(?N?'([^'\n]+)'",
        is_real,
        "(?i)password",
    ),
    by_pattern(r"\blogin \S+\s+password +(\S+)", _is_given, r"\smachine |^machine "),  # .netrc
    by_pattern(
        r"\b(?:enable|username \S+(?: privilege \d+)?) (?:secret|password) \d (\S+)",
        is_real,
        r"(?:secret|password) \d ",
    ),
    by_pattern(r"snmp-server community (\S+)", is_real, "snmp-server"),
    by_pattern(r"(?m)(?:^|> )AUTH (?:\w+ )?(\S+)$", is_password, "AUTH "),
    by_pattern(r"\bACL SETUSER [^\n]* >(\S+)", is_real, "SETUSER"),
]
_CALLEES = (
    r"(?i:(?:log_?in|sign_?in(?:WithEmailAndPassword)?|auth|authenticat(?:e|ion)|"
    r"credentials?|get_?connection|connect|mysqli|pdo|wifi\.begin|bind(?:_s)?))"
)
_SIGNS = r"(?i:(?:jwt|jose)\.(?:sign|verify|encode|decode)|createHmac|(?:AES|DES)\.(?:en|de)crypt|HmacSHA\d+)\("
_TAKES_A_KEY = r"(?i:hmac\.new|HMAC\d+|Fernet|cookieParser|URLSafe\w*Serializer|SignedString|hmacShaKeyFor)\("
_CALLS = [
    by_pattern(rf"{_SIGNS}(?:\{{[^{{}}]*\}}|{_STRING}),\s*b?{_QUOTED}", _is_given, _SIGNS),
    by_pattern(rf"{_TAKES_A_KEY}(?:b|\[\]byte\()?{_QUOTED}", _is_given, _TAKES_A_KEY),
    # The password follows the user's name: `login("ann", "…")`, `auth=("ann", "…")`.
    by_pattern(
        rf"{_CALLEES} ?=? ?\(\s*{_STRING},\s*(?:{_STRING},\s*)?{_QUOTED}(?:\.toCharArray\(\))?\s*\)",
        is_password,
        _CALLEES + r" ?=? ?\(",
    ),
    by_pattern(
        rf"""{_CALLEES} ?=? ?\(\s*(?:{_STRING},\s*)??["'][^\s"']+["'],\s*{_QUOTED}""",
        is_password,
        _CALLEES + r" ?=? ?\(",
    ),
    by_pattern(rf"{_CALLEES}\(\s*{_STRING},\s*{_STRING},\s*{_QUOTED}", is_password, _CALLEES + r"\("),
    by_pattern(
        rf"(?:\.login|BasicAuth|NetworkCredential|auth ?= ?)\(\s*{_STRING},\s*{_QUOTED}\s*\)",
        _is_given,
        r"(?i)(?:login|auth|credential) ?=? ?\(",
    ),
]
_ACCOUNT = r"(?i:\b(?:log ?in|logged in|sign in|creds|credentials?|account|user(?:name)?|admin|root)\b)"
_LAST_WORD = r"""[`"'*]*([^\s`"',]*[^\s`"',.)*])"""
_NAMED_AFTER = r"(?:as|is|for) (?:the|my|our|its|a) (?:[\w-]+ ){0,2}"
_PAIRS = [
    # "use Falcon2024 as the password"
    by_pattern(rf"""{_REST}["'`]? {_NAMED_AFTER}(?:pass(?:word|phrase)|pw)\b""", is_password, r" p(?:ass[wp]|w\b)"),
    by_pattern(
        rf"""{_REST}["'`]? {_NAMED_AFTER}(?:key|token|secret)\b""", _is_key, r"[a-z]\d+[A-Za-z]\w*\W? (?:as|is|for) "
    ),
    # "log in as ann / Falcon2024", "the credentials are ann:Falcon2024"
    by_pattern(rf"{_ACCOUNT}(?:[^\n/]*?[\w`*])? / {_LAST_WORD}", _is_paired_password, " / "),
    by_pattern(rf"{_ACCOUNT}[^\n./]*?[\s`][\w.@-]+[:/]{_LAST_WORD}", _is_paired_password, _ACCOUNT),
    by_pattern(
        r"""\w@[\w.-]+\.[a-z]{2,}`?(?: / |:)`?([^\s`"',]+)""",
        lambda value: is_chosen(value) and b"/" not in value and not is_reference(value),
        _AT,
    ),
]

RULES = [*_ADDRESSES, *_HEADERS, *_COMMANDS, *_STATEMENTS, *_CALLS, *_PAIRS]
