"""Tokens that their own shape gives away."""

import re
from collections.abc import Iterator

from backlore.policy.secrets.rule import Rule, Span, by_pattern, compiled, lazy
from backlore.policy.secrets.values import is_generated, is_real, is_reference

# No word starts with these, so any long body with a digit makes a token.
_CLEAR_PREFIXES = r"""
    sk-(?:ant|proj|or|svcacct|admin|lf)- [sr]k_(?:live|test|prod)_ whsec_ gh[pousr]_ github_pat_
    gl(?:pat|rt|dt|ptt|cbt|ft|imt|oas|soat|agent|ffct)- GR1348941 xox[a-z][.-] xapp-\d- AIza ya29\. GOCSPX- 1//0
    dckr_(?:pat|oat)_ pypi-Ag hv[sbr]\. AT[AC]TT3 AGE-SECRET-KEY-1 tskey- SG\. sq0(?:atp|csp)- shp(?:at|ss|ca|pa)_
    do[opr]_v1_ lin_(?:api|oauth)_ sb_secret_ sntry[su]_ gl(?:sa|c)_ dp\.(?:pt|st|ct|sa|scim|audit)\. fo1_ fm[12][ar]?_
    tvly- pscale_(?:tkn|pw|oauth)_ PMAK- NR(?:AK|AA|II|IQ|JS|RA)- x(?:key|smtp)sib- rubygems_ CLOJARS_ dt0[cs]\d\d\.
    lsv2_(?:pt|sk)_ pcsk_ nvapi- AVNS_ CCIPAT_ CFPAT- ops_eyJ A3-[A-Z0-9]{6}- sgp_ sq[apu]_ bk(?:ua|ct)_ EZ[AT]K
    FLWSECK shippo_(?:live|test)_ duffel_(?:live|test)_ sha256~ amzn\.mws\. ABSKQ bedrock-api-key- AKCp cmVmdGtu
    access_token\$(?:production|sandbox)\$ pat-(?:na|eu)\d- HRKU- wandb_v1_ mlsn\. ctx7sk- django-insecure- sbp_
"""
# A name may start with these, so the body must look generated or be one long run.
_PREFIXES = r"""
    (?:sk|xai|pplx|key|api|fc|csk|pul|pa|ak|as|sdk|tok|pat|ico|cog|apik|token|secret)-
    (?:npm|hf|gsk|r8|pn[ub]|ntn|trix|re|sk|rk|nf[pcoub]|rnd|figd|ph[xs]|vc[pkia]|napi|npg|xau|jina|fw|rpa|pplx|esecret)_
    (?:secret|api_org|apify_api|tfp|rdme|pdl_\w{4}_apikey|cf(?:k|at|ut)|dd[a-z]{2}|tr_(?:dev|prod|pat)|waka|key|pat)_
    (?:live|sl|sk|s|v1\.0-|atlasv1)[._] dapi LTAI AKID EAA[A-Z] AQVN oy2 cio sk\.eyJ SWMTKN-1- xprv AQ\.Ab
"""
_EDGE = r"(?:\b|\\[nt]|_|%[0-9A-F]{2})"
_CLEAR, _ANY = ("|".join(prefixes.split()) for prefixes in (_CLEAR_PREFIXES, _PREFIXES))
_BODY = r"[\w+=-]+(?:[./][\w+=-]+)*"
_LONG_RUN = lazy(rb"[A-Za-z0-9]{20}")
_MIXED = lazy(rb"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)")
# Ids and checksums, which are random but public.
_PUBLIC = lazy(rb"sha\d+-|(?:[a-z]+_)+(?:[a-z]*\d*[A-Z\d]|\w*$)|AAAA[BCE]|iVBOR|/9j/|[A-Z]{1,6}_[a-zA-Z]")
_PUBLIC_NAME = lazy(rb"(?i)(?:id|hash|sha\d*|sum|digest|integrity|nonce|etag|cursor|h1|base64|public\W?key)\W*$")


