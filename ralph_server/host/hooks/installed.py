"""The hooks that a commit of the user's would run, and installing them in a private copy.

They are read once, before the agent works. So an agent cannot take away a hook that git does not
track, even without a sandbox.
"""

import contextlib
import itertools
import os
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import anyio.to_thread

from ralph_server.host.fs.files import is_real, remove
from ralph_server.host.snapshots.git import Git
from ralph_server.host.worktrees import repository
from ralph_server.host.worktrees.repository import Repository

PRE_COMMIT, PREPARE_MESSAGE, CHECK_MESSAGE = "pre-commit", "prepare-commit-msg", "commit-msg"
_EVENTS = (PRE_COMMIT, PREPARE_MESSAGE, CHECK_MESSAGE)
_IN_GIT_FOLDER = ".git/hooks"
_MOST_FILES = 500
_NOT_COPIED = tuple(
    """
    core.bare core.worktree core.repositoryformatversion core.sparse core.splitindex core.fsmonitor
    core.hookspath extensions. include. includeif. index. remote. url. http. credential. safe.
    gc. maintenance.
    """.split()  # noqa: SIM905
)
"""Settings that describe the user's own git folder, or lead to other machines."""


@dataclass(frozen=True)
class _File:
    content: bytes
    mode: int | None
    """None for a link, whose content is its target."""


@dataclass(frozen=True)
class Hooks:
    """A checkout's hooks for commits. It is false if there are none."""

    events: Collection[str]
    configured: Collection[str]
    """The events with a hook in git's settings, which git runs from version 2.54."""
    folder: str
    """From the top of a copy, or absolute if it lies outside the checkout."""
    files: Mapping[str, _File]
    """What that folder holds."""
    config: Sequence[tuple[str, str]]
    top: Path
    untracked: Mapping[str, _File] = field(default_factory=dict)
    """The scripts and settings outside that folder which git does not track, from the top."""

    def __bool__(self) -> bool:
        return bool(self.events)

    @property
    def scripts(self) -> list[str]:
        """The text of every hook, and the targets of those that are links."""
        commands = [value for key, value in self.config if key.startswith("hook.")]
        texts = (
            file.content.decode(errors="replace") if file.mode else f"exec {self._linked(file)}"
            for file in self.files.values()
        )
        others = (file.content.decode(errors="replace") for file in self.untracked.values())
        return [*commands, *texts, *others]

    def with_untracked(self, names: Collection[str]) -> Self:
        """Return the hooks with these files, as the user's folder has them now."""
        return replace(self, untracked={name: _read(self.top / name) for name in names})

    def command(self, event: str, root: Path, *arguments: str) -> list[str]:
        """Return the command that runs an event's hooks in the copy at `root`."""
        if event in self.configured:
            return ["git", "hook", "run", "--ignore-missing", event, "--", *arguments]
        # Through an alias, git sets the hook's variables and finds it a shell, in any version.
        script = (root / self.folder / event).as_posix()
        return ["git", "-c", 'alias.run-hook=!f() { "$@"; }; f', "run-hook", script, *arguments]

    def install(self, root: Path, common: Path, tracked: Collection[str]) -> None:
        """Give a copy with a new git folder these hooks and git's settings. The files that are
        `tracked` stay as the copy has them."""
        settings = [pair for pair in self.config if not pair[0].startswith(_NOT_COPIED)]
        settings += [("gc.auto", "0"), ("maintenance.auto", "false")]
        settings.append(("core.hookspath", (root / self.folder).as_posix()))
        with (root / ".git/config").open("ab") as file:
            file.write(os.fsencode("".join(itertools.starmap(_as_config, settings))))
        with contextlib.suppress(FileNotFoundError):
            shutil.copytree(common / "git-crypt", root / ".git/git-crypt")
        own = {} if os.path.isabs(self.folder) else self.files
        files = {f"{self.folder}/{name}": held for name, held in own.items()}
        for name, held in {**self.untracked, **files}.items():
            path = root / name
            if name in tracked or not is_real(path.parent):
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            remove(path)
            if held.mode is None:
                path.symlink_to(root / self._linked(held))
            else:
                path.write_bytes(held.content)
                path.chmod(held.mode)

    def _linked(self, link: _File) -> str:
        """Return a link's target, from the top if it lies in the checkout."""
        target = Path(os.fsdecode(link.content))
        is_inside = target.is_relative_to(self.top)
        return (target.relative_to(self.top) if is_inside else target).as_posix()


async def read(project: Path) -> Hooks:
    """Return the hooks that a commit in the user's own folder would run."""
    async with repository.opened(project, "read the git hooks") as repo:
        plain = Git(repo.top, repo.git.env)
        lines = (line.partition("\n") for line in await plain.names("config", "-z", "--list"))
        config = [(key, value if has_value else "true") for key, has_value, value in lines]
        named = {v for key, v in config if key.startswith("hook.") and key.endswith(".event")}
        configured = [e for e in _EVENTS if e in named and await _is_known_to_git(plain, e)]
        source, folder = _folder(repo, dict(config).get("core.hookspath"))
        events = [e for e in _EVENTS if e in configured or _is_program(source / e)]
        files = await anyio.to_thread.run_sync(dict, _files(source)) if events else {}
        return Hooks(events, configured, folder, files, config, repo.top)


async def _is_known_to_git(git: Git, event: str) -> bool:
    """An older git has no such command, and runs no hook from its settings."""
    listed = await git("hook", "list", event, fine=(0, 1, 128, 129))
    return bool(listed) and not listed.startswith(b"usage:")


def _folder(repo: Repository, chosen: str | None) -> tuple[Path, str]:
    """Return where the hooks are, and where a copy has them."""
    source = repo.top / os.path.expanduser(chosen) if chosen else repo.common / "hooks"
    source = source.resolve()
    if source.is_relative_to(repo.common):
        return source, _IN_GIT_FOLDER
    is_inside = source.is_relative_to(repo.top)
    return source, (source.relative_to(repo.top) if is_inside else source).as_posix()


def _is_program(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def _files(folder: Path) -> Iterator[tuple[str, _File]]:
    paths = itertools.chain(folder.glob("*"), folder.glob("[!.]*/*"))
    for path in itertools.islice(paths, _MOST_FILES):
        name = path.relative_to(folder).as_posix()
        if path.is_symlink():
            yield name, _File(os.fsencode(path.resolve()), None)
        elif path.is_file() and path.suffix != ".sample":
            yield name, _read(path)


def _read(path: Path) -> _File:
    return _File(path.read_bytes(), path.stat().st_mode & 0o777)


def _as_config(key: str, value: str) -> str:
    def quote(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    head, _, name = key.rpartition(".")
    section, has_more, subsection = head.partition(".")
    return f"[{section}{f' {quote(subsection)}' if has_more else ''}]\n{name} = {quote(value)}\n"
