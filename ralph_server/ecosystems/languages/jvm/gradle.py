"""The parts of Gradle's scripts that control tests.

Groovy and Kotlin are read alike, by their brackets and line ends alone.
"""

import re

from ralph_server.ecosystems.parts import Part, put_back

_LITERALS = (
    r"//[^\n]*|/\*.*?(?:\*/|\Z)"
    r"|\"\"\".*?\"\"\"|'''.*?'''|\"(?:[^\"\\\n$]|\\.|\$\{[^}\n]{0,500}+\}|\$)*+\""
    r"|'(?:[^'\\\n]|\\.)*+'|(?:(?<=~)|(?<=~ ))/(?:[^/\\\n]|\\.)*+/"
)
_TASK = r"(?:tests?|check|\w*Tests?|test(?:ing|Options|Classes)|\w*Test(?:Java|Kotlin|Task))"
_ABOUT_TESTS = (
    rf"\b(?:{_TASK}|(?:[jJ]acoco|[cC]heckstyle|kover)\w*|excludedTaskNames|useJUnit\w*)\b(?! ?\(\S)"
    r"|\btest ?\("
)
_NAMES_A_TASK = rf"""["'](?:[\w:-]*:)?{_TASK}["']"""
_FREE = (
    r"(?:.*\.)?(?:dependencies|plugins|repositories|buildscript|configurations)\b|import |apply "
)
# A line's end is no statement's end after an operator, or before one.
_GAP = r"[^\S\n]++|(?<=[,=+&|.:\\])\s++|\s++(?=[.{]|\?[.:]|&&|\|\||(?:else|catch|finally)\b)"
_STATEMENT = rf"[^\s;]++(?:(?:{_GAP})[^\s;]++)*+"
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_TEST_PROPERTY = r"(?i)\s*+[\w.-]{0,200}(?:test|junit|jacoco)(?![\w.-]{0,200}version)"


def merge(old: str, new: str) -> str | None:
    """Merges a build script. See `row.Merger`."""
    # A new module had no tests to keep.
    if old in ("", new):
        return None
    before = _read(old)
    # A module that was left out comes back with its tests, and a new one stays.
    for part in before.inner:
        part.tests |= bool(re.match(r'include[("]', part.key))
    merged = put_back(before, _read(new))
    return None if merged == new else merged


def merge_properties(old: str, new: str) -> str | None:
    """Merges gradle.properties. See `row.Merger`."""
    merged = new if old == new else put_back(_properties(old), _properties(new))
    return None if merged == new else merged


def _properties(text: str) -> Part:
    lines = re.findall(r"(?:\A|\r?\n)(?:\\\r?\n|[^\r\n]|\r(?!\n))+|\r?\n", text)
    parts = [Part(line.strip(), line, bool(re.match(_TEST_PROPERTY, line))) for line in lines]
    return Part("", "", inner=parts)


def _read(text: str) -> Part:
    code = re.sub(_LITERALS, _masked, text, flags=re.DOTALL)
    inner, tail = _parts(text, code, among_tests=False)
    return Part("", "", False, inner, tail)


def _masked(literal: re.Match[str]) -> str:
    return (" " if literal[0].startswith(("//", "/*")) else '"') * len(literal[0])


def _parts(text: str, code: str, among_tests: bool) -> tuple[list[Part], str]:
    """The text's statements, and what follows the last of them.

    `code` is the text with its comments as spaces and its strings as quote marks.
    """
    parts, start = [], 0
    for statement in re.finditer(_STATEMENT, _outline(code)):
        first, last = statement.span()
        is_block = statement[0].endswith("}")
        head_end = first + statement[0].rfind("{") + 1 if is_block else last
        bare = " ".join(code[first:head_end].split())
        key = "".join(text[at] for at in range(first, head_end) if not code[at].isspace())
        key = key.replace("'", '"')
        if re.match(_FREE, bare):
            parts.append(Part(key, text[start:last]))
        else:
            tests = among_tests or bool(re.search(_ABOUT_TESTS, bare))
            tests |= bool(re.search(_NAMES_A_TASK, key)) and not re.match(r"include\b", bare)
            # The closing brace is no statement, and so becomes part of the tail.
            inner, tail = _parts(text[head_end:last], code[head_end : last - 1], tests)
            parts.append(Part(key, text[start:head_end], tests, inner, tail))
        start = last
    return parts, text[start:]


def _outline(code: str) -> str:
    """The code with quote marks in place of all that its brackets hold."""
    pieces, closers = [], list[str]()
    for piece in re.split(r"([()\[\]{}])", code):
        if piece in _CLOSERS.values() and (not closers or closers.pop() != piece):
            raise ValueError("unbalanced brackets")
        pieces.append('"' * len(piece) if closers else piece)
        if piece in _CLOSERS:
            closers.append(_CLOSERS[piece])
    if closers:
        raise ValueError("unbalanced brackets")
    return "".join(pieces)
