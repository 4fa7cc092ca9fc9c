import json

import pytest

from magic_hermes_governor.redaction import MASK, mask

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "q7Zr" + "4Tm9Xb2Lk8Vd" * 3
KEY_BODY = "\n".join([RANDOM + RANDOM[:24]] * 3)
DASHES = "-" * 5
KEY_HEAD = f"{DASHES}BEGIN RSA PRIVATE KEY{DASHES}\n{KEY_BODY}"

SECRETS = [
    *(("use {} here", prefix + RANDOM) for prefix in ("sk-", "sk-ant-api03-", "sk_live_", "ghp_")),
    *(("a\n{}\nb", prefix + RANDOM) for prefix in ("github_pat_", "xoxb-", "AIza", "hf_", "npm_")),
    ("id={}", "AKIA" + "Q7ZR4TM9XB2LK8VD"),
    ("密钥是{}。", "sk-" + RANDOM),
    ("{}", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
    ("https://api.telegram.org/{}/getMe", f"bot123456789:AA{RANDOM}"),
    ("before\n{}\nafter", f"{KEY_HEAD}\n{DASHES}END RSA PRIVATE KEY{DASHES}"),
    ("{}\n(cut off)", KEY_HEAD),
    ("postgres://app:{}@db.internal:5432/app", "p@ss:word"),
    ("https://hooks.slack.com/services/{}", f"T000/B000/{RANDOM}"),
    ("curl -H 'Authorization: Bearer {}'", RANDOM),
    ("Authorization: Basic {}", "dXNlcjpwYXNzd29yZA=="),
    ("export AWS_SECRET_ACCESS_KEY={}", f"{RANDOM[:20]}/{RANDOM[:19]}"),
    ("DB_PASSWORD={}", "swordfish"),
    ('{{"password": "{}", "user": "ann"}}', "swordfish"),
    ("api_key: {}", RANDOM),
    ("GET /v1?access_token={}&page=2", RANDOM),
    ("The wifi password is {}.", "hunter2!"),
    ("mysql --password {} app", "Tr0ub4dor"),
]
ORDINARY = [
    "token = get_token(user2)",
    'password = os.environ["DB_PASSWORD"]',
    "def login(password: str, api_key: str | None = None): ...",
    "connect(password=password, token=self.token2, secret=settings.oauth2_secret)",
    "max_tokens: 4096, token: 123456789012, token_count=17",
    "API_KEY=${OPENAI_API_KEY} PASSWORD=$PASS TOKEN=<your token> api_key: your-key-12345",
    "The password is incorrect. A token is a piece of a word. Bearer authentication is simple.",
    "task-management-and-scheduling-2024 sk-learn risk-assessment-for-the-year-2025",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 id 123e4567-e89b-12d3-a456-426614174000",
    "https://example.com:8080/a@b ssh://git@example.com:22/x postgres://u:${PASS}@db",
    f"A key file begins with {DASHES}BEGIN PRIVATE KEY{DASHES} and is kept private.",
    'secret_key: /run/secrets/key1 token = "end_of_text" private_key = rsa2048_key',
]


@pytest.mark.parametrize(("around", "secret"), SECRETS)
def test_only_the_credential_is_masked(around, secret):
    masked = around.format(MASK)
    assert mask(around.format(secret)) == masked
    assert mask(masked) == masked


@pytest.mark.parametrize(("around", "secret"), SECRETS)
def test_json_stays_json(around, secret):
    assert json.loads(mask(json.dumps(around.format(secret), ensure_ascii=False))) == around.format(
        MASK
    )


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_and_prose_are_untouched(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    "unit", ["sk-", "a", "://a:", "token ", "token:", "eyJaaaaaaaa-", KEY_HEAD[:32], "bearer "]
)
def test_half_a_megabyte_of_near_misses_comes_back(unit):
    """Quadratic work here would run into the suite's timeout."""
    text = unit * (500_000 // len(unit))
    assert mask(text) == text
