"""What a store borrows from the repository around a workspace: ignore rules, and its index."""

import contextlib
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from ralph_server.host.snapshots import alternates, git, gitignore
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.worktrees.repository import Repository, git_in, locate

# Below this, hashing every file takes a moment, and the store owes nothing to the repository.
SEED_FROM_INDEX_BYTES = 200_000
_CONVERTS = re.compile(rb"^[^#\n]*\s(text|eol|crlf|filter|ident|working-tree-encoding)\b", re.M)


@dataclass(frozen=True)
class Surroundings:
    """The repository around a workspace, if there is one, and the user's git settings."""

    workspace: Path
    repo: Repository | None
    config: dict[str, str]

    def ignore_rules(self) -> list[str]:
        """Return the rules from outside the workspace's own .gitignore files, weakest first."""
        top = self.repo.top if self.repo else self.workspace
        files = [(self._user_file("core.excludesfile", "ignore"), top)]
        if self.repo:
            above = [p for p in reversed(self.workspace.parents) if p.is_relative_to(top)]
            files.append((self.repo.common / "info/exclude", top))
            files += [(folder / ".gitignore", folder) for folder in above]
        return [
            rule
            for file, base in files
            for rule in gitignore.rebase(_read(file), self.workspace.relative_to(base))
        ]

    async def tracked_though_ignored(self) -> list[str]:
        """Return the files that the repository tracks in spite of its ignore rules."""
        if self.repo:
            with contextlib.suppress(SnapshotError):
                return await git_in(self.workspace).names("ls-files", "-zci", "--exclude-standard")
        return []

    async def seed(self, store: Path) -> bool:
        """Start a store from a large repository's index, if its blobs are the bytes on disk."""
        repo, seed = self.repo, store / "seed"
        if not (repo and repo.is_sha1 and repo.top == self.workspace):
            return False
        if self.config.get("core.autocrlf", "false").lower() not in ("false", "no", "off", "0"):
            return False
        # With a split or unreadable index, hashing the files gives the same snapshot.
        with contextlib.suppress(OSError, SnapshotError):
            if (repo.own / "index").stat().st_size < SEED_FROM_INDEX_BYTES:
                return False
            alternates.use(store, (repo.common / "objects").resolve())
            # The copy keeps its time, by which git knows which entries it may not trust.
            shutil.copy2(repo.own / "index", seed)
            seeded = git.for_store(store, self.workspace).with_index(seed)
            if self._is_faithful(repo, b"\0" + await seeded("ls-files", "-z", "-v", "--stage")):
                seed.replace(store / "index")
                return True
        seed.unlink(missing_ok=True)
        alternates.use(store, None)
        return False

    def _is_faithful(self, repo: Repository, listed: bytes) -> bool:
        # Any tag but H is a conflict or a file that git was told not to look at; 160000 is a
        # submodule.
        if listed.count(b"\0H 1") != listed.count(b"\0") - 1 or b"\0H 160000" in listed:
            return False
        files = [
            self.workspace / ".gitattributes",
            repo.common / "info/attributes",
            self._user_file("core.attributesfile", "attributes"),
        ]
        for match in re.finditer(rb"/\.gitattributes\0", listed):
            name = listed[listed.rindex(b"\t", 0, match.start()) + 1 : match.end() - 1]
            files.append(self.workspace / os.fsdecode(name))
        return not any(_CONVERTS.search(_read(file)) for file in files)

    def _user_file(self, key: str, name: str) -> Path:
        default = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", name)
        return self.workspace / os.path.expanduser(self.config.get(key, default))


async def survey(workspace: Path) -> Surroundings:
    """Return a workspace's surroundings. What git cannot tell counts as absent."""
    config = {}
    with contextlib.suppress(SnapshotError):
        lines = await git.for_user(workspace).names("config", "-z", "--list")
        pairs = (line.partition("\n") for line in lines)
        config = {key: value if has_value else "true" for key, has_value, value in pairs}
    return Surroundings(workspace, await repository_of(workspace), config)


async def repository_of(workspace: Path) -> Repository | None:
    """Return the repository that a workspace belongs to, if any.

    A project in an ignored folder, as under a home that is a repository, stands alone.
    """
    if any(os.path.lexists(folder / ".git") for folder in (workspace, *workspace.parents)):
        with contextlib.suppress(SnapshotError, ValueError):
            repo = await locate(workspace)
            ignored = ("check-ignore", "--no-index", f"./{repo.prefix}")
            if repo.top == workspace or not await repo.git.query(*ignored):
                return repo
    return None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
