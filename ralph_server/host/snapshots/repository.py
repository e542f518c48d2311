"""What a store borrows from the repository around a workspace: ignore rules, and its index."""

import contextlib
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from ralph_server.host.snapshots import git, gitignore
from ralph_server.host.snapshots.base import SnapshotError

# Below this, hashing every file takes a moment, and the store owes nothing to the repository.
SEED_FROM_INDEX_BYTES = 200_000
_CONVERTS = re.compile(rb"^[^#\n]*\s(text|eol|crlf|filter|ident|working-tree-encoding)\b", re.M)


@dataclass(frozen=True)
class Repository:
    git: git.Git
    top: Path
    index: Path
    objects: Path
    info: Path
    sha1: bool


@dataclass(frozen=True)
class Surroundings:
    workspace: Path
    repository: Repository | None
    config: dict[str, str]

    def ignore_rules(self) -> list[str]:
        """The rules that do not stand in the workspace's own .gitignore files, weakest first."""
        files = [(self._user_file("core.excludesfile", "ignore"), self.workspace)]
        if repository := self.repository:
            above = [p for p in self.workspace.parents if p.is_relative_to(repository.top)]
            files = [(files[0][0], repository.top), (repository.info / "exclude", repository.top)]
            files += [(folder / ".gitignore", folder) for folder in reversed(above)]
        return [
            rule
            for file, base in files
            for rule in gitignore.rebase(
                "\n".join(gitignore.lines(_read(file))), self.workspace.relative_to(base)
            )
        ]

    async def tracked_though_ignored(self) -> list[str]:
        if self.repository is None:
            return []
        with contextlib.suppress(SnapshotError):
            return await self.repository.git.names("ls-files", "-zci", "--exclude-standard")
        return []

    async def seed(self, store: Path) -> bool:
        """Start a store from a large repository's index, where its blobs are the bytes on disk."""
        repository = self.repository
        if not (repository and repository.sha1 and repository.top == self.workspace):
            return False
        if self.config.get("core.autocrlf", "false").lower() not in ("false", "no", "off", "0"):
            return False
        try:
            if repository.index.stat().st_size < SEED_FROM_INDEX_BYTES:
                return False
            (store / "objects/info/alternates").write_bytes(os.fsencode(repository.objects) + b"\n")
            # The copy keeps its time, by which git knows which entries it may not trust.
            shutil.copy2(repository.index, store / "seed")
            ours = git.for_store(store, self.workspace)
            seeded = git.Git(ours.cwd, {**ours.env, "GIT_INDEX_FILE": str(store / "seed")})
            listed = b"\0" + await seeded("ls-files", "-z", "-v", "--stage")
            if self._is_faithful(repository, listed):
                (store / "seed").replace(store / "index")
                return True
        except (OSError, SnapshotError):
            pass  # A split or unreadable index: hashing the files gives the same snapshot.
        (store / "seed").unlink(missing_ok=True)
        (store / "objects/info/alternates").unlink(missing_ok=True)
        return False

    def _is_faithful(self, repository: Repository, listed: bytes) -> bool:
        # Any tag but H is a conflict or a file that git was told not to look at; 160000 is a
        # submodule.
        if listed.count(b"\0H 1") != listed.count(b"\0") - 1 or b"\0H 160000" in listed:
            return False
        files = [
            self.workspace / ".gitattributes",
            repository.info / "attributes",
            self._user_file("core.attributesfile", "attributes"),
        ]
        for found in re.finditer(rb"/\.gitattributes\0", listed):
            name = listed[listed.rindex(b"\t", 0, found.start()) + 1 : found.end() - 1]
            files.append(self.workspace / os.fsdecode(name))
        return not any(_CONVERTS.search(_read(file)) for file in files)

    def _user_file(self, key: str, name: str) -> Path:
        default = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", name)
        return self.workspace / os.path.expanduser(self.config.get(key, default))


async def survey(workspace: Path) -> Surroundings:
    user = git.for_user(workspace)
    config: dict[str, str] = {}
    with contextlib.suppress(SnapshotError):
        pairs = (line.partition("\n") for line in await user.names("config", "-z", "--list"))
        config = {key: value if found else "true" for key, found, value in pairs}
    return Surroundings(workspace, await _repository(user), config)


async def head(workspace: Path) -> str | None:
    """The commit and the branch that are checked out. None outside a repository."""
    with contextlib.suppress(SnapshotError):
        asked = ("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        return " ".join(os.fsdecode(await git.for_user(workspace)(*asked)).split())
    return None


async def _repository(user: git.Git) -> Repository | None:
    wanted = ("--git-path", "index", "--git-path", "objects", "--git-path", "info/exclude")
    try:
        answer = await user("rev-parse", "--show-object-format", "--show-toplevel", *wanted)
        hashing, *places = os.fsdecode(answer).splitlines()
        top, index, objects, exclude = ((user.cwd / place).resolve() for place in places)
    except (SnapshotError, ValueError):
        return None
    if top != user.cwd:
        with contextlib.suppress(SnapshotError):
            # A project in an ignored folder, as under a home that is a repository, stands alone.
            await user("check-ignore", "-q", "--no-index", str(user.cwd))
            return None
    inside = user.cwd.is_relative_to(top)
    return (
        Repository(user, top, index, objects, exclude.parent, hashing == "sha1") if inside else None
    )


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
