"""A repository's own settings for an agent program, and which of them the user has confirmed."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ralph_server.core.base.text import listing, spelled_out
from ralph_server.host.settings import trust

_GENERATED = {".git", "__pycache__", "node_modules"}
_NAMED = 20


@dataclass(frozen=True, order=True)
class Entry:
    """One file or folder of settings, as it is now."""

    name: str
    """Its path from the workdir, which is the same in the workspace and in a worktree."""
    digest: str

    @property
    def token(self) -> str:
        """The text by which its confirmation is remembered."""
        return f"agent settings {self.name} {self.digest}"


def repository_folders(workdir: Path) -> list[Path] | None:
    """Return the workdir and its parents up to git's root, nearest first. None outside git."""
    chain = [workdir, *workdir.parents]
    root = next((folder for folder in chain if (folder / ".git").exists()), None)
    return chain[: chain.index(root) + 1] if root else None


def project_folders(workdir: Path) -> list[Path]:
    """Return the folders in which a program looks for a project's settings. Those in HOME itself
    are the user's own."""
    folders = repository_folders(workdir) or [workdir, *workdir.parents]
    return [folder for folder in folders if folder != Path.home().resolve()]


def find(names: Sequence[str], project: Path, workdir: Path) -> set[Entry]:
    """Return the settings of these names. The workspace's count in a worktree too, since some
    programs read them from there."""
    return {
        Entry(Path(os.path.relpath(path, start)).as_posix(), _digest(path))
        for start in {project, workdir}
        for folder in project_folders(start)
        for name in names
        if os.path.lexists(path := folder / name)
    }


def unconfirmed(project: Path, entries: Iterable[Entry]) -> set[Entry]:
    """Return those that the user has not confirmed as they are now."""
    return {entry for entry in entries if not trust.is_confirmed(project, entry.token)}


def remember(project: Path, entries: Iterable[Entry]) -> None:
    """Record that the user has confirmed these."""
    for entry in entries:
        trust.remember(project, entry.token)


def describe(entries: Iterable[Entry]) -> str:
    """Return their names, for the user to read."""
    return spelled_out(listing(sorted({entry.name for entry in entries}), _NAMED))


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    for file in _files(path, set()):
        content = "unreadable"
        with contextlib.suppress(OSError), file.open("rb") as opened:
            content = hashlib.file_digest(opened, "sha256").hexdigest()
        digest.update(ascii((file.relative_to(path).as_posix(), content)).encode())
    return digest.hexdigest()


def _files(path: Path, visited: set[str]) -> Iterator[Path]:
    """Yield the regular files at or below a path. Links are followed, as programs follow them, but
    not to a folder above, which could be the whole disk."""
    real = os.path.realpath(path)
    if os.path.isfile(path):
        yield path
    elif real not in visited and not Path(os.path.realpath(path.parent)).is_relative_to(real):
        visited.add(real)
        with contextlib.suppress(OSError):
            for name in sorted(set(os.listdir(path)) - _GENERATED):
                yield from _files(path / name, visited)
