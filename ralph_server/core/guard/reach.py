"""What a check's command line says about the files that it tests."""

import itertools
import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from ralph_server.core.guard import tasks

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
_LINT_TASK = re.compile(r"(lint|fmt|format|type-?check|clippy|vet)([:-]\w+)?|warnings")
_OTHER_VALUES = {"--cov", "--rootdir", "--config", "--ignore", "--deselect", "-c", "-k", "-p", "-t"}


@dataclass
class Reach:
    paths: list[str] = field(default_factory=list)
    """The files, folders and globs that it names; "." if some part of it names none."""
    scripts: set[str] = field(default_factory=set)
    """The scripts that it executes."""
    nodes: dict[str, set[str]] = field(default_factory=dict)
    """The single tests that it names, by file."""
    only_scripts: bool = True
    """It does nothing but execute those scripts."""
    static: bool = True
    """It only lints or type-checks: it reads test files, but runs none."""

    def covers(self, path: str) -> bool:
        return any(_under(path, named) for named in self.paths)


def parts_of(command: str) -> list[str]:
    """`ruff check . && pytest` as its linters and the rest, which are compared differently."""
    parts = command.split(" && ")
    if re.search(r"""[;|()'"`$\n]|(^|&& *)(cd|export|source|set|\.) """, command):
        return [command]
    static = [part for part in parts if all(map(_is_static, _simple_commands(part)))]
    rest = [part for part in parts if part not in static]
    return [" && ".join(group) for group in (static, rest) if group]


def reach_of(
    command: str, workspace: str, files: Collection[str], texts: Mapping[str, bytes]
) -> Reach:
    """`files` holds every file of the workspace, at the start or now."""
    reach, base = Reach(), "."
    for words in _simple_commands(command):
        program = posixpath.basename(words[0])
        if program == "cd":
            base = _relative(words[-1], base, workspace)
        elif program not in _INERT:
            scripts = _scripts(words, base, workspace, files)
            reach.only_scripts &= bool(scripts)
            reach.static &= _is_static(words)
            reach.scripts |= scripts
            for inner in _behind(words, texts if base == "." else {}):
                reach.scripts |= _scripts(inner, base, workspace, files)
            named = []
            for operand in _operands(words):
                name, _, node = operand.partition("::")
                named.append(_relative(name, base, workspace))
                if node:
                    reach.nodes.setdefault(named[-1], set()).add(
                        node.partition("[")[0].split("::")[-1]
                    )
            real = [p for p in named if p not in scripts and any(_under(f, p) for f in files)]
            reach.paths += real or [base]
    reach.static &= bool(reach.paths)
    reach.only_scripts &= bool(reach.paths)
    return reach


def _is_static(words: list[str]) -> bool:
    program = posixpath.basename(words[0])
    names = [word for word in words[1:] if word != "run" and word[:1].isalpha()]
    linting = program in _TASK_RUNNERS and names and all(map(_LINT_TASK.fullmatch, names))
    return program in _STATIC or bool(linting)


def _behind(words: list[str], texts: Mapping[str, bytes]) -> list[list[str]]:
    """The commands that a task runs, through any further tasks."""
    found = [words]
    for outer in found:
        for command in tasks.commands_behind(outer, texts):
            found += [inner for inner in _simple_commands(command) if inner not in found]
    return found[1:]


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
    runs_tasks = posixpath.basename(words[0]) in _TASK_RUNNERS
    for before, word in itertools.pairwise(words):
        is_task = runs_tasks and not re.search(r"[/.]", word)
        if word and not (word.startswith("-") or before in _OTHER_VALUES or is_task):
            yield word.removesuffix("...")
            if words[0] == "unittest":  # It takes dotted names too.
                parts = word.split(".")
                yield from ("/".join(parts[:n]) + ".py" for n in range(1, len(parts) + 1))


def _scripts(words: list[str], base: str, workspace: str, files: Collection[str]) -> set[str]:
    program = posixpath.basename(words[0])
    paths = [path for word in words if (path := _relative(word, base, workspace)) in files]
    if not paths:
        return set()
    checking = bool(_CHECKING_SCRIPT.fullmatch(posixpath.basename(paths[0])))
    # `python app.py` runs the code under test; `python check.py` is the test.
    if _INTERPRETERS.fullmatch(program) or program.endswith((".py", ".js")):
        return set(paths[:1] if checking else [])
    executed = "/" in words[0] and _relative(words[0], base, workspace) == paths[0]
    return set(paths[:1] if executed or program in _SHELLS else [])


def _relative(word: str, base: str, workspace: str) -> str:
    word = re.sub(r"^\$(PWD|\{PWD\})(?=/|$)", ".", word)
    if word == workspace or word.startswith(f"{workspace}/"):
        return posixpath.normpath(f".{word[len(workspace) :]}")
    return posixpath.normpath(posixpath.join(base, word))
