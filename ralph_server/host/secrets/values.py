"""Telling a secret from an ordinary value, in a variable or in a command line."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

Kind = Literal["password", "key", "key or name"]
_PASSWORD = re.compile(r".*(password|passwd|passphrase)|pass|pwd|pw")
_KEY = re.compile(r".*(token|secret|apikey|accesskey)|keys?|credentials?|auth|salt|pat")
_OTHER_KEY = re.compile(r"(cache|sort|partition|primary|routing|object|s3|idempotency) key")
_SECRET_KEY = {"api", "secret", "private", "access", "encryption", "signing", "master"}
"""A `KEY` with none of these words may hold a mere name, as `STORAGE_KEY` does."""
_QUALIFIER = re.compile(
    r"\d+|base|b64|base64|hex|value|live|prod(uction)?|dev|test|staging|r[ow]|admin|root|old|new"
)
_PUBLIC = re.compile(
    r"\bpublishable\b|\b(public|site|anon) key$"
    r"|\b(id|sid|sha|commit|version|digest|tag|name|host|address|bucket|dir|path|public)$"
)
# Placeholders and the defaults of local servers are made of these, and so is ordinary text.
_DUMMY_WORD = re.compile(
    r"""a|admin|any(thing)?|api|change(me|it|this)?|cpp|db|default|demo|dev(elopment)?|dummy|empty
    |example|fake|false|goes|guest|here|insecure|key|llama(cpp)?|lm|local(host)?|me|my|mysql|needed
    |no|none|not|null|off|ollama|on|pass|password|placeholder|postgres(ql)?|redacted|redis|replace
    |required|root|sample|secret|sk|studio|test(ing)?|this|todo|token|true|user|x+|yes|your|[01]
    |(en|dis)abled""",
    re.X,
)
_PHRASE = re.compile(r"[a-z]{1,15}([-_.: ][a-z]{1,15})*|[A-Z]{1,15}(_[A-Z]{1,15})*")
_PLACEHOLDER = re.compile(
    r"\b(change|changeme|replace|your|example|placeholder|insecure)\b|^\w+ (dev|test|local)$"
)
"""A phrase that says of itself that it is no real secret."""
_REFERENCE = re.compile(r"\$\{.*\}|\$\(.*\)|\$[A-Z_][A-Z\d_]*|%\w+%|<[^<>]*>|\{\{.*\}\}")
_PATH = re.compile(
    r"(~|\.\.?|[A-Za-z]:|\$[A-Z_]+|\$\{\w+\})?[/\\][\w .@/\\-]*"
    r"|[\w./-]+\.(pem|key|json|p12|txt|pub)"
)
_HOST = re.compile(r"([\w.+-]+@)?([a-z\d-]+\.)+([a-z]{2,12}|\d{1,3})(:\d+)?")
_URL = re.compile(r"[\w+.:-]+://")
_LOGIN = re.compile(r"://([^\s:/@'\"]{0,200})(?::([^\s@'\"]{1,500}(?:@[^\s@/,'\"]{0,99})*))?@")
_WORD = r"""(?:"(?P<double>[^"]*)"|'(?P<single>[^']*)'|(?P<bare>[^\s'";&|()]+))"""
_ASSIGNMENT = re.compile(rf"(?<![\w.-])(?P<name>[\w.-]{{1,80}})=(?={_WORD})")
_OPTION = re.compile(rf"(?<!\S)(?P<name>--[\w-]{{1,80}}) +(?!-)(?={_WORD})")
_PASSWORD_OPTION = re.compile(
    r"(?P<name>\b(?:mysql|mariadb)\w* [^;&|]{0,200}?(?<= )-p|\bsshpass -p ?"
    r"|\bredis-cli [^;&|]{0,200}?(?<= )-a "
    r"|\bcurl [^;&|]{0,200}?(?<= )(?:-u|--user)[ =]['\"]?[^\s:$]{1,80}:)"
    rf"(?={_WORD})"
)
_HEADER = re.compile(
    r"(?i)\b(?:authorization: *(?:bearer|basic|token)|[\w-]{0,40}(?:api-?key|token):)"
    r" +([\w.+/=~-]+)"
)


class Secret(NamedTuple):
    """A secret value, and what the user calls it.

    A password such as `abc1` also occurs by chance. It counts only between `before` and `after`.
    """

    value: str
    name: str
    before: str = ""
    after: str = ""


def in_variable(name: str, value: str, *, in_env_file: bool = False) -> list[Secret]:
    """Return the secrets in a variable's value.

    In an env file, a value that looks random is one under almost any name. The environment has
    many such values that are not, such as the ids of sessions.
    """
    value = value.strip()
    found = [*_in_urls(value, name), *_in_assignments(value, name)]
    words = _words(name)
    if _PUBLIC.search(" ".join(words)):
        return found
    is_hinted = in_env_file or any(_KEY.fullmatch(w) or _PASSWORD.fullmatch(w) for w in words)
    if _URL.match(value):
        if is_hinted or "webhook" in words:
            steps = value.partition("?")[0].split("/")[3:]
            found += [Secret(step, name) for step in steps if looks_random(step)]
        return found
    kind = _kind(name)
    if _is_ordinary(value, kind) or name in ("PWD", "OLDPWD"):
        return found
    if kind:
        starts = [f"{name}={quote}" for quote in ("", "'", '"')]
        return found + [secret for start in starts for secret in _named(value, name, kind, start)]
    is_one_value = not found and (" " not in value or "PRIVATE KEY" in value)
    if is_hinted and is_one_value and looks_random(value):
        found += _lines(value, name)
    return found


def in_command(command: str) -> list[Secret]:
    """Return the passwords and keys that are written out in a command line."""
    name = "a password in a command"
    found = [*_in_urls(command, name), *_in_assignments(command, name)]
    for match in _OPTION.finditer(command):
        found += _following(match, name, _kind(match["name"]))
    for match in _PASSWORD_OPTION.finditer(command):
        found += _following(match, name, "password")
    for match in _HEADER.finditer(command):
        found += _named(match[1], name, "key")
    return found


def looks_random(text: str) -> bool:
    """Return whether the text has 16 letters and digits in a row that are mixed as by chance."""
    runs = re.findall(r"[A-Za-z\d]{16,}", text)
    return any(len(re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]", run)) > len(run) / 4 for run in runs)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _kind(name: str) -> Kind | None:
    """The last word says what a variable holds: `TOKEN_URL` is no token."""
    words = [word for word in _words(name) if not _QUALIFIER.fullmatch(word)]
    if not words or _PUBLIC.search(" ".join(words)) or _OTHER_KEY.fullmatch(" ".join(words[-2:])):
        return None
    if _PASSWORD.fullmatch(words[-1]):
        return "password"
    if not _KEY.fullmatch(words[-1]):
        return None
    is_plain = words[-1] in ("key", "keys", "auth") and not _SECRET_KEY & {*words}
    return "key or name" if is_plain else "key"


def _is_dummy(value: str) -> bool:
    words = _words(value)
    is_placeholder = _PHRASE.fullmatch(value) and _PLACEHOLDER.search(" ".join(words))
    is_words = all(map(_DUMMY_WORD.fullmatch, words))
    return bool(is_words or is_placeholder or _REFERENCE.fullmatch(value))


def _is_ordinary(value: str, kind: Kind | None) -> bool:
    """A key in base64 may start with a slash, as a path does, and a password may have dots."""
    is_path = _PATH.fullmatch(value) and ("." in value or not looks_random(value))
    return bool(is_path or (kind != "password" and _HOST.fullmatch(value)))


def _named(value: str, name: str, kind: Kind, before: str = "", after: str = "") -> list[Secret]:
    """The secrets in a value that is said to be a password or a key."""
    if _is_dummy(value):
        return []
    if kind == "password":
        is_weak = len(value) < 6 or bool(re.fullmatch(r"[A-Za-z]{,7}|\d{,9}", value))
        return [Secret(value, name, before, after)] if is_weak else _lines(value, name)
    is_name = kind == "key or name" and _PHRASE.fullmatch(value) and not re.match("sk[-_]", value)
    return [] if len(value) < 8 or is_name else _lines(value, name)


def _lines(value: str, name: str) -> list[Secret]:
    """Each line of a long key is a secret of its own, so that masking keeps a text's lines. So is
    each key of a list, and the one in `Bearer KEY`."""
    text = value.replace("\\n", "\n") if "-----" in value else value
    lines = [line.strip() for line in text.split("\n")]
    if len(lines) == 1:
        keys = filter(looks_random, re.split(r"[\s,;“”‘’]", value))
        return [Secret(one, name) for one in dict.fromkeys((value, *keys))]
    return [Secret(line, name) for line in lines if len(line) >= 8 and "-----" not in line]


def _in_urls(text: str, name: str) -> Iterator[Secret]:
    for user, password in _LOGIN.findall(text):
        if password and password != user and not re.match(r"\d+[/?#,]", password):
            for spelling in {password, unquote(password)}:
                yield from _named(spelling, name, "password", ":", "@")
        elif looks_random(user):
            yield Secret(user, name)


def _in_assignments(text: str, name: str) -> Iterator[Secret]:
    """As in `PGPASSWORD=x psql`, `?token=x` and `Server=db;Password=x`."""
    for match in _ASSIGNMENT.finditer(text):
        yield from _following(match, name, _kind(match["name"]))


def _following(match: re.Match[str], name: str, kind: Kind | None) -> list[Secret]:
    """The secrets in the word that follows a name."""
    group = next(group for group in ("double", "single", "bare") if match[group] is not None)
    value = match[group]
    if (
        not kind
        or _is_ordinary(value, kind)
        or (group != "single" and value.startswith(("$", "`")))
    ):
        return []
    return _named(value, name, kind, match.string[match.start() : match.start(group)])
