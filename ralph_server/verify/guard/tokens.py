"""The tokens of source text in any language, and the names that it declares."""

import re
from collections.abc import Iterator

from ralph_server.ecosystems import table

_STRING = (
    r'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*\''''
)
_TOKEN = re.compile(rf"(?P<string>{_STRING})|(?P<indent>(?m:^)[ \t]+(?=\S))|\w+|\S")
_PIECE = re.compile(r"(?s)\w+|.")
_WRAPPED_COMMA = re.compile(r",(?=[ \t]*\n\s*[)\]}])")
_HASH_COMMENTS = (".py", ".pyi", ".rb", ".pl", ".pm", ".t", ".sh", ".ex", ".exs", ".r", ".jl")
_IMPORT = re.compile(
    r"(?m)^[ \t]*(?:from[ \t]+\S+[ \t]+import|import|(?:pub )?use|using|#[ \t]*include)\b"
    r"(?![ \t]*[.=])(?:[^\n({]|\([^)]*\)|\{[^}]*\})*"
)
_DECLARING = re.compile(r"\b(?:def|fn|fun|func|function|sub)\b")
# A name after one of these words is used. After any other, such as `def` or `int`, it is declared.
_USING = re.compile(
    "and|as|assert|await|case|catch|else|except|extends|from|if|implements|import|in|instanceof"
    "|is|new|not|or|raise|return|throw|throws|while|with|yield"
)
LITERALS = frozenset(("true", "false", "null", "nil", "none", "undefined", "nan"))


def is_name(token: str) -> bool:
    """Return whether a token could be a name of the project's: no number, sign or literal."""
    return token.isidentifier() and token.lower() not in LITERALS


def plain(text: str) -> str:
    """Return a text without a byte order mark, and with one kind of line end."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def tokens_of(path: str, text: str) -> list[str]:
    """Return a text's words and signs. Space counts in strings, in data and as indentation."""
    if not table.is_code(path):
        return _PIECE.findall(text)
    tokens, depth = list[str](), 0
    for match in _TOKEN.finditer(_WRAPPED_COMMA.sub("", text)):
        if match.lastgroup == "string":
            tokens += _PIECE.findall(match[0])
        elif match.lastgroup is None or depth <= 0:
            tokens.append(match[0])
            depth += (match[0] in "([{") - (match[0] in ")]}")
    return tokens


def split_imports(path: str, text: str) -> tuple[list[str], str]:
    """Return the words and stars of a file's import statements, and its text without those."""
    if not table.is_code(path):
        return [], text
    return re.findall(r"\w+|\*", " ".join(_IMPORT.findall(text))), _IMPORT.sub("", text)


def code_of(path: str, text: str) -> str:
    """Return a text without its strings and comments."""
    comment = r"#.*" if path.lower().endswith(_HASH_COMMENTS) else r"//.*|/\*[\s\S]*?\*/"
    return re.sub(f"{_STRING}|{comment}", '""', text)


def declared_names(path: str, text: str) -> Iterator[str]:
    """Yield the names that source code seems to define: functions, types, fields and the like."""
    for line in split_imports(path, code_of(path, text))[1].split("\n"):
        tokens = ["", *re.findall(r"\w+|[=!<>]=|::|\S", line), ""]
        is_signature = bool(_DECLARING.search(line))
        for before, name, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            is_led = before in ("", "*") or before.isidentifier()
            is_parameter = is_signature and before in ("(", ",", ")")
            if (
                is_name(name)
                and not _USING.fullmatch(before)
                and (is_led or is_parameter or after in ("=", ":"))
            ):
                yield name
