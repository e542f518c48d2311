"""TOML values with the line of each key, which no TOML library keeps."""

import re
import tomllib
from typing import Any

from ralph_server.host.taskfiles.source import MAX_DEPTH, Source

KeyPath = tuple[str, ...]

_TOKEN = re.compile(
    r'"""(?:[^\\]|\\.)*?(?:"{3,5}|\\?\Z)|'
    r"'''.*?(?:'{3,5}|\Z)|"
    r'"(?:[^"\\\n]|\\.)*+"?|'
    r"'[^'\n]*+'?|"
    r"#[^\n]*|[\w-]+|[\[\]{}=,\n\xa0]",
    re.DOTALL,
)


def parse(source: Source) -> tuple[dict[str, Any], dict[KeyPath, int]]:
    """Return the values, and the line of each key."""
    source.require_unfenced()
    lines = _key_lines(source)
    # Text copied from a web page has no-break spaces, which mean something only in a string.
    text = _TOKEN.sub(lambda token: " " if token[0] == "\xa0" else token[0], source.text)
    try:
        return tomllib.loads(text.lstrip("\ufeff")), lines
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        at = re.match(r"line (\d+)", place)
        line = int(at[1]) if at else source.line_at(len(source.text.rstrip()))
        advice = _advice(cause, source.text[source.starts[line - 1] :].partition("\n")[0])
        raise source.fault(line, f"this is not valid TOML: {advice}.") from None


def _advice(cause: str, line: str) -> str:
    if cause.startswith(("Cannot overwrite", "Cannot declare", "Duplicate")):
        return "this key is already given above. Keep one"
    if "\\" in line and ("Unescaped" in cause or "hex" in cause):
        return "put text that holds a backslash in 'single quotes'"
    if cause.startswith(("Invalid value", "Expected newline")):
        return 'put text, and amounts with a unit, in straight quotes, like "90m"'
    return cause[0].lower() + cause[1:]


def _key_lines(source: Source) -> dict[KeyPath, int]:
    lines: dict[KeyPath, int] = {}
    table: KeyPath = ()
    key: KeyPath = ()
    words: list[str] = []
    opened: list[KeyPath] = []
    in_value = False
    for match in _TOKEN.finditer(source.text):
        token, line = match[0], source.line_at(match.start())
        if token == "\xa0":
            continue
        if token == "=":
            key, in_value = (*(opened[-1] if opened else table), *words), True
        elif token == "]" and not in_value and words:
            key = table = tuple(words)
        elif token in "[{" and in_value:
            opened.append(key)
        elif token in "]}" and opened:
            key = opened.pop()
        elif token == "\n" and not opened:
            in_value = False
        if len(opened) > MAX_DEPTH or len(key) > MAX_DEPTH or len(words) > 10 * MAX_DEPTH:
            raise source.too_deep(line)
        for length in range(1, len(key) + 1):
            lines.setdefault(key[:length], line)
        words = [] if token[0] in "[]{}=,\n#" else [*words, token.strip("\"'")]
    return lines
