import json

import pytest

from magic_hermes_governor.secrets import MASK, credential_in, mask, redact, secrets_in

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "q7Zr" + "4Tm9Xb2Lk8Vd" * 3
KEY_BODY = "\n".join([RANDOM + RANDOM[:24]] * 3)
DASHES = "-" * 5
KEY_HEAD = f"{DASHES}BEGIN RSA PRIVATE KEY{DASHES}\n{KEY_BODY}"

NAMED = [
    'DB_PASSWORD="{}"',
    "export PGPASSWORD='{}' && psql",
    "docker run -e MYSQL_ROOT_PASSWORD={} mysql",
    "services:\n  db:\n    environment:\n      POSTGRES_PASSWORD: {}\n      POSTGRES_DB: app",
    "      - REDIS_PASS={}",
    "db:\n  password: {}  # rotate it",
    "12|  password: {}\n13|  port: 5432",
    "password: |\n  {}\nport: 1",
    "- name: DB_PASSWORD\n  value: {}",
    "DB_PASSWORD: ${{DB_PASSWORD:-{}}}",
    "[client]\npassword = {}\n",
    "spring.datasource.password={}",
    "Server=db;User Id=sa;Password={};Encrypt=true",
    "<password>{}</password>",
    '<add key="DbPassword" value="{}"/>',
    "ENV DB_PASSWORD {}",
    "requirepass {}",
    "machine example.org login ann password {}",
    "db.internal:5432:app:ann:{}",
    'psk="{}"',
    'dbPassword := "{}"',
    'const clientSecret: string = "{}";',
    'private static final String API_KEY = "{}";',
    "'password' => '{}',",
    "define('DB_PASSWORD', '{}');",
    'os.environ["DB_PASSWORD"] = "{}"',
    'os.getenv("DB_PASSWORD", "{}")',
    'connect(user="ann", passwd="{}")',
    'source.setPassword("{}");',
    'requests.get(url, auth=("ann", "{}"))',
    "CREATE USER ann WITH PASSWORD '{}';",
    "ALTER USER ann IDENTIFIED BY '{}';",
    "curl -s -u admin:{} https://example.org",
    "curl https://example.org \\\n  --user 'admin:{}'",
    "mysql -h db -u root -p{} app",
    "sshpass -p '{}' ssh host",
    "redis-cli -h cache -a {} ping",
    "docker login -u ann -p {} registry",
    "wget --http-password={} x",
    "keytool -list -storepass {} -v",
    "echo '{}' | sudo -S ls",
    'echo "root:{}" | chpasswd',
    "openssl enc -aes256 -pass pass:{} -in a",
]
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
    *((around, value) for around in NAMED for value in ("Tr0ub(dor&3xyz", "supersecret")),
    ('DB_PASSWORD="{}"', "two words; and 'more'"),
    ("password: {}\nuser: ann", "884213"),
    ("JWT_SECRET={}", "my_jwt_secret"),
    ("SECRET_KEY_BASE={}", RANDOM),
    ("DB_PASSWORD_PROD={}", "Tr0ub4dor"),
    ("STRIPE_KEY={}", RANDOM),
    ("//registry.example.org/:_authToken={}", RANDOM),
    ('{{"auth": "{}"}}', "YWRtaW46aHVudGVyMg=="),
    ("curl -H 'X-Api-Key: {}' localhost", RANDOM),
    ("Cookie: session={}; theme=dark", RANDOM),
    ("git clone https://{}@example.org/x.git", RANDOM),
    ("aws configure set aws_secret_access_key {}", RANDOM),
    ("Salasana on {}", "purple-otter-4411"),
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
    "Reset the password on db-prod-01",
    'API_KEY=os.getenv("KEY")\nPASSWORD=getpass()\ntoken = b64encode(pair).decode()',
    "--- PASS: TestLogin2 (0.00s)\nPASSED: test_a1b2c3 bypass=always compass: north2south",
    "self.password = password\nuser.password = new_password\nconst secret = clientSecret;",
    'fields = ["user", "password", "email"]; getpass("Password: "); if password == "": pass',
    '{"password": "Enter your password", "token_type": "bearer", "author": "ann42x7y9"}',
    "PASSWORD_FILE=/run/secrets/db PWD=/home/ann password_min_length: 12 MAX_TOKENS=4096",
    "secretName: tls-cert\nsecret: db-login\npassword: ${{ secrets.DB }}\npassword: !vault x",
    "mkdir -p build && ssh -p 2222 host && mysql -u root -p app",
    "docker run -u 1000:1000 -p 80:80 nginx",
    'curl -u "$USER:$TOKEN" x; git push -u origin main:main; use the --password flag',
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


@pytest.mark.parametrize("around", [*NAMED, "The password for the printer is {}."])
def test_a_named_credential_is_certain(around):
    text = around.format("Tr0ub4dor")
    assert "Tr0ub4dor" not in credential_in(text)
    assert redact(text) == around.format(MASK)
    assert secrets_in(text) == {"Tr0ub4dor"}


@pytest.mark.parametrize(
    "text",
    [
        "Send the password to db-prod-01",
        "Change the password for these hosts: db-prod-01",
        "Hosts that need a new password: db-prod-01",
        "The host whose password we reset is db-prod-01",
        "The password for it expired, and the host is db-prod-01",
        "Setze das Passwort auf db-prod-01",
    ],
)
def test_a_guess_is_not_stored_refused_or_spread(text):
    assert (redact(text), credential_in(text), secrets_in(text)) == (text, None, set())


def test_a_password_that_is_an_ordinary_word_is_masked_only_where_it_is_given():
    assert secrets_in("POSTGRES_PASSWORD: postgres\nDB_PASSWORD=my_app") == set()


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_and_prose_are_untouched(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    "unit",
    [
        *("sk-", "a", "://a:", "token ", "token:", "eyJaaaaaaaa-", KEY_HEAD[:32], "bearer "),
        *("密码是", "curl ", "echo a |", "key='", "fc-"),
    ],
)
def test_a_long_run_of_near_misses_comes_back(unit):
    """Quadratic work here would run into the suite's timeout."""
    text = unit * (200_000 // len(unit))
    assert mask(text) == text
