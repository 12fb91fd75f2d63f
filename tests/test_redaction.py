import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backlore.errors import BackloreError
from backlore.policy.redaction import Redactor

redact = Redactor()
RANDOM = "Zq7xK2mP9vL4nR8sT1wY6bC3dF5gH0jA"
# Put together here, so that no scanner takes this file for a leak.
TOKENS = [
    *(prefix + RANDOM for prefix in ("sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "ghp_", "github_pat_", "glpat-")),
    *(prefix + RANDOM for prefix in ("xoxb-", "AIza", "npm_", "hf_", "whsec_")),
    "AKIA" + RANDOM[:16].upper(),
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
]


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        *(("use {} for it", token) for token in TOKENS),
        ("postgres://app:{}@db.example.com/shop", "p4ss@w0rd"),
        ("redis://:{}@localhost", "hunter"),
        ("password = '{}'", "correct horse battery"),
        ('{{"api_key": "{}"}}', "abcdefgh"),
        ('{{\\"client_secret\\": \\"{}\\"}}', "abcdefgh"),
        ("DB_PASSWORD={}", "swordfish"),
        ("export AWS_SECRET_ACCESS_KEY={}", "wJal/K7MDENG+bPx"),
        ("password: {}", "marlinspike"),
        ("password={}", "MySecretPasskey"),
        ("password = {}", "hunter2"),
        ("password={}", "(abc9!kQz"),
        ("the password is {} for staging", "hunter2!"),
        ("Authorization: Bearer {}", RANDOM),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("curl -u admin:{} localhost", "letmein"),
        ("mysql -u root -p{} shop", "letmein"),
        ("deploy --password {}", "letmein"),
        ("パスワード：{}", "abc12345"),
        ("a <private>{}</private> b", "my\nsalary"),
        ("密码是 {}", "abc12345"),
        ("password: |\n  {}\n", "hunter22"),
        ('{{"password":\n  "{}"}}', "marlinspike"),
        ("- name: DB_PASSWORD\n  value: {}", "hunter22"),
        ('{{"name":"API_KEY","value":"{}"}}', "abcdefgh"),
        ("<password>{}</password>", "hunter22"),
        ("Server=db;Uid=app;Pwd={};", "hunter22"),
        ("**Password:** {}", "hunter22"),
        ("os.environ['API_KEY'] = '{}'", "abcdefgh"),
        ('password = b"{}"', 'abcde\\"fghij'),
        ("PASSWORD_PROD={}", "hunter22"),
        ("DB_PASSWORD={}", "abcde;fghij"),
        ("CREATE USER app WITH PASSWORD '{}'", "swordfish"),
        *((template, RANDOM) for template in ("STRIPE_KEY={}", "Cookie: a=1; session={}", "Authorization: ApiKey {}")),
        *((template, RANDOM) for template in ("https://{}@example.com/a", "ENV API_TOKEN {}", "redis-cli -a {}")),
        ("<private why='pay'><private>a</private>{}</private>", "my salary"),
        ("a <PRIVATE>{}", "never closed"),
        ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", RANDOM),
        ("-----BEGIN OPENSSH PRIVATE KEY-----\n{}", RANDOM),
    ],
)
def test_secrets_go(template, secret):
    cleaned = redact(template.format(secret))
    assert "[REDACTED]" in cleaned
    assert secret[:5] not in cleaned
    assert secret[-5:] not in cleaned


@pytest.mark.parametrize(
    "text",
    [
        "commit 0a84a26cd9ea329a3e8f7d813da76ba16530846d and 01a2d048-18a2-74b0-8a4b-bbfc514aaf7a",
        "token = request.headers.get('x')",
        "password = os.environ['DB_PASSWORD']",
        "const apiKey = process.env.API_KEY;",
        "def login(user: str, password: str, token: Optional[str] = None):",
        "login(password=password, token=access_token)",
        "if token == expected: max_tokens = 4096",
        "API_KEY=${API_KEY} GITHUB_TOKEN=$TOKEN SECRET=<your secret>",
        "The token is expired, and the password is wrong.",
        "A secret: nobody reads the docs.",
        "git@git.example.com:shop/api.git and http://localhost:8080/users/@me",
        "task-runner-configuration-for-the-whole-project and scikit-learn",
        "Token::Ident2, access_token = data2.token, CACHE_KEY=user_profile_v2_prefix, PWD=/home/dev1",
        "password:\n  type: string\nPASSWORD_MIN_LENGTH=12",
        "rotate the token 0a84a26 and hash the password argon2id",
        "permissions:\n  id-token: write",
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text


def test_own_patterns():
    assert Redactor([r"ACME-\d+"])("see ACME-42") == "see [REDACTED]"
    with pytest.raises(BackloreError, match="RE2"):
        Redactor([r"(a)\1"])


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.text(), st.sampled_from(TOKENS), st.sampled_from(" \n\"'=:(`は"), st.text(st.characters()))
def test_no_surroundings_save_a_token_or_a_control_character(before, token, separator, after):
    cleaned = redact(f"{before}{separator}{token[:6]}\x1b[0m{token[6:]} {after}")
    assert token[-16:] not in cleaned
    assert not any(character < " " and character not in "\t\n" for character in cleaned)
    assert cleaned.encode()
