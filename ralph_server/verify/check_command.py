"""What a check's command line says, short of which tests it runs: that is observed."""

import itertools
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ralph_server.core.base.shell import commands_in
from ralph_server.ecosystems import table
from ralph_server.host.processes import isolation
from ralph_server.verify.guard.protection import is_compiled

_SHELLS = table.every(lambda row: row.programs.shells)
_WRAPPERS = table.every(lambda row: row.programs.wrappers)
_TAKE_A_VALUE = table.every(lambda row: row.programs.wrapper_options)
_UNWRAPPERS = [row.programs.unwrap for row in table.ECOSYSTEMS if row.programs.unwrap]
# A variable, or a wrapper's option, duration or signal.
_PREFIX = re.compile(r"\w+=.*|-.*|[\d.]+[smhd]?|(SIG)?(KILL|TERM|INT|QUIT|ABRT)", re.S)

_INTERPRETERS = "|".join(table.every(lambda row: row.programs.interpreters))
_CHECKING_SCRIPT = re.compile(r"(run[-_]?)?(check|verify|validate|test)(s|all)?($|[-_.])")
_SHEBANGS = "|".join(table.every(lambda row: row.programs.shebangs))
_OTHER_LANGUAGE = re.compile(rf"#![^\n]*\b({_SHEBANGS})\b".encode())
_SCRIPT_SUFFIXES = table.every(lambda row: row.programs.script_suffixes)
_INERT = table.every(lambda row: row.programs.inert)
_FILE_TOOLS = table.every(lambda row: row.programs.file_tools)
_ACTIVATORS = table.every(lambda row: row.programs.activators)
_LINTERS = table.every(lambda row: row.programs.linters)
_BUILDS = [row.programs.also_builds for row in table.ECOSYSTEMS if row.programs.also_builds]
_CONFIGURABLE = _LINTERS + table.every(lambda row: row.programs.test_tools)
_SETTINGS = table.every(lambda row: row.programs.settings_options)
_TASK_RUNNERS = table.every(lambda row: row.programs.task_runners)
_TASK_FILES = table.every(lambda row: row.programs.task_files)
_TASK_READERS = dict(table.every(lambda row: row.programs.task_readers.items()))
_LINT_TASKS = "|".join(table.every(lambda row: row.programs.lint_tasks))
_LINT_TASK = re.compile(rf"({_LINT_TASKS})([:-]\w+)?|warnings")
_MOST_CALLS = 200
_MOST_FILES = 200
MOST_BYTES = 256 * 1024
"""Of a task file or a script, no more is read."""

Call = tuple[str, list[str]]
"""The folder that a program runs in, and its words."""


@dataclass
class Reading:
    """What one check's command line names and runs."""

    scripts: set[str] = field(default_factory=set)
    """The scripts that it executes, and the files that define its tasks."""
    settings: set[str] = field(default_factory=set)
    """The files that it gives to a tool as its settings."""
    words: set[str] = field(default_factory=set)
    """All its words, each read as a path."""
    programs: list[list[str]] = field(default_factory=list)
    """What it runs in the end, as far as its tasks and shell scripts can be read."""
    lints_only: bool = False
    """It reads test files, and runs none."""
    builds: bool = False
    """One of its linters also builds what another check may run."""
    scripts_only: bool = False

    @property
    def only_reads_files(self) -> bool:
        """Whether all that it runs are linters and tools such as grep, which load no code."""
        return all(_lints(words) or words[0] in _FILE_TOOLS for words in self.programs)


