"""The user's folder of hidden tests: where it may be, and what it holds."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from ralph_server.core.base.errors import Mend, Refusal
from ralph_server.core.base.text import plural
from ralph_server.core.settings.spec import RunSpec

_LITTER = (".git", "__pycache__", ".pytest_cache", ".DS_Store")


def of(spec: RunSpec) -> Path | None:
    """Return the real path of a run's folder of hidden tests, if it has one."""
    name = spec.hidden_tests
    return Path(os.path.realpath(spec.project / os.path.expanduser(name))) if name else None


def announce(spec: RunSpec, *, has_sandbox: bool) -> str:
    """Return a line about the hidden tests of a run that is to begin, or refuse to begin it."""
    if not (folder := of(spec)):
        return ""
    count = plural(len(require(folder, spec.project)), "file")
    if not spec.verify.commands:
        _refuse("there is no check to run them. Give the command that runs the project's tests.")
    warning = "" if has_sandbox else " Without a sandbox, nothing keeps an agent from reading them."
    return f"Hidden tests: {count}.{warning}"


def require(folder: Path, *projects: Path) -> list[str]:
    """Return the paths of the folder's files, or refuse a folder that cannot serve."""
    for project in (Path(os.path.realpath(project)) for project in projects):
        if folder.is_relative_to(top := _repository_of(project)):
            _refuse(f"{folder} is inside {top}, where the agent can read it. Move it out.")
        if project.is_relative_to(folder):
            _refuse(f"{folder} holds the project. Name a folder that has only the hidden tests.")
    if not os.path.isdir(folder):
        _refuse(f"there is no folder {folder}. Put the hidden tests there.")
    try:
        paths = sorted(_files(folder))
    except OSError as error:
        _refuse(f"{error.filename} cannot be read ({error.strerror}).")
    if not paths:
        _refuse(f"{folder} has no files. Put the hidden tests there, laid out as in the project.")
    return [path.relative_to(folder).as_posix() for path in paths]


def _files(folder: Path, top: Path | None = None) -> Iterator[Path]:
    top = top or folder
    for path in (path for path in folder.iterdir() if path.name not in _LITTER):
        if path.is_dir() and not path.is_symlink():
            yield from _files(path, top)
        elif path.is_file() and path.resolve().is_relative_to(top):
            path.open("rb").close()
            yield path
        else:
            _refuse(f"{path} is neither a file nor a link to one in {top}. Replace it with a copy.")


def _repository_of(project: Path) -> Path:
    """Return the top of the project's repository. One that keeps a home's dotfiles is not that."""
    home = Path(os.path.realpath(Path.home()))
    above = (path for path in (project, *project.parents) if not home.is_relative_to(path))
    return next((path for path in above if (path / ".git").exists()), project)


def _refuse(why: str) -> NoReturn:
    raise Refusal(f"hiddenTests: {why}", mend=Mend("hiddenTests"))
