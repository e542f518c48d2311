"""Giving a copy of a project its own CMake build folders, configured as the user's are.

A build folder cannot be copied: all through it stand the paths of the files that it was made for.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio.to_thread

from ralph_server.ecosystems.build_copy import Copy
from ralph_server.ecosystems.moves import Moves, decoded
from ralph_server.host.fs.files import remove_folder, write_atomic

_CACHE = "CMakeCache.txt"
_GENERATED = "CMakeFiles/TargetDirectories.txt"
_SEED = "CMakeFiles/ralph-server-settings.txt"
_ENTRY = r'(?m)^(?!//|#)("[^"\n]*"|[^:\n]+):(\w+)=(.*?)\r?$'
_DEPTH = 3
_SECONDS = 3600
_BUILDERS = {"--build", "--build-and-test", "--workflow", "make", "ninja"}
_ADVICE = "Keep the build folder in the project, and have git ignore it."


@dataclass(frozen=True)
class _Build:
    """One of the user's build folders."""

    folder: Path
    """By the name that the project has for it, which may be a link's."""
    entries: dict[str, tuple[str, str]]
    """Its cache: the type and value of each name."""

    def value(self, name: str) -> str:
        return self.entries.get(name, ("", ""))[1]

    @property
    def settings(self) -> dict[str, tuple[str, str]]:
        """The entries but for CMake's own notes."""
        return {
            name: (kind, value)
            for name, (kind, value) in self.entries.items()
            if kind not in ("INTERNAL", "STATIC") or name.startswith("CMAKE_GENERATOR")
        }

    @property
    def source(self) -> Path:
        return Path(self.value("CMAKE_HOME_DIRECTORY")).resolve()


async def set_up(copy: Copy) -> dict[str, str]:
    """Configure each build folder that the checks use, and build it if a check expects that done.

    A failure is left for the check to show, as the copy's files may be to blame.
    """
    if not any(file.name == "CMakeLists.txt" for file in copy.files):
        return {}
    for build in await anyio.to_thread.run_sync(_used, copy):
        folder = _in_copy(copy, build.folder)
        copy.require_own(folder, _ADVICE)
        cmake = build.value("CMAKE_COMMAND")
        source = _in_copy(copy, build.source)
        if await anyio.to_thread.run_sync(_seed, copy, build, folder):
            await _run(copy, cmake, "-S", source, "-B", folder)
        is_left_to_us = any(map(_only_tests, copy.checks.values()))
        if is_left_to_us and not await _run(copy, cmake, "--build", folder):
            # The programs of an earlier tree must not pass for this one's.
            await _run(copy, cmake, "--build", folder, "--target", "clean")
    return {}


async def _run(copy: Copy, *argv: str | Path) -> bool:
    words = list(map(str, argv))
    return await copy.environment.run(words, stdout=lambda _: None, timeout=_SECONDS) == 0


def _only_tests(words: Sequence[str]) -> bool:
    """Whether a check runs tests that it may not have built. CMake's `test` target builds none."""
    return "test" in words if _BUILDERS.intersection(words) else "ctest" in words


def _in_copy(copy: Copy, path: Path) -> Path:
    return Path(os.path.normpath(copy.root / os.path.relpath(path, copy.original)))


def _used(copy: Copy) -> list[_Build]:
    """The build folders that the checks name, or all if they call CMake and name none."""
    workdir = copy.original / copy.environment.workdir.relative_to(copy.root)
    words = {copy.expanded(word) for words in copy.checks.values() for word in words}
    outside = set()
    for word in words:
        path = Path(os.path.normpath(workdir / word))
        above = (up for up in (path, *path.parents) if not up.is_relative_to(copy.original))
        for build in _builds(copy, above):
            if os.path.isabs(word):
                copy.require_own(build.folder, _ADVICE)
            outside.add(build.folder)
    inside = {*_folders(copy.original, _DEPTH), *_folders(workdir, _DEPTH)}
    found = list(_builds(copy, iter(sorted(outside | inside))))
    parts = {part for word in words for part in word.split("/")}
    named = [build for build in found if build.folder.name in parts or build.folder == workdir]
    return named or (found if parts & {"cmake", "ctest"} else [])


def _folders(folder: Path, depth: int) -> Iterator[Path]:
    with contextlib.suppress(OSError):
        entries = {entry.name: entry for entry in os.scandir(folder)}
        if _CACHE in entries:
            yield folder
        if depth and (_CACHE not in entries or "CMakeLists.txt" in entries):
            for name in entries.keys() - {".git", "node_modules"}:
                if entries[name].is_dir():
                    yield from _folders(folder / name, depth - 1)


def _builds(copy: Copy, folders: Iterator[Path]) -> Iterator[_Build]:
    """Those of the folders that were configured from the original."""
    for folder in folders:
        with contextlib.suppress(OSError):
            found = re.findall(_ENTRY, decoded((folder / _CACHE).read_bytes()))
            build = _Build(folder, {name: (kind, value) for name, kind, value in found})
            if build.value("CMAKE_HOME_DIRECTORY") and build.source.is_relative_to(copy.original):
                yield build


def _seed(copy: Copy, build: _Build, folder: Path) -> bool:
    """Write the user's settings as the folder's cache, unless it is configured with them already.

    Returns whether it must now be configured. One that a check has configured is left alone.
    """
    theirs = os.fsencode(repr(build.settings))
    seed = folder / _SEED
    if (folder / _GENERATED).exists() and (not seed.exists() or seed.read_bytes() == theirs):
        return False
    remove_folder(folder / "CMakeFiles")
    write_atomic(folder / _CACHE, os.fsencode("".join(_settings(copy, build, folder))))
    write_atomic(seed, theirs)
    return True


def _settings(copy: Copy, build: _Build, folder: Path) -> Iterator[str]:
    theirs = build.folder.resolve()
    moves = Moves({theirs: folder, copy.original: copy.root})

    def is_moved(new: Path) -> bool:
        """What a package manager wrote into the build folder, such as a toolchain file, stays."""
        is_in_build = new.is_relative_to(folder) and theirs != build.source
        return not (is_in_build and (theirs / new.relative_to(folder)).is_file())

    for name, (kind, value) in build.settings.items():
        yield f"{name}:{kind}={moves.text(value, is_moved)}\n"