@dataclass(frozen=True)
class Tree:
    """The files against which a command line is read."""

    workdir: str
    files: Collection[str]
    texts: Mapping[str, bytes]
    """Of the task files, and of whichever scripts have been read."""

    def read(self, command: str) -> Reading:
        """Reads a command line, and the tasks and shell scripts behind it."""
        found = list(self._calls(command, "."))
        reading = Reading(
            lints_only=bool(found) and all(_lints(words) for _, words in found),
            scripts_only=bool(found) and all(self._script(words, base) for base, words in found),
        )
        for count, (base, words) in enumerate(found):
            reading.words |= {self._relative(word.partition("::")[0], base) for word in words}
            reading.settings |= {self._relative(name, base) for name in _settings(words)}
            reading.builds |= any(also_builds(words) for also_builds in _BUILDS)
            inner: list[Call] = []
            read_task = _TASK_READERS.get(posixpath.basename(words[0]))
            if read_task and (task := read_task(words, base, self.texts)):
                reading.scripts.add(task.file)
                for line in task.commands:
                    inner += self._calls(line, task.base, task.file)
            elif script := self._script(words, base):
                reading.scripts.add(script)
                if _is_shell_script(words, text := self.texts.get(script, b"")):
                    inner = list(self._calls(text.decode(errors="replace"), base, script))
            if inner and count < _MOST_CALLS:
                reading.programs += [call[1] for call in inner[:_MOST_CALLS] if call in found]
                found += [call for call in inner[:_MOST_CALLS] if call not in found]
            else:
                reading.programs.append(words)
        return reading

    def _calls(self, command: str, base: str, file: str = "") -> Iterator[Call]:
        """The programs that do some work."""
        for words in simple_commands(command, file):
            program = posixpath.basename(words[0])
            if program == "cd":
                base = self._relative(words[-1], base)
            elif program not in _INERT and not words[-1].endswith(_ACTIVATORS):
                yield base, words

    def _script(self, words: list[str], base: str) -> str | None:
        program = posixpath.basename(words[0])
        paths = (self._relative(word, base) for word in words)
        path = next((path for path in paths if path in self.files), None)
        if path is None:
            return None
        text = self.texts.get(path, b"")
        executed = "/" in words[0] and self._relative(words[0], base) == path
        foreign = executed and (program.endswith(_SCRIPT_SUFFIXES) or _OTHER_LANGUAGE.match(text))
        # An interpreter may be running the code under test. Only the name tells that from a check.
        if foreign or re.fullmatch(_INTERPRETERS, program):
            return path if _CHECKING_SCRIPT.match(posixpath.basename(path)) else None
        return path if program in _SHELLS or (executed and not is_compiled(text)) else None

    def _relative(self, word: str, base: str) -> str:
        word = re.sub(r"^\$(PWD|\{PWD\})(?=/|$)", ".", word)
        if word == self.workdir or word.startswith(f"{self.workdir}/"):
            return posixpath.normpath(f".{word[len(self.workdir) :]}")
        return posixpath.normpath(posixpath.join(base, word))


def simple_commands(command: str, file: str = "") -> Iterator[list[str]]:
    """Yields the words of each program that the line runs, without redirections.

    Text that comes from a `file` of the project is parsed in a worker, and may raise `Crashed`.
    """
    with isolation.reading(file):
        commands = isolation.isolated(commands_in, command) if file else commands_in(command)
    for words in commands:
        yield from _unwrapped(words, file)


def _unwrapped(words: list[str], file: str) -> Iterator[list[str]]:
    """The command itself, without the variables, wrappers or shell around it."""
    while words and words[0] != "." and (words[0] in _WRAPPERS or _PREFIX.fullmatch(words[0])):
        words = words[2 if words[0] in _TAKE_A_VALUE else 1 :]
    program = posixpath.basename(words[0]) if words else ""
    if program in _SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):
        yield from simple_commands(words[2], file)
    elif words:
        yield next(filter(None, (unwrap(words) for unwrap in _UNWRAPPERS)), words)


def task_files_among(paths: Iterable[str]) -> list[str]:
    """Returns the paths that may define tasks, nearest the top first."""
    found = [path for path in paths if table.is_named(path, _TASK_FILES) and "\n" not in path]
    return sorted(found, key=lambda path: path.count("/"))[:_MOST_FILES]


def read_in(command: str, workdir: Path) -> Reading:
    """Reads a command line against the files in a folder."""
    disk = _Disk(workdir)
    return Tree(str(workdir), disk, disk).read(command)


def is_one_command(command: str, workdir: Path) -> bool:
    """Whether it runs one program, also behind the tasks and scripts that it starts."""
    try:
        return len(read_in(command, workdir).programs) == 1
    except isolation.Crashed:
        return False


class _Disk(Mapping[str, bytes]):
    """A folder's files, read when they are asked for. It lists none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __getitem__(self, path: str) -> bytes:
        try:
            if (self._folder / path).is_file():
                with (self._folder / path).open("rb") as file:
                    return file.read(MOST_BYTES)
        except (OSError, ValueError):
            pass
        raise KeyError(path)

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


def _is_shell_script(words: list[str], text: bytes) -> bool:
    program = posixpath.basename(words[0])
    interpreted = program.endswith(_SCRIPT_SUFFIXES) or re.fullmatch(_INTERPRETERS, program)
    return not (interpreted or _OTHER_LANGUAGE.match(text))


def _lints(words: list[str]) -> bool:
    program = posixpath.basename(words[0])
    names = [word for word in words[1:] if word != "run" and word[:1].isalpha()]
    linting = program in _TASK_RUNNERS and names and all(map(_LINT_TASK.fullmatch, names))
    return program in _LINTERS or bool(linting)


def _settings(words: list[str]) -> list[str]:
    split = [piece for word in words for piece in word.split("=", 1)]
    named = [value for option, value in itertools.pairwise(split) if option in _SETTINGS]
    return named if posixpath.basename(words[0]) in _CONFIGURABLE else []
