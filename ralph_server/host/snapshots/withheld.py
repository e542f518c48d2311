"""Keeping what was ignored at a run's start out of its snapshots, whatever the rounds do.

A round may drop an ignore rule, or copy `.env` to `.env.bak`. What no snapshot holds can reach no
diff, prompt or report.
"""

import contextlib
import functools
import os
from collections.abc import Sequence

from ralph_server.host.snapshots.contents import entry_at
from ralph_server.host.snapshots.git import Git
from ralph_server.host.snapshots.ignored_copies import IgnoredCopies, Versions


class Withheld:
    """The ignored files that a run started with, and the paths that would now give them away."""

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

    async def sift(self, git: Git, names: Sequence[str]) -> list[str]:
        """Return those of the new and changed files that a snapshot may hold."""
        self.paths = await self.among(git, names)
        return [name for name in names if name not in self.paths]

    async def among(self, git: Git, names: Sequence[str]) -> set[str]:
        """Return the names that were ignored at the start, or are new copies of such a file."""
        if not self.at_start:
            return set()
        folders = tuple(name for name in self.at_start if name.endswith("/"))
        found = {name for name in names if name in self.at_start or name.startswith(folders)}
        if copied := self._copied(git, [name for name in names if name not in found]):
            # Content that a snapshot has anyway, as that of `.env.example`, is no secret.
            secret = await git.missing(copied.values())
            found |= {name for name, blob in copied.items() if blob in secret}
        if found:  # The guard must see every change to a file that snapshots hold.
            found -= set(await git.names("ls-files", "-z"))
        return found

    def _copied(self, git: Git, names: Sequence[str]) -> dict[str, str]:
        blobs = {version.blob for version in self.at_start.values()}
        sizes = {version.size for version in self.at_start.values() if version.mode} - {0}
        copied = {}
        for name in names:
            with contextlib.suppress(OSError):
                if os.lstat(f"{git.cwd}/{name}").st_size in sizes:
                    entry = entry_at(git.cwd / name)
                    if entry and entry.blob in blobs:
                        copied[name] = entry.blob
        return copied

    @functools.cached_property
    def _record(self) -> Versions | None:
        return self._copies.load(self._run_id) if self._run_id else None
