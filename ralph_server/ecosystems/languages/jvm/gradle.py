"""The parts of Gradle's scripts, in Groovy or Kotlin, that control tests."""

import re
from collections.abc import Iterator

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
_GOES_ON = r"\s*+(?:[.{]|\?[.:]|&&|\|\||else\b|catch\b|finally\b)"
_TEST_PROPERTY = r"(?i)\s*+[\w.-]{0,200}(?:test|junit|jacoco)(?![\w.-]{0,200}version)"


class _Script:
    """Groovy and Kotlin scripts are read alike, by their brackets alone."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.code = re.sub(_LITERALS, _masked, text, flags=re.DOTALL)
        """At the same offsets, with comments as spaces and strings as quote marks."""
        self.closers: dict[int, int] = {}
        opened: list[int] = []
        for bracket in re.finditer(r"[(){}]", self.code):
            if bracket[0] in "({":
                opened.append(bracket.start())
            elif opened:
                self.closers[opened.pop()] = bracket.start()


def _masked(literal: re.Match[str]) -> str:
    return (" " if literal[0].startswith(("//", "/*")) else '"') * len(literal[0])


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
    source = _Script(text)
    inner, at = _parts(source, 0, len(text), False)
    return Part("", "", False, inner, text[at:])


def _parts(source: _Script, start: int, end: int, among_tests: bool) -> tuple[list[Part], int]:
    """The statements between two offsets, and where the last of them ends."""
    text, code, parts = source.text, source.code, []
    for first, block, last in _statements(source, start, end):
        head_end = last if block is None else block + 1
        bare = " ".join(code[first:head_end].split())
        key = "".join(text[at] for at in range(first, head_end) if not code[at].isspace())
        key = key.replace("'", '"')
        if re.match(_FREE, bare):
            parts.append(Part(key, text[start:last]))
        else:
            tests = among_tests or bool(re.search(_ABOUT_TESTS, bare))
            tests |= bool(re.search(_NAMES_A_TASK, key)) and not re.match(r"include\b", bare)
            inner, at = ([], last) if block is None else _parts(source, head_end, last - 1, tests)
            parts.append(Part(key, text[start:head_end], tests, inner, text[at:last]))
        start = last
    return parts, start


def _statements(source: _Script, at: int, end: int) -> Iterator[tuple[int, int | None, int]]:
    """Each one's start, the brace of the block that it ends with, if any, and its end."""
    code = source.code
    while opening := re.compile(r"[^\s;]").search(code, at, end):
        first = at = last = opening.start()
        block, lists = None, 0
        while token := re.compile(r'[\w"]+|\S|\n').search(code, at, end):
            mark, at = token[0], token.end()
            if mark in ("\n", ";"):
                goes_on = code[last - 1] in ",=+&|.:\\" or re.compile(_GOES_ON).match(code, at, end)
                if mark == ";" or not (lists or goes_on):
                    break
                continue
            if mark in ("(", "{"):
                at = source.closers.get(token.start(), len(code) - 1) + 1
            if mark in (")", "}") or (mark in ("(", "{") and code[at - 1] != ")}"[mark == "{"]):
                raise ValueError("unbalanced brackets")
            lists += (mark == "[") - (mark == "]")
            block, last = token.start() if mark == "{" else None, at
        else:
            at = end
        yield first, block, last
