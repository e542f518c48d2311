"""Which values are secrets, and what masking makes of a text."""

import json
import os
from unittest import mock
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_server.host.secrets.masking import MASK
from ralph_server.host.secrets.redactor import Redactor, mask_message
from tests.support.scenario import write
from tests.support.secrets import leaks, made_up

KEY, OTHER = made_up(1), made_up(2)
LABELLED = made_up(3, "sk_" + "live_")
PASSWORD = "Tr0ub4dor-3"


def redactor(*keys, **options):
    with mock.patch.dict(os.environ, PYTEST_CURRENT_TEST=""):  # It holds the test's parameters.
        return Redactor(*keys, **options)


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("PGPASSWORD", PASSWORD, PASSWORD),
        ("STRIPE_KEY", LABELLED, LABELLED),
        ("SECRET_KEY_BASE", KEY, KEY),
        ("GITHUB_TOKEN_FOR_BOT", KEY, KEY),
        ("DB_PASSWORD_ADMIN", PASSWORD, PASSWORD),
        ("ENCRYPTION_KEY", "purple-monkey-dishwasher", "purple-monkey-dishwasher"),
        ("SECRET_KEY", "django-insecure-k#2x!v(q9$w", "django-insecure-k#2x!v(q9$w"),
        ("DB_PASS", "correct horse battery", "correct horse battery"),
        ("AWS_SECRET_ACCESS_KEY", f"/{KEY}", f"/{KEY}"),
        ("DATABASE_URL", f"postgres://app:{PASSWORD}@db.internal:5432/shop", PASSWORD),
        ("DATABASE_URL", "postgres://app:p%40ss-w0rd@db/shop", "p@ss-w0rd"),
        ("DB_PASSWORD", "summer.breeze.42", "summer.breeze.42"),
        ("DATABASE_URL", "postgres://app:p@ss-w0rd@db/shop?mail=a@b", "p@ss-w0rd"),
        ("NODES", f"redis://:{KEY}@one,redis://:{PASSWORD}@two", PASSWORD),
        ("REDIS_URL", f"redis://:{PASSWORD}@cache", PASSWORD),
        ("JDBC", f"jdbc:postgresql://db/shop?user=app&password={PASSWORD}", PASSWORD),
        ("CONNECTION", f"Server=db;User Id=app;Password={PASSWORD};", PASSWORD),
        ("SENTRY_DSN", f"https://{KEY}@sentry.example/1", KEY),
        ("SLACK_WEBHOOK_URL", f"https://hooks.example/services/T1/{KEY}", KEY),
    ],
)
def test_a_secret_of_the_environment_is_masked(monkeypatch, name, value, secret):
    monkeypatch.setenv(name, value)
    assert redactor()(f"It was {secret}, then.") == f"It was {MASK}, then."


@pytest.mark.parametrize(
    "line",
    [
        "DEBUG=true",
        "PORT=5432",
        "DB_HOST=a1b2c3d4e5f6a7b8c9.db.example.com",
        "API_URL=https://api.example.com:8443/v1/users@me",
        "SSH_KEY=~/.ssh/id_ed25519",
        "TLS_KEY=certs/server.pem",
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/google/account.json",
        "PASSWORD_FILE=/run/secrets/db",
        "TOKEN_URL=https://login.example.com/oauth2/token",
        "MAX_TOKENS=100000000",
        "TOKEN_TTL=86400000",
        "CACHE_KEY=users-v2-2024",
        "SORT_KEY=created_at",
        "MODEL=claude-sonnet-4-5-20250929",
        "HANDLER=AbstractSingletonProxyFactoryBean",
        "API_KEY=your-api-key-here",
        "API_KEY=<paste it here>",
        "DB_PASSWORD=changeme",
        "DB_PASSWORD=${VAULT_PASSWORD}",
        "DATABASE_URL=postgres://postgres:postgres@localhost/dev",
        "OPENAI_API_KEY=lm-studio",
        "JWT_SECRET=your-super-secret-jwt-key-change-in-production",
        "DATABASE_URL=postgres://shop:shop_dev@db/shop",
        "REQUIRE_PASSWORD=disabled",
        "STORAGE_KEY=shop_user_preferences",
        "SONAR_PROJECT_KEY=acme_billing-service",
        "SSH_KEY=$HOME/.ssh/deploy",
        "TLS_KEY=${CERT_DIR}/server.key",
        f"VAPID_PUBLIC_KEY={KEY}",
        f"RECAPTCHA_SITE_KEY={KEY}",
        f"CONTRACT_ADDRESS=0x{KEY}",
        f"IMAGE_TAG={KEY}",
        f"UPLOAD_DIR=data/{KEY}",
        f"GIT_SHA={KEY}",
        f"STRIPE_PUBLISHABLE_KEY={KEY}",
    ],
)
def test_an_ordinary_value_is_not_masked(workspace, line):
    write(workspace, {".env": f"{line}\n"})
    assert redactor(folders=[workspace])(line) == line


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", f"export API_KEY='{KEY}' # mine\r\n"),
        (".env", f'\ufeffAPI_KEY = "{KEY}"'),
        (".env", f"API_KEY={KEY}\nAPI_KEY={OTHER}\n"),
        (".env", f"# API_KEY={KEY}\n"),
        (".env", f"API_KEY: {KEY}\n"),
        (".env", f'API_KEY="{KEY}\n'),
        (".env", f"it's not a variable\nMAILGUN=`{KEY}`\n"),
        (".env", f"API_KEY={KEY}\r\n".encode("utf-16")),
        (".env", b"NAME=caf\xe9\nAPI_KEY=" + KEY.encode()),
        (".env", f'SIGNING_KEY="-----BEGIN-----\n{OTHER}\n{KEY}\n-----END-----"\n'),
        (".env", f"SIGNING_KEY=-----BEGIN-----\\n{OTHER}\\n{KEY}\\n-----END-----\n"),
        (".env.production.local", f"API_KEY={KEY}"),
        (".env", f"RPC_URL=https://node.example/v3/{KEY}"),
        (".env", f"API_KEYS={OTHER},{KEY}"),
        (".env", f"API_KEY=\u201c{KEY}\u201d;"),
        (".env", f"API_AUTH=Bearer {KEY}"),
        (".envrc", f"export API_KEY={KEY}"),
        ("apps/web/.env", f"API_KEY={KEY}"),
        ("deploy/prod.env", f"API_KEY={KEY}"),
    ],
)
def test_env_files_are_read_as_people_write_them(workspace, name, text):
    write(workspace, {name: text})
    redact = redactor(folders=[workspace])
    assert redact(f"<{KEY}>") == f"<{MASK}>"
    assert redact.find(KEY.encode())


