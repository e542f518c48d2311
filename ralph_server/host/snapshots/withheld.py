"""Keeping the user's ignored files out of a run's snapshots, whatever the rounds do.

A round may drop an ignore rule, or copy `.env` to `.env.bak`. What no snapshot holds can reach no
diff, prompt or report.
"""

import contextlib
import functools
import os
from collections.abc import Sequence

from ralph_server.host.snapshots.contents import entry_at
from ralph_server.host.snapshots.git import Git
from ralph_server.host.snapshots.ignored_copies import IgnoredCopies, Version, Versions


class Withheld:
    """The user's ignored files, and the paths that would now give them away."""

    def __init__(self, copies: IgnoredCopies, run_id: str | None = None) -> None:
        self._copies = copies
        self._run_id = run_id
        self.paths: set[str] = set()
        """What the latest snapshot left out though no rule ignores it."""

    @property
    def is_recorded(self) -> bool:
        """Whether the run has taken stock of its ignored files, as it does at its first call."""
        return self._record is not None

    @property
    def at_start(self) -> Versions:
        """The ignored files before the run's first call."""
        return self._record or {}

    def users_versions(self) -> list[tuple[str, Version]]:
        """Return the user's ignored files, as they were at the start and as the user left them."""
        return [*self.at_start.items(), *self._added.items()]

    def add(self, versions: Versions) -> None:
        """Withhold ignored files that the user has made or changed since the start."""
        if self._run_id and (new := dict(versions.items() - self._users.items())):
            self._added.update(new)
            self._copies.save(f"{self._run_id}-added", self._added)

    async def sift(self, git: Git, names: Sequence[str]) -> list[str]:
        """Return those of the new and changed files that a snapshot may hold."""
        self.paths = await self.among(git, names)
        return [name for name in names if name not in self.paths]

    async def among(self, git: Git, names: Sequence[str]) -> set[str]:
        """Return the names that are the user's ignored files, or new copies of such a file."""
        if not (users := self._users):
            return set()
        folders = tuple(name for name in users if name.endswith("/"))
        found = {name for name in names if name in users or name.startswith(folders)}
        if copied := self._copied(git, [name for name in names if name not in found]):
            # Content that a snapshot has anyway, as that of `.env.example`, is no secret.
            secret = await git.missing(copied.values())
            found |= {name for name, blob in copied.items() if blob in secret}
        if found:  # The guard must see every change to a file that snapshots hold.
            found -= set(await git.names("ls-files", "-z"))
        return found

    def _copied(self, git: Git, names: Sequence[str]) -> dict[str, str]:
        versions = [*self.at_start.values(), *self._added.values()]
        blobs = {version.blob for version in versions}
        sizes = {version.size for version in versions if version.mode} - {0}
        copied = {}
        for name in names:
            with contextlib.suppress(OSError):
                if os.lstat(f"{git.cwd}/{name}").st_size in sizes:
                    entry = entry_at(git.cwd / name)
                    if entry and entry.blob in blobs:
                        copied[name] = entry.blob
        return copied

    @property
    def _users(self) -> Versions:
        return self.at_start | self._added

    @functools.cached_property
    def _added(self) -> Versions:
        return (self._copies.load(f"{self._run_id}-added") if self._run_id else None) or {}

    @functools.cached_property
    def _record(self) -> Versions | None:
        return self._copies.load(self._run_id) if self._run_id else None
