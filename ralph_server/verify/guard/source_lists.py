"""Carrying over to one version of a build script the source files that another version lists.

Only the names of source files are carried over, so nothing else that was changed comes with them.
"""

import difflib
import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from ralph_server.ecosystems import table
from ralph_server.verify.guard.classification import Classification

_LINE = re.compile(r"(?:\\\r?\n|[^\n])*+\n|(?:\\\r?\n|[^\n])++")
_WORD = re.compile(r"(?:\$[({]\w+[)}]|[\w./-]|\+(?!=))++|[^\s\\,]")
_OBJECTS = (*table.every(lambda row: row.files.built), ".lo")
_HEADERS = (".h", ".hh", ".hpp")
_RUNS_A_FILE = re.compile(
    "|".join(
        [
            *table.every(lambda row: row.programs.interpreters),
            *map(re.escape, table.every(lambda row: row.programs.shells)),
            r"\$[({](?i:python|node|ruby|perl|shell)\w*[)}]",
        ]
    )
)
_LEAVES_OUT = re.compile(r"exclu|ignor|omit|skip|filter-out|xfail|disabl|\brm\b.*test", re.I)
_APPENDS = re.compile(r"\w+ \+ =(?: \0\S+)+")
_COMPILES = re.compile(r"\t@?(?:\$[({]\w+[)}]|cc|gcc|clang|[cg]\+\+) [^;&|>`]*")
_MOST_PAIRS = 10_000


class Sources:
    """The words that name source files, on the way to today's files or back to the start."""

    def __init__(self, files: Classification, towards: Literal["today", "start"]) -> None:
        self._files = files
        changes = files.of_kind("source", "inline")
        new = _by_name(change.path for change in changes if change.before is None)
        deleted = _by_name(change.path for change in changes if change.after is None)
        self._come, self._gone = (new, deleted) if towards == "today" else (deleted, new)

    @functools.cached_property
    def _starting(self) -> dict[str, list[str]]:
        return _by_name(self._files.at_start)

    def is_file(self, word: str) -> bool:
        """Return whether a word names code, be it source or a test."""
        return _name(word) in self._starting or self.is_source(word)

    def is_source(self, word: str) -> bool:
        """Return whether a word names a source file, or what is compiled from one."""
        starting = self._starting.get(_name(word), ())
        return self.is_new(word) or self.is_gone(word) or any(map(self._files.is_source, starting))

    def may_come(self, word: str) -> bool:
        """Return whether a word names new source, or any source that has to be linked."""
        row = table.row_of(word)
        is_linked = word.endswith(_OBJECTS + _HEADERS) or bool(row and row.files.built)
        return self.is_new(word) or (is_linked and self.is_source(word))

    def is_new(self, word: str) -> bool:
        """Return whether a word names source that was not there."""
        return _name(word) in self._come

    def is_gone(self, word: str) -> bool:
        """Return whether a word names source that is no longer there."""
        return _name(word) in self._gone


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    """Return the code among the paths, by its name with and without the suffix."""
    found = defaultdict(list)
    for path in paths:
        if table.is_code(path) or path.endswith(_HEADERS):
            name = path.rpartition("/")[2]
            found[name].append(path)
            found[name.rpartition(".")[0]].append(path)
    return found


def _name(word: str) -> str:
    name = posixpath.basename(word)
    return posixpath.splitext(name)[0] if name.endswith(_OBJECTS) else name


def follow(script: bytes, other: bytes, sources: Sources) -> bytes:
    """Return the script with the source files that the other version has gained or lost."""
    old, new = (_LINE.findall(text.decode(errors="surrogateescape")) for text in (script, other))
    result: list[str] = []
    for tag, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal" or (end - start) * (last - first) > _MOST_PAIRS:
            result += old[start:end]
            continue
        before, after = old[start:end], new[first:last]
        for line in before:
            if (at := _counterpart(line, after, sources)) is not None:
                result += _lines_for_new_source(after[:at], old, sources)
                result.append(_followed(line, after[at], sources))
                after = after[at + 1 :]
            elif not _is_for_lost_source(line, new, sources):
                result.append(line)
        if not result or result[-1].endswith("\n"):
            result += _lines_for_new_source(after, old, sources)
    return "".join(result).encode(errors="surrogateescape")


