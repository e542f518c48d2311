"""What an ecosystem says about itself. Only its name is required.

Every run loads every row. So a row keeps its patterns as text until they are used, and names the
rest of its folder with `lazily` and `loader`, or with `parser` if a function parses source code.
"""

import functools
import pkgutil
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from ralph_server.core.results.checks import Finding, Tally
from ralph_server.ecosystems.folder import Folder
from ralph_server.ecosystems.output.lines import Printout, ToolFindings
from ralph_server.ecosystems.reports.reporter import Reporter
from ralph_server.ecosystems.syntax.source import TestFunction
from ralph_server.host.processes.isolation import isolated

if TYPE_CHECKING:
    from ralph_server.ecosystems.build_copy import Copy
    from ralph_server.ecosystems.commands.harmless.options import Runner
    from ralph_server.ecosystems.installed import Installation, LockChange
    from ralph_server.ecosystems.signs.sign import Language
    from ralph_server.ecosystems.syntax.assertions import Assertions


@dataclass(frozen=True)
class TaskRecipe:
    """The commands behind a task such as `make test`, as its file defines them."""

    base: str
    """The folder that the commands run in."""
    commands: list[str]
    file: str
    """The file that defines it."""


Names = tuple[str, ...]
Patterns = tuple[str, ...]
"""Regular expressions."""
Reader = Callable[[Printout], ToolFindings]
Merger = Callable[[str, str], str | None]
"""Given a file's starting text and today's, returns today's with the starting tests and test
settings; None if those have not changed. Raises ValueError if either cannot be read."""
TaskReader = Callable[[list[str], str, Mapping[str, bytes]], TaskRecipe | None]
"""Given a call's words, the folder that it runs in, and the task files by path."""

TEST_TASK = r"(?: run)? (?:test|check)[\w:-]*"
"""For `test_commands`: what follows a task runner's name."""


@dataclass(frozen=True, kw_only=True)
class FileRules:
    """Which of a project's files are its code, tests, settings and caches.

    A rule is written as in .gitignore; a glob matches a file's name.
    """

    suffixes: Names = ()
    """Of its code. With any of them, names such as test_cart and cart_test are tests."""
    test_names: Names = ()
    """Globs for its other test files."""
    test_folders: Names = ()
    """Rules for the folders in which everything belongs to the tests."""
    test_data: Names = ()
    """Rules for what tests read. It is protected even if a compiler made it."""
    discovered: Mapping[str, str] = field(default_factory=dict)
    """A word, and the rule for more files that are tests when a check has that word."""
    scaffolding: Names = ()
    """How the names end of code that stands among tests and holds none."""
    settings: Names = ()
    """Rules for the files that control how tests and linters run."""
    source_settings: Patterns = ()
    """For the text in them that merely says where the source lives. They are taken out in turn."""
    manifests: Names = ()
    """The files in which a project states its name."""
    fixture_settings: Names = ()
    """How the names end of the settings files that may also hold fixtures."""
    mergers: Mapping[str, Merger] = field(default_factory=dict)
    """By glob, for files that mix tests or their settings with what the agent may change."""
    built: Names = ()
    """The suffixes of what its compilers make."""
    caches: Names = ()
    """Rules for what its tools write and no snapshot keeps."""
    tools_memory: Names = ()
    """The caches in which a tool only remembers its earlier runs, and builds nothing."""
    cache_marks: Names = ()
    """A folder that holds a file of this name is an environment or a build cache."""
    always_kept: Names = ()
    """Rules for the tests and settings that snapshots keep even if they are ignored."""
    reports: Names = ()
    """Globs for the reports and logs that checks write."""