def test_a_value_is_masked_from_when_it_appears_and_after_it_is_replaced(workspace):
    redact = redactor(folders=[workspace])
    assert redact(KEY) == KEY
    write(workspace, {".env": f"API_KEY={KEY}"})
    assert redact(KEY) == MASK
    write(workspace, {".env": f"API_KEY={OTHER}"})
    assert redact(f"{KEY} {OTHER}") == f"{MASK} {MASK}"


def test_a_short_password_is_masked_only_where_it_stands_as_one(workspace):
    write(workspace, {".env": "DB_PASSWORD=cat\nDATABASE_URL=mysql://app:dog1@db/x\n"})
    masked = redactor(folders=[workspace])("cat dog1 DB_PASSWORD=cat app:dog1@db")
    assert masked == f"cat dog1 DB_PASSWORD={MASK} app:{MASK}@db"


@pytest.mark.parametrize(
    "command",
    [
        "PGPASSWORD={} pytest",
        "docker run -e 'MYSQL_PWD={}' tests",
        'env DB_PASSWORD="{}" make test',
        "psql postgres://app:{}@localhost/shop -f check.sql",
        "mvn test -Dspring.datasource.password={}",
        "./check --db-password {} --verbose",
        "mysql -u root -p{} -e 'select 1'",
        "curl -f -u admin:{} localhost",
        "curl -H 'Authorization: Bearer {}' localhost",
    ],
)
def test_a_password_in_a_command_is_masked(command):
    assert mask_message(command.format(PASSWORD)) == command.format(MASK)


@pytest.mark.parametrize(
    "command",
    [
        "PGPASSWORD=$DB_PASSWORD pytest -p no:cacheprovider",
        "jest --pass-with-no-tests tests/unit1",
        "docker run -u 1000:1000 -u node:node tests",
        "./check --password-file secrets1 --key certs/dev.pem",
        "sort --key=2,2 results",
    ],
)
def test_a_command_without_a_password_stays_as_it_is(command):
    assert mask_message(command) == command


@pytest.mark.parametrize(
    ("shown", "masked"),
    [
        (f"'{LABELLED[:12]}...{LABELLED[-13:]}'", f"'{MASK}...{MASK}'"),
        (f"'{LABELLED[:10]}…{LABELLED[-4:]}'", f"'{MASK}…{MASK}'"),
        (f"'[30 chars]{LABELLED[-5:]}'", f"'[30 chars]{MASK}'"),
        (f"{LABELLED[:25]}\n{LABELLED[25:]}", f"{LABELLED[:8]}{MASK}\n{MASK}"),
        (f"\x1b[31m{LABELLED[:12]}\x1b[0m{LABELLED[12:]}", MASK),
        (f"\udcff {LABELLED}", f"\udcff {MASK}"),
        (f"keys start with {LABELLED[:8]}...", f"keys start with {LABELLED[:8]}..."),
    ],
)
def test_what_is_left_of_a_shortened_key_is_masked(shown, masked):
    assert redactor([LABELLED])(shown) == masked


def test_a_password_is_masked_as_a_url_or_a_string_spells_it(monkeypatch):
    monkeypatch.setenv("PGPASSWORD", password := 'a"b\\c/é d')
    spellings = quote(password, safe=""), json.dumps(password)[1:-1], repr(password)[1:-1]
    assert set(map(redactor(), spellings)) == {MASK}


def test_a_key_is_masked_at_every_place_in_a_long_text():
    redact = redactor([KEY])
    for start in range(65_500, 65_540):
        assert redact(f"{' ' * start}{KEY}\n{' ' * start}\n{KEY}").split() == [MASK, MASK]


@given(st.lists(st.integers(0, 80), max_size=6))
def test_a_stream_gives_nothing_away_wherever_it_is_cut(cuts):
    phrase = "purple monkey dishwasher"
    redact, text = redactor([KEY, phrase]), f"Use {KEY} or {phrase}, please.\n"
    said, held = "", ""
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        held += text[start:end]
        cut = len(held) - redact.undecided(held)
        said, held = said + redact(held[:cut]), held[cut:]
    assert (said, leaks([KEY], {"said": said})) == (f"Use {MASK} or {MASK}, please.\n", [])
