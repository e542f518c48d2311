"""Giving a copy of a project builds of its own, which read none of the user's files and write none.

What each build tool needs for that is in `Builds`, in its language's row.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import anyio.to_thread

from ralph_server.core.agent.ports import Environment
from ralph_server.core.base.errors import Refusal
from ralph_server.ecosystems import table
from ralph_server.ecosystems.build_copy import Copy, Words
from ralph_server.ecosystems.moves import Moves, decoded, rewrite

OBJECTS = table.every(lambda row: row.builds.objects)
"""The rules for what a checkout compiles for itself."""
_FILES = table.every(lambda row: row.builds.files)
_NOT_SEARCHED = (".git", "node_modules")
_COMMENT = r"(?m)(?:^|\s)(?:#|//).*"
# It has other uses too. One that `configure` wrote has a config.status beside it.
_RECIPES = "Makefile"


def variables(inherited: Mapping[str, str], root: Path) -> dict[str, str]:
    """Return the variables that keep the copy's builds apart from the user's."""
    found = _files(root)
    readers = (row.builds.variables for row in table.ECOSYSTEMS if row.builds.variables)
    return {n: value for read in readers for n, value in read(inherited, root, found).items()}


async def set_up_checkout(
    environment: Environment, original: Path, root: Path, checks: Words
) -> dict[str, str]:
    """Make a checkout ready to build the tree that it holds, and return variables for that."""
    found = await anyio.to_thread.run_sync(_files, root)
    await anyio.to_thread.run_sync(_repoint, found, original, root)
    return await _set_up(Copy(original, root, root.parent, environment, found, checks))


async def set_up_worktree(
    environment: Environment, original: Path, root: Path, checks: Words
) -> dict[str, str]:
    """As `set_up_checkout`, but a worktree's files go into commits, so none is rewritten."""
    found = await anyio.to_thread.run_sync(_files, root)
    await anyio.to_thread.run_sync(_require_own_files, found, original, root)
    return await _set_up(Copy(original, root, root, environment, found, checks))


def _repoint(found: Sequence[Path], original: Path, root: Path) -> None:
    """Make build files name the copy. They keep their dates, or make would write them anew."""
    moves = Moves({original: root})
    for file in found:
        with contextlib.suppress(FileNotFoundError):
            info = file.stat()
            if rewrite(file, lambda text: moves.text(text) if original.name in text else text):
                os.utime(file, ns=(info.st_atime_ns, info.st_mtime_ns))


def _require_own_files(found: Sequence[Path], original: Path, root: Path) -> None:
    """Refuse a build file that names something of the user's which the copy has too."""
    moves = Moves({original: root})
    for file in (file for file in found if file.name != _RECIPES and file.is_file()):
        text = re.sub(_COMMENT, "", decoded(file.read_bytes()))
        if original.name in text and moves.text(text, os.path.lexists) != text:
            raise Refusal(
                f"{file.relative_to(root)} names {original}, so the checks would build your files "
                "and not a copy's. Make its paths relative. If the file is generated, have git "
                "ignore it, and make it in the worktree's set-up."
            )


async def _set_up(copy: Copy) -> dict[str, str]:
    needed: dict[str, str] = {}
    for row in table.ECOSYSTEMS:
        own = any(table.is_named(file.name, row.builds.files) for file in copy.files)
        if own and row.builds.set_up:
            needed |= await row.builds.set_up(copy)
    return needed


def _files(root: Path) -> list[Path]:
    """Return the build files in a folder, but none in a cache or among dependencies."""
    return [
        Path(folder, name)
        for folder, names in _searched(root)
        for name in names
        if table.is_named(name, _FILES)
    ]


def _searched(root: Path) -> Iterator[tuple[str, list[str]]]:
    for folder, folders, names in os.walk(root):
        if folder != str(root) and any(mark in names for mark in table.CACHE_MARKS):
            folders.clear()
        else:
            folders[:] = [name for name in folders if name not in _NOT_SEARCHED]
            yield folder, names
