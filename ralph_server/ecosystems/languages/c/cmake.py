"""The parts of CMake's files that control tests.

The result must configure both with the starting tests in place and with today's.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ralph_server.ecosystems import manifests
from ralph_server.ecosystems.parts import Part, put_back

_SPACE = r"(?:\s|#\[(?P<c>=*)\[.*?\](?P=c)\]|#[^\n]*)*+"
_WORD = r'\[(?P<b>=*)\[.*?\](?P=b)\]|[()]|(?:"(?:[^"\\]|\\.)*+"|\\.|[^\s()#"\\])++'
_BLOCKS = ("if", "foreach", "while", "function", "macro", "block")
_TARGETS = ("add_executable", "add_library")
_LISTINGS = (*_TARGETS, "target_sources", "set", "list")
_LINKS = ("target_link_libraries", "add_dependencies")
_COMPILER_FLAGS = ("target_compile_options", "target_compile_definitions")
_ASSIGNMENTS = ("set", "unset", "list", "option", "cmake_dependent_option")
_TESTISH = (
    r"(?i:(?<![a-z])(?:[cg]|doc|unit)?test(?!_?big_?endian))|[a-z]Test|(?<![a-z])specs?(?![a-z])"
)
_SOURCE = r'\.(?:c|cc|cpp|cxx|h|hh|hpp|m|mm|cu)"?$'


@dataclass
class _Command(Part):
    name: str = ""
    words: list[str] = field(default_factory=list)
    home: tuple[str, ...] = ()
    """The heads of the blocks around it."""

    @property
    def subject(self) -> str:
        """The target or variable that it is about."""
        return "".join(self.words[1:2] if self.name == "list" else self.words[:1])

    @property
    def test_sources(self) -> list[str]:
        sources = (word for word in self.words[1:] if re.search(_SOURCE, word))
        tests = [word for word in sources if re.search(_TESTISH, word)]
        return tests if self.name in _LISTINGS else []

    @property
    def place(self) -> tuple[str, ...]:
        return (*self.home, self.name, self.subject)

    def needs(self, targets: set[str]) -> bool:
        """Whether it is an error without one of them."""
        named = re.findall(r"\$<TARGET_\w+:([^>,]+)", self.key)
        if {"TARGET", "TARGETS", "DEPENDS", "PROPERTIES"}.intersection(self.words):
            named += self.words
        if self.name in (*_TARGETS, *_LINKS) or "target" in self.name:
            named.append(self.subject)
        return self.name not in _BLOCKS and not targets.isdisjoint(named)

    def rewrite(self, words: list[str], before: str = "") -> None:
        self.text = f"\n{before}{self.name}({' '.join(words)})"


def merge(old: str, new: str) -> str | None:
    """Merges a CMake script. See `row.Merger`."""
    if old == new:
        return None
    before, after = _read(old), _read(new)
    then, now = list(_commands(before)), list(_commands(after))
    variables = _test_variables(then)
    for commands in (then, now):
        _mark(commands, variables)
    gone, added = _targets_only_in(then, now), _targets_only_in(now, then)
    moved = gone & added
    _list_both_versions(then, now, moved)
    todays = {(command.name, command.subject): command for command in now}
    for command in then:
        command.tests |= command.needs(gone)
        # A target that goes back to its old block is still built from today's source.
        heir = todays.get((command.name, command.subject))
        if heir and command.subject in moved and command.name in (*_TARGETS, *_LINKS):
            command.text, command.words = heir.text, heir.words
    for command in now:
        command.tests |= command.needs(added)
    for command in (*then, *now):
        if command.name in _LINKS and (lost := (added - gone).intersection(command.words[1:])):
            command.rewrite([word for word in command.words if word not in lost])
    merged = put_back(before, after)
    return None if merged == new else merged


def merge_presets(old: str, new: str) -> str | None:
    """Merges a file of presets. See `row.Merger`."""
    tree = json.loads(new)
    changed = manifests.put_back(json.loads(old or "{}"), tree, "testPresets workflowPresets")
    return json.dumps(tree, indent=2) + "\n" if changed else None


def _read(text: str) -> Part:
    opened: list[Part] = [Part("", "")]
    head = re.compile(rf"{_SPACE}(?:(?P<name>\w+)[ \t]*\(|\Z)", re.S)
    at = 0
    while (start := head.match(text, at)) and start["name"]:
        name = start["name"].lower()
        words, end = _arguments(text, start.end())
        written, at = text[at:end], end
        if name.startswith("end") and name[3:] in _BLOCKS and opened[1:]:
            opened.pop().tail = written
            continue
        home = tuple(block.key for block in opened)
        command = _Command(" ".join([name, *words]), written, name=name, words=words, home=home)
        opened[-1].inner.append(command)
        opened += [command] if name in _BLOCKS else []
    if start is None or opened[1:]:
        raise ValueError("not CMake")
    opened[0].tail = text[at:]
    return opened[0]


def _arguments(text: str, at: int) -> tuple[list[str], int]:
    word = re.compile(rf"{_SPACE}(?P<word>{_WORD})", re.S)
    words: list[str] = []
    depth = 1
    while found := word.match(text, at):
        at = found.end()
        depth += {"(": 1, ")": -1}.get(found["word"], 0)
        if not depth:
            return words, at
        words.append(found["word"])
    raise ValueError("unbalanced brackets")


def _commands(part: Part) -> Iterator[_Command]:
    return (inner for inner in part.walk() if isinstance(inner, _Command))


def _is_about_tests(command: _Command) -> bool:
    if re.search(_TESTISH, command.name) or "NDEBUG" in command.key or "CTestCustom" in command.key:
        return True
    if command.name in ("set_property", "set_directory_properties"):
        return command.subject == "TEST" or "TEST_INCLUDE_FILE" in command.key
    if command.name in _ASSIGNMENTS:
        lists_sources = any(re.search(_SOURCE, word) for word in command.words)
        return bool(re.search(_TESTISH, command.subject)) and not lists_sources
    named = command.name in ("add_subdirectory", "include", "add_custom_target", *_COMPILER_FLAGS)
    return named and bool(command.subject == "check" or re.search(_TESTISH, command.subject))


def _test_variables(commands: list[_Command]) -> set[str]:
    """Those that say which tests there are, and whether there are any."""
    heads = [
        word
        for command in commands
        if command.name in ("if", "foreach") and any(map(_is_about_tests, _commands(command)))
        for word in command.words
    ]
    return {name for word in heads for name in re.findall(r"\w+", word)}


def _mark(commands: list[_Command], variables: set[str]) -> None:
    helpers = set()
    for command in commands:
        holds_tests = any(map(_is_about_tests, _commands(command)))
        is_helper = command.name in ("function", "macro")
        if is_helper and holds_tests:
            helpers.add(command.subject.lower())
        chooses = command.name in _ASSIGNMENTS and command.subject in variables
        # An `if` may hold anything beside its tests. The other blocks are written for them.
        command.tests = (
            (holds_tests and command.name != "if")
            or (chooses and not command.test_sources)
            or command.name in helpers
            or (is_helper and bool(re.search(_TESTISH, command.subject)))
        )


def _targets_only_in(these: list[_Command], others: list[_Command]) -> set[str]:
    """The targets that are built from tests, whose files may be there or not."""
    places = {command.place for command in others}
    lists = {f"${{{c.subject}}}" for c in these if c.name == "set" and c.test_sources}
    return {
        command.subject
        for command in these
        if command.name in _TARGETS and command.place not in places
        if command.test_sources or lists.intersection(command.words)
    }


def _list_both_versions(then: list[_Command], now: list[_Command], moved: set[str]) -> None:
    """A test source that only one version lists is built if it is there."""

    def place(command: _Command) -> tuple[str, ...]:
        return (command.name, command.subject) if command.subject in moved else command.place

    today, starting = ({word for c in some for word in c.test_sources} for some in (now, then))
    heirs = {place(command): command for command in now if command.name in _LISTINGS}
    left_out: dict[int, list[str]] = defaultdict(list)
    for command in then:
        if missing := [word for word in command.test_sources if word not in today]:
            if heir := heirs.get(place(command)):
                left_out[id(heir)] += missing
            else:
                command.tests = True
    for number, command in enumerate(now):
        new = [word for word in command.test_sources if word not in starting]
        if unsure := [*left_out[id(command)], *new]:
            kept, name = [word for word in command.words if word not in new], f"tests_{number}"
            ends = (at for at, word in enumerate(kept) if word in ("CACHE", "PARENT_SCOPE"))
            kept.insert(next(ends, len(kept)), f"${{{name}}}")
            command.rewrite(kept, f"file(GLOB {name} {' '.join(unsure)})\n")