@dataclass(frozen=True, kw_only=True)
class Programs:
    """Its programs, as a check's command line names them, and what they need to run."""

    variables: Callable[[Path, str], dict[str, str]] | None = None
    """What agents and checks need in their environment to work in this folder."""
    compiled_caches: Names = ()
    """`NAME=value` for each variable that keeps what its tools compile out of shared caches. `{}`
    stands for a private folder."""
    forget_compiled: Callable[[Path], None] | None = None
    """Given one of its source files that has changed, removes what would be run in its place."""
    shells: Names = ()
    """Any file that is given to one of these is a script of the check."""
    interpreters: Patterns = ()
    """A file given to one of these is the code under test, unless it is named like a check."""
    shebangs: Patterns = ()
    """The same for an executed file, by a word of its `#!` line."""
    script_suffixes: Names = ()
    """The same for an executed file, by its suffix."""
    inert: Names = ()
    """Programs that test nothing."""
    file_tools: Names = ()
    """Programs that only look at the files which they are given, and run no code."""
    activators: Names = ()
    """How the paths end of scripts that only set up the shell."""
    wrappers: Names = ()
    """Words that stand before the real command, as in `uv run pytest`."""
    wrapper_options: Names = ()
    """The options of wrappers that take a value."""
    unwrap: Callable[[list[str]], list[str] | None] | None = None
    """The real command inside a call that `wrappers` cannot describe, or None."""
    linters: Names = ()
    """Programs that read tests and run none."""
    also_builds: Callable[[list[str]], bool] | None = None
    """Whether this call of a linter also builds what the tests run."""
    test_tools: Names = ()
    """The programs, besides linters, that can be given a settings file."""
    settings_options: Names = ()
    """The options that name such a file."""
    task_runners: Names = ()
    """After these, a bare word such as `test` is a task's name, even if a folder has it too."""
    lint_tasks: Patterns = ()
    """The names of tasks that only lint."""
    task_files: Names = ()
    """Globs for the files that define tasks."""
    task_readers: Mapping[str, TaskReader] = field(default_factory=dict)
    """By program."""
    harmless: Callable[[], Iterable["Runner"]] = tuple
    """Loads its test runners, with the options that an agent may give them unasked."""


@dataclass(frozen=True, kw_only=True)
class Builds:
    """What its build tools need so that a checkout or a worktree has a build of its own."""

    files: Names = ()
    """Globs for the files that tell them where the source is."""
    objects: Names = ()
    """Rules for what they write among the source. If git ignores it, a checkout has its own."""
    variables: Callable[[Mapping[str, str], Path, Sequence[Path]], dict[str, str]] | None = None
    """Given the user's variables, the copy's top and its build files, the variables to change."""
    set_up: Callable[["Copy"], Awaitable[dict[str, str]]] | None = None
    """Called before checks run in a copy that has one of `files`. Returns the variables that just
    these checks need, or raises a Refusal."""


@dataclass(frozen=True, kw_only=True)
class Homes:
    """What its tools keep outside a project, each place as in `host/sandbox/user_places.py`."""

    caches: Mapping[str, Names] = field(default_factory=dict)
    """By program, the folders that it writes. The sandbox opens them, and all of `~/.cache`."""
    settings: Names = ()
    """The programs and settings inside those folders, which stay closed to writes."""
    variables: Callable[[Path], dict[str, str]] = lambda workdir: {}
    """Given a project's folder, what its tools must be told to find those caches in the sandbox."""


@dataclass(frozen=True, kw_only=True)
class SourceReaders:
    """How its source files are read."""

    signs: Callable[[], "Language"] | None = None
    """Loads the signs of source that is written to get past the tests."""
    assertions: Callable[[], "Assertions"] | None = None
    """Loads the words with which its tests assert."""
    suppressions: Patterns = ()
    """The comments and attributes that silence a linter, a type checker or coverage."""
    inline_tests: Callable[[str], Mapping[str, str]] | None = None
    """Where source files may hold tests: those of this text, each by the last part of its id, with
    its body in a form that stays the same when it is moved or indented."""
    restore_inline: Merger | None = None
    """For a source file that only a report shows to hold tests, as with doctests."""
    find_tests: Callable[[str, str], list[TestFunction]] | None = None
    """Given a file's path and text."""
    reported_as: Callable[[TestFunction, str, Finding], bool] | None = None
    """Whether a named finding is about this test of the file at this path."""
    id_of_printed: Callable[[str], str] | None = None
    """The id of a test that its runner prints under this name. Any other name stays as it is."""


