import json

import pytest

from magic_hermes_governor.secrets.redaction import MASK, mask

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
    *(
        (around, "purple-otter-4411")
        for around in (
            "The password for the lobby printer is {}",
            "The password for printer-02 is now {}, so keep it safe.",
            "I changed the wifi password to {} this morning.",
            "I changed the printer's password. It's now {}.",
            "Lobby printer password:\n{}\nThanks",
            "Use {} as the printer password.",
            "The password (lobby printer) is **{}**.",
            "password：{}",
            "wifi pw is {}",
            "Log in with the password {} whenever you like to.",
            "The password for https://nas.local:5000/admin is {}",
            "Das Passwort für den Drucker in der Lobby lautet {}.",
            "Ich habe das Druckerkennwort auf {} geändert.",
            "La contraseña de la impresora del vestíbulo es {}.",
            "Le mot de passe de l'imprimante est « {} ».",
            "A senha da impressora é {}",
            "Пароль от принтера в холле — {}.",
            "Пароль для принтера {}",
            "Hasło do drukarki to {}.",
            "Yazıcının şifresi {}.",
            "大厅打印机的密码是{}。",
            "打印机密码：{}，别告诉别人",
            "プリンターのパスワードは{}です。",
            "프린터 비밀번호는 {}입니다.",
            "كلمة المرور للطابعة هي {}",
            "प्रिंटर का पासवर्ड {} है।",
            "รหัสผ่านเครื่องพิมพ์คือ{}",
        )
    ),
    ("The password for the safe is {}.", "swordfish"),
    ("The password for the safe is {}.", "P@ssword"),
    ("The wifi passphrase is {}.", "correct horse battery staple"),
    ('The password for the safe is "{}".', "open sesame"),
    ("Das WLAN-Passwort ist {}.", "Sonnenblume"),
    ("Пароль от сейфа: {}", "фиолетовая-выдра-4411"),
    ("Пароль от принтера: {}", "солнышко"),
    ("wifi password: {}", "sunshine"),
    ("DB password: {}", "correct horse battery staple"),
    ("my wifi pass is {}", "hunter2hunter2"),
    ("打印机的密码是：{}", "紫色水獭4411"),
    ("保险箱的密码是{}，别告诉别人。", "芝麻开门"),
    ("门禁密码是{}。", "884213"),
    ("The PIN for my card is {}.", "4411"),
    ("The API key for the weather service is {}.", RANDOM),
    ("天气服务的密钥是{}", RANDOM),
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
    "The password for db-prod-01 is in the vault. Passwords are hashed with argon2id.",
    "The password is stored in 1Password. Password policy is strict. The password is too short.",
    "Passwords are case-sensitive. The password timeout is 3600. I forgot the password for user42.",
    "Das Passwort ist falsch. La contraseña es incorrecta. Пароль неверный. 密码是错误的。",
    "密码是什么？密码是在2023年设置的。密码：不能为空。提示是密码错误。",
    "Fix the password reset in auth/views2.py. The password reset link is https://a.example/r2d2x9",
    "Reset the password. The build is on runner-17 again.",
    "class Login:\n    password: SecretStr\n    retries: int32 = 3",
    "The token limit is 128000. The secret is that gpt-4o-mini is enough. Pin numpy to 1.26.4.",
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
    "unit",
    ["sk-", "a", "://a:", "token ", "token:", "eyJaaaaaaaa-", KEY_HEAD[:32], "bearer ", "密码是"],
)
def test_a_long_run_of_near_misses_comes_back(unit):
    """Quadratic work here would run into the suite's timeout."""
    text = unit * (200_000 // len(unit))
    assert mask(text) == text
