"""Ignore rules outside git: moving them to a subfolder, and applying them to paths."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import PurePath, PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def literal(path: str) -> str:
    """Return a rule that matches just this path."""
    return "/" + re.sub(r"([*?\[\\ ])", r"\\\1", path).replace("\n", "?").replace("\r", "?")


def rebase(data: bytes, subfolder: PurePath) -> list[str]:
    """Return the rules of an ignore file, as they apply inside one of its subfolders."""
    rules = []
    for line in _lines(data):
        sign, pattern = ("!", line[1:]) if line.startswith("!") else ("", line)
        if line.startswith("#") or not pattern.strip():
            continue
        if "/" not in pattern.rstrip("/"):
            rules.append(line)
            continue
        parts = pattern.removeprefix("/").split("/")
        rules += [f"{sign}/{rest}" for rest in _below(parts, subfolder.parts) if rest]
    return rules


def _lines(data: bytes) -> list[str]:
    # The file may be in any encoding, and on Windows `os.fsdecode` takes only UTF-8.
    return data.decode("utf-8-sig", "surrogateescape").splitlines()


def _below(parts: list[str], folders: tuple[str, ...]) -> list[str]:
    if not folders or not parts:
        return ["/".join(parts)]
    if parts[0] == "**":
        return _below(parts, folders[1:]) + _below(parts[1:], folders)
    return _below(parts[1:], folders[1:]) if fnmatchcase(folders[0], parts[0]) else []


def compile_rules(data: bytes) -> "GitIgnoreSpec":
    """Compile an ignore file. As git does, pass over a rule that makes no sense."""
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines([])
    for line in _lines(data):
        with contextlib.suppress(ValueError, re.error):
            spec += GitIgnoreSpec.from_lines([line])
    return spec


def is_ignored(path: str, rules: Mapping[str, "GitIgnoreSpec"]) -> bool:
    """Return the nearest .gitignore's verdict. `rules` has them by folder, "." for the top."""
    for folder in map(str, PurePosixPath(path).parents):
        if folder in rules:
            relative = path if folder == "." else path[len(folder) + 1 :]
            verdict = rules[folder].check_file(relative).include
            if verdict is not None:
                return verdict
    return False


def with_parents(globs: Iterable[str]) -> Iterator[str]:
    """Yield rules for globs and their folders, as git never looks into an ignored one."""
    for glob in globs:
        if not glob.startswith("!"):
            rule = glob.removeprefix("./")
            folders = PurePosixPath(rule.lstrip("/")).parents[:-1]
            yield from (f"/{folder}/" for folder in folders if "*" not in str(folder))
            yield rule