@dataclass(frozen=True, kw_only=True)
class ResultReaders:
    """How a check's results are read. Every reader is shown every check's output."""

    reporters: tuple[Reporter, ...] = ()
    test_readers: tuple[Reader, ...] = ()
    """Each takes its runner's lines out of the output, so that no later reader sees them."""
    captures_output: bool = False
    """Its runners repeat what a test printed inside their report, so their readers go first."""
    tally: Callable[[Printout], list[Tally]] | None = None
    """Reads the counts in its runners' summaries."""
    lint_readers: tuple[Reader, ...] = ()
    """For the linters that do not print `file:line: message`."""
    lint_totals: Patterns = ()
    """For those that do: their summary lines, capturing the number of errors."""
    read_crash: Callable[[Printout], list[Finding] | None] | None = None
    """Asked when no reader found a failure. None if the output shows no crash of this kind."""
    printed_without_folder: Names = ()
    """Globs for the files that its tools name without saying where they are."""


@dataclass(frozen=True, kw_only=True)
class Suggestions:
    """The checks to suggest for a project. Nothing here runs anything."""

    suggest_tests: Callable[[Folder], list[str]] | None = None
    suggest_linters: Callable[[Folder], list[str]] | None = None
    single_test: Callable[[Folder, PurePosixPath, TestFunction], str | None] | None = None
    """The command that runs only this test of this file, from the project's top."""
    test_commands: Patterns = ()
    """How its test commands start, so that they can be picked out of a guide such as AGENTS.md."""
    launchers: Patterns = ()
    """What may stand before a test command there."""


@dataclass(frozen=True, kw_only=True)
class Packages:
    """How to tell that the installed dependencies are not what a fresh install would give."""

    edited: Callable[["Installation"], list[Path]] = lambda installation: []
    """The files among them that the agent wrote, other than by installing."""
    strays: Callable[[Path, list[Path], Collection[str]], list[Path]] = lambda *asked: []
    """Given a folder of dependencies, some files in it and the paths of a commit: the files that no
    install in a clone of that commit would bring. It finds none in another language's."""
    lock_files: Mapping[str, str] = field(default_factory=dict)
    """By a glob for each of its lock files, the command that installs from one."""
    behind_lock: Callable[["Installation", "LockChange"], list[str]] = lambda installation, lock: []
    """A phrase for each package whose change in the lock file has not been installed."""


@dataclass(frozen=True, kw_only=True)
class Ecosystem:
    """A row of the table: a language or a tool, and all that is known about it."""

    name: str
    files: FileRules = field(default_factory=FileRules)
    programs: Programs = field(default_factory=Programs)
    builds: Builds = field(default_factory=Builds)
    homes: Homes = field(default_factory=Homes)
    source: SourceReaders = field(default_factory=SourceReaders)
    results: ResultReaders = field(default_factory=ResultReaders)
    suggestions: Suggestions = field(default_factory=Suggestions)
    packages: Packages = field(default_factory=Packages)


def words(text: str) -> Names:
    """Returns the words of the text, for a long list that is written as one string."""
    return tuple(text.split())


def in_any_case(text: str) -> Names:
    """Returns the rules or globs in the text, each made to match capitals and small letters."""
    return words("".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in text))


def loader(row: str, name: str) -> Callable[[], Any]:
    """Returns a function that imports and returns `module.NAME` from the folder of module `row`."""
    path = f"{row.rpartition('.')[0]}.{name.replace('.', ':', 1)}"
    return functools.cache(lambda: pkgutil.resolve_name(path))


def lazily(row: str, name: str) -> Callable[..., Any]:
    """Returns `module.function` from the folder of module `row`, imported at its first call."""
    load = loader(row, name)
    return lambda *arguments: load()(*arguments)


def parser(row: str, name: str) -> Callable[..., Any]:
    """As `lazily`, but the function runs in a worker process, and a call may raise `Crashed`."""
    load = loader(row, name)
    return lambda *arguments: isolated(load(), *arguments)