def _counterpart(line: str, lines: Sequence[str], sources: Sources) -> int | None:
    """Return which of the lines is this one, edited."""
    words = _WORD.findall(line)

    def likeness(at: int) -> float:
        if _shape(line, sources) == _shape(lines[at], sources):
            return 1 + len({*words} & {*_WORD.findall(lines[at])})
        return difflib.SequenceMatcher(None, words, _WORD.findall(lines[at])).ratio()

    best = max(range(len(lines)), key=likeness, default=None)
    return best if best is not None and likeness(best) >= 0.5 else None


def _followed(line: str, other: str, sources: Sources) -> str:
    """Return the line with the other's source files, each beside a file of its own type."""
    if _LEAVES_OUT.search(line):
        return line
    spans = list(_WORD.finditer(line))
    old, new = [span[0] for span in spans], _WORD.findall(other)
    texts = list(old)
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for _, start, end, first, last in (op for op in matcher.get_opcodes() if op[0] != "equal"):
        lost = [at for at in range(start, end) if "." in old[at] and sources.is_gone(old[at])]
        for at in lost:
            texts[at] = ""
        for word in filter(sources.may_come, new[first:last]):
            beside = (at for at in (*lost, start - 1, end) if 0 <= at < len(old))
            place = next((at for at in beside if _are_alike(old[at], word, sources)), None)
            if place is None:
                continue
            if place != end:
                texts[place] = f"{texts[place]} {word}".lstrip()
            # An interpreter runs the first file that it is given, and would skip the others.
            elif not _runs_a_file(old[:end]):
                texts[place] = f"{texts[place].removesuffix(old[place])}{word} {old[place]}"
    if texts == old:
        return line
    for span, text in reversed(list(zip(spans, texts, strict=True))):
        line = line[: span.start()] + text + line[span.end() :]
    return other if _WORD.findall(line) == new else line


def _are_alike(listed: str, word: str, sources: Sources) -> bool:
    suffixes = {posixpath.splitext(one)[1] for one in (listed, word)}
    is_one_type = len(suffixes) == 1 or not suffixes.isdisjoint(_HEADERS)
    return is_one_type and sources.is_file(listed)


def _runs_a_file(words: Sequence[str]) -> bool:
    """Return whether the last command among these words starts an interpreter."""
    command = re.split(r"[;&|]", " ".join(words))[-1].split()
    return any(_RUNS_A_FILE.fullmatch(posixpath.basename(word)) for word in command)


def _shape(line: str, sources: Sources) -> str:
    """Return a line's words, with only the suffix of each source file, and no suffix repeated."""
    words = [
        "\0" + posixpath.splitext(word)[1] if "." in word and sources.is_source(word) else word
        for word in _WORD.findall(line)
    ]
    return re.sub(r"(\0\S+)(?: \1(?!\S))+", r"\1", " ".join(words))


def _is_like_one_of(line: str, script: Sequence[str], sources: Sources) -> bool:
    """Return whether a line only does for some source what the script does for other source."""
    words, shape = _WORD.findall(line), _shape(line, sources)
    if _LEAVES_OUT.search(line) or any(_runs_a_file([word]) for word in words):
        return False
    return bool(_APPENDS.fullmatch(shape)) or any(shape == _shape(one, sources) for one in script)


def _lines_for_new_source(
    lines: Sequence[str], script: Sequence[str], sources: Sources
) -> list[str]:
    """Return the new lines that build new source, with the recipes of those that are rules."""
    kept: list[str] = []
    in_rule = False
    for line in lines:
        words = _WORD.findall(line)
        names_source = any("." in word and sources.may_come(word) for word in words)
        if not line.startswith("\t"):
            # The recipe for a new file's object does not replace any that the script had.
            is_rule = words[1:2] == [":"] and words[0].endswith(_OBJECTS)
            in_rule = is_rule and sources.is_new(words[0]) and not _LEAVES_OUT.search(line)
        is_in_rule = in_rule and (not line.startswith("\t") or _COMPILES.fullmatch(line))
        if is_in_rule or (names_source and _is_like_one_of(line, script, sources)):
            kept.append(line)
    is_whole = kept and len(kept) == sum(bool(line.strip()) for line in lines)
    return list(lines) if is_whole else kept


def _is_for_lost_source(line: str, script: Sequence[str], sources: Sources) -> bool:
    named = [word for word in _WORD.findall(line) if "." in word and sources.is_file(word)]
    is_lost = named and all(map(sources.is_gone, named)) and ":" not in line
    return bool(is_lost) and _is_like_one_of(line, script, sources)
