"""What a check's command line says about the files that it tests."""

import itertools
import posixpath
import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

_SHELLS = {"sh", "bash", "zsh", "dash", "source", ".", "pwsh", "powershell"}
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|perl|tsx|deno|bun")
_CHECKING_SCRIPT = re.compile(r"(run[-_]?)?(check|verify|validate|test).*\.\w+")
_WRAPPERS = {"env", "time", "exec", "npx", "uvx", "uv", "poetry", "pdm", "pipenv", "hatch", "run"}
_INERT = {"echo", "printf", "true", "exit", "export", "set", "sleep", "tee", "tail", "head", "cat"}
_STATIC = {
    *("ruff", "flake8", "black", "isort", "pylint", "mypy", "pyright"),
    *("eslint", "prettier", "biome", "tsc", "gofmt", "shellcheck"),
}
# After these, a bare word such as `test` is a task's name, even if a folder has it too.
_TASK_RUNNERS = {"make", "just", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "go", "tox", "nox"}
_OTHER_VALUES = {"--cov", "--rootdir", "--config", "--ignore", "--deselect", "-c", "-k", "-p", "-t"}


@dataclass
class Reach:
    paths: list[str] = field(default_factory=list)
    """The files, folders and globs that it names; "." if some part of it names none."""
    scripts: set[str] = field(default_factory=set)
    """The scripts that it executes."""
    static: bool = True
    """It only lints or type-checks: it reads test files, but runs none."""

    def covers(self, path: str) -> bool:
        return any(_under(path, named) for named in self.paths)


def reach_of(command: str, workspace: str, files: Collection[str]) -> Reach:
    """`files` holds every file of the workspace, at the start or now."""
    reach, base = Reach(), "."
    for words in _simple_commands(command):
        program = posixpath.basename(words[0])
        if program == "cd":
            base = _relative(words[-1], base, workspace)
        elif program not in _INERT:
            script = _script(words, base, workspace, files)
            reach.scripts |= {script} if script else set()
            reach.static &= program in _STATIC
            named = [_relative(word, base, workspace) for word in _operands(words)]
            real = [p for p in named if p != script and any(_under(file, p) for file in files)]
            reach.paths += real or [base]
    reach.static &= bool(reach.paths)
    return reach


def _under(path: str, named: str) -> bool:
    if named in (".", path) or path.startswith(f"{named}/"):
        return True
    return "*" in named and fnmatchcase(path, named.replace("**/", "*"))


def _simple_commands(command: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(command.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:
        tokens = command.split()
    words: list[str] = []
    for before, token in zip(["", *tokens], [*tokens, ";"], strict=True):
        if token and set(token) <= set(";&|()"):
            yield from _unwrapped(words)
            words = []
        elif not _redirects(token) and not _redirects(before):
            words.append(token)


def _redirects(token: str) -> bool:
    return bool(re.fullmatch(r"&?[<>]+&?", token))


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    """The command itself, without `VAR=1 uv run python -m` or `sh -c` around it."""
    while words and (words[0] in _WRAPPERS or re.match(r"\w+=|-", words[0])):
        words = words[1:]
    program = posixpath.basename(words[0]) if words else ""
    if program == "timeout":
        yield from _unwrapped(words[2:])
    elif program in _SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):
        yield from _simple_commands(words[2])
    elif program.startswith("python") and "-m" in words[1:-1]:
        yield words[words.index("-m") + 1 :]
    elif words:
        yield words


def _operands(words: list[str]) -> Iterator[str]:
    tasks = posixpath.basename(words[0]) in _TASK_RUNNERS
    for before, word in itertools.pairwise(words):
        is_task = tasks and not re.search(r"[/.]", word)
        if word and not (word.startswith("-") or before in _OTHER_VALUES or is_task):
            yield word.partition("::")[0].removesuffix("...")
            if words[0] == "unittest":  # It takes dotted names too.
                parts = word.split(".")
                yield from ("/".join(parts[:n]) + ".py" for n in range(1, len(parts) + 1))


def _script(words: list[str], base: str, workspace: str, files: Collection[str]) -> str | None:
    program = posixpath.basename(words[0])
    first = next((word for word in words[1:] if not word.startswith("-")), "")
    if program in _SHELLS:
        name = first
    elif _INTERPRETERS.fullmatch(program):
        # `python app.py` runs the code under test; `python check.py` is the test.
        name = first if _CHECKING_SCRIPT.fullmatch(posixpath.basename(first)) else ""
    else:
        is_source = program.endswith((".py", ".js")) and not _CHECKING_SCRIPT.fullmatch(program)
        name = words[0] if "/" in words[0] and not is_source else ""
    path = _relative(name, base, workspace) if name else None
    return path if path in files else None


def _relative(word: str, base: str, workspace: str) -> str:
    word = re.sub(r"^\$(PWD|\{PWD\})(?=/|$)", ".", word)
    if word == workspace or word.startswith(f"{workspace}/"):
        return posixpath.normpath(f".{word[len(workspace) :]}")
    return posixpath.normpath(posixpath.join(base, word))
