"""Tells from a name, such as `DB_PASSWORD_ADMIN` or `tokenCount`, how likely its value is to be a secret."""

import re
from enum import IntEnum
from functools import lru_cache


class Hint(IntEnum):
    NONE = 0
    WEAK = 1  # `key`, `auth`: the value must look generated
    LIKELY = 2  # `token`, `pass`: it must look generated or chosen
    SECRET = 3  # `api_key`, `client_secret`: any literal
    PASSWORD = 4  # any literal, also one with spaces


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FOREIGN_PASSWORDS = (
    "パスワード|暗証番号|密码|密碼|口令|비밀번호|비번|패스워드|암호|парол[ьяе]|passwort|kennwort|contraseña|contrasena|senha"
    "|mot de passe|\\bmdp\\b|wachtwoord|hasło|şifre|lösenord|salasana|heslo|mật khẩu|\\bclave\\b"
)
FOREIGN_SECRETS = (
    "トークン|キー|シークレット|秘密鍵|密钥|秘钥|金鑰|令牌|토큰|키|токен|ключ|секрет|schlüssel|\\bclé|\\bchave\\b"
)
# Every name that `hint_of` knows holds one of these. Short ones must end a word, or `path` and `passed` would count.
STEMS = (
    r"pass(?:w|phrase|code)|pwd|secret|token|cred(?:s|ential)|authorization"
    r"|(?:pass|pw|psk|keys?|auth|pat|pin|otp|jwt|hmac|salt|pepper|seed|sid|appid|sig|signature|cookie|sess(?:ion)?id"
    r"|licen[cs]e|session)(?:\b|(?-i:[_A-Z\d]))"
)

_PASSWORD = re.compile(
    r".*(?:password|passwd|passphrase|passcode)s?|(?:require|store|key|db|ssh|bind|root|admin|user|smtp)(?:pass|pwd?)|pwd|psk|masterauth"
)
_SECRET = re.compile(
    r".*secrets?|.*(?:api|access|secret|private|auth|license|account|master|app)key|(?:auth|api|access)token"
)
_LIKELY = re.compile(r".*token|pass|pw|credentials?|creds")
_WEAK = re.compile(
    r".*keys?|tokens|o?auth|authorization|salt|pepper|(?:php|j)sess(?:ion)?id|sid|cookie|sig|signature|appid|pat|jwt|hmac|t?otp|seed|licen[cs]e"
)
# Before `key` or `token`, these say that it is one that opens something.
_OPENING = _words(
    """api access secret private auth signing sign encryption encrypt account master license licence subscription client
    app shared admin service bot bearer refresh personal deploy webhook jwt hmac ssh preshared role oauth"""
)
# After the keyword, these say that the value only describes the secret: `PASSWORD_FILE`, `tokenCount`.
_DESCRIBING = _words(
    """file files path dir url uri endpoint name names id ids type kind length len size count min max limit ttl expiry
    expires expiration timeout lifetime field label header prefix suffix pattern regex policy env var ref arn enabled
    required usage budget format mode method provider error errors message input prompt stdin reset version algorithm
    alg source store helper command cmd class index rate used cost at time user username email host port placeholder
    selector text title hint strength manager scope scopes domain encoding authentication code status"""
)
# Before `pass`, these make it a round of work or a test's outcome.
_ROUNDS = _words("first second third last final next one two single multi render review cleanup all tests test should")
_PUBLIC = _words("public pub publishable cache primary foreign sort partition idempotency object s3 page")
_NOUNS = re.compile(
    r"(?i)(?:[\w.-]*[_.-])?(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|(?:api)?key|cred\w+|creds|pat)s?"
)
_PIECES = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(4096)
def hint_of(name: str) -> Hint:
    if re.search(f"(?i){FOREIGN_PASSWORDS}", name):
        return Hint.PASSWORD
    if name.lower() == "1password":
        return Hint.NONE
    if not name.isascii() or name.lower() == "chave":
        return Hint.LIKELY
    words = [piece.lower() for piece in _PIECES.findall(name)]
    best = Hint.NONE
    for position, word in enumerate(words):
        hint, suffix = _of_word(word, words[position - 1] if position else "", name), words[position + 1 :]
        if _DESCRIBING.intersection(suffix):
            continue
        # `DB_PASSWORD_ADMIN` is a setting, but `passwordChecker` may be anything.
        if suffix and not name.isupper():
            hint = min(hint, Hint.LIKELY)
        best = max(best, hint)
    return best


def _of_word(word: str, before: str, name: str) -> Hint:
    is_shortened = before and (word in ("pass", "pw") or (word == "pin" and name.isupper())) and before not in _ROUNDS
    if _PASSWORD.fullmatch(word) or is_shortened:
        return Hint.PASSWORD
    if _SECRET.fullmatch(word) or (word in ("key", "token") and before in _OPENING):
        return Hint.SECRET
    if _LIKELY.fullmatch(word):
        return Hint.SECRET if word == "token" and name.isupper() else Hint.LIKELY
    if word == "session" and name.lower().endswith(word):
        return Hint.WEAK
    return Hint.WEAK if _WEAK.fullmatch(word) and before not in _PUBLIC else Hint.NONE


@lru_cache(4096)
def is_noun(name: str) -> bool:
    """Whether a sentence may use it for a secret, as in "the token is"."""
    return bool(_NOUNS.fullmatch(name))