def _prefixed(data: bytes) -> Iterator[Span]:
    for match in compiled(rf"{_EDGE}(?:({_CLEAR})({_BODY})|({_ANY})([\w+=-]+))").finditer(data):
        is_clear = match.lastindex == 2
        body = match.group(match.lastindex)
        if len(body) < (10 if is_clear else 12) or not is_real(body):
            continue
        if is_clear:
            found = is_generated(body, 10) or _LONG_RUN.search(body) or (len(body) >= 16 and re.search(rb"\d", body))
        else:
            # `key-<uuid>` is as often an id, and `re_` or `cio` may open a long name in camel case.
            found = is_generated(body, 16) and not is_reference(body)
            found = found or (match.group(3) in (b"sk-", b"npm_", b"hf_") and _LONG_RUN.match(body))
        if found:
            yield match.start(match.lastindex - 1), match.end()


def _unnamed(data: bytes) -> Iterator[Span]:
    """A long random word in both cases that stands by itself. Hashes are hexadecimal, and ids have a prefix."""
    for match in compiled(r"[\w+/~.-]*[A-Za-z0-9]{14}[\w+/~.-]*=*").finditer(data):
        start, word = match.start(), match.group().rstrip(b".")
        if (
            28 <= len(word) <= 512
            and data[start - 1 : start] in b" \t\n\"'`=:,("
            and not word.startswith(b"//")
            and _MIXED.match(word)
            and not _PUBLIC.match(word)
            and not _PUBLIC_NAME.search(data, max(0, start - 20), start)
            and not re.search(rb"[?&][\w.-]+=$|:\d+:$", data[max(0, start - 40) : start])
            and all(is_generated(part, 0) for part in re.split(rb"[/.]", word) if len(part) >= 12)
            and is_generated(word)
        ):
            yield start, start + len(word)


_WEBHOOKS = (
    r"hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks|hooks\.zapier\.com/hooks/catch"
    r"|(?:webhook|outlook)\.office\.com/webhook\w*|open-apis/bot/v2/hook|hc-ping\.com|api\.netlify\.com/build_hooks"
    r"|hook\.\w+\.make\.com|api\.vercel\.com/v1/integrations/deploy|ifttt\.com/trigger/\w+/with/key"
    r"|infura\.io/(?:ws/)?v3|alchemy(?:api)?\.(?:com|io)/v2|quiknode\.pro|events\.pagerduty\.com/integration"
)

RULES = [
    Rule(rf"{_EDGE}(?:{_CLEAR}|{_ANY})\w", _prefixed),
    Rule(r"[a-z]\d+[A-Z]|[A-Z]\d+[a-z]", _unnamed),
    by_pattern(rf"{_EDGE}((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16}})\b", is_real, "AKIA|ASIA|ABIA|ACCA"),
    by_pattern(r"eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)*[\w-]|eyJ[\w+/-]{60,}=*", is_real, "eyJ"),
    by_pattern(r"\d{8,11}:AA[\w-]{30,}", is_real, r"\d:AA"),  # Telegram
    by_pattern(
        r"\b[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}", is_generated, r"\b(?:M[DTjz]|N[DTjz]|O[DT])[A-Z][a-z0-9]"
    ),  # Discord
    by_pattern(r"\bSK[0-9a-f]{32}\b", is_real, r"\bSK[0-9a-f]"),  # Twilio
    by_pattern(
        r"\b[0-9a-f]{32}-(?:us\d\d?|[0-9a-f]{8}-[0-9a-f]{8})\b", is_real, r"-us\d|\d-[0-9a-f]{8}-"
    ),  # Mailchimp, Mailgun
    by_pattern(r"\bpat[A-Za-z0-9]{14}\.[0-9a-f]{64}", is_real, r"\bpat[a-z]{0,4}[A-Z\d]"),  # Airtable
    by_pattern(r"[\w.~-]{3}\dQ~[\w.~-]{30,}", is_real, r"\dQ~"),  # Microsoft Entra
    by_pattern(r"[\w-]+:APA91b[\w-]{40,}", is_real, ":APA91b"),  # Firebase
    by_pattern(
        r"\$(?:2[abxy]|apr1|[156y]|argon2id?|scrypt)\$[\w./+=,$]{20,}",
        bool,
        r"\$(?:2[abxy]|apr1|[156y]|argon2id?|scrypt)\$",
    ),  # password hashes
    by_pattern(rf"(?:{_WEBHOOKS})/([\w/@-]{{16,}})", lambda path: bool(re.search(rb"\d", path)), _WEBHOOKS),
]
