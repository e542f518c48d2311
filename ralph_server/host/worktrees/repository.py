"""The user's repository, and git run in it so that no hook, prompt or download can start."""

import contextlib
import os
import posixpath
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ralph_server.core.base.errors import IN_PLACE, Code, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.host.snapshots.base import SnapshotError
from ralph_server.host.snapshots.git import Git
from ralph_server.host.storage import places

# A server that was started from a hook inherits these, and they would lead git elsewhere.
_UNSET = """
    GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_PREFIX GIT_OBJECT_DIRECTORY
    GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_ICASE_PATHSPECS GIT_AUTHOR_DATE GIT_COMMITTER_DATE
"""
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.longpaths=true",
    "core.filesRefLockTimeout=5000",
    "protocol.allow=never",
    "protocol.file.allow=always",
    "submodule.recurse=false",
    "user.useConfigOnly=true",
)


@dataclass(frozen=True)
class Repository:
    top: Path
    own: Path
    """Where git keeps this checkout's HEAD and index."""
    common: Path
    """Where git keeps what all checkouts share."""
    prefix: str
    """From the top to the folder that was asked about; `.` if that is the top."""

    @property
    def git(self) -> Git:
        return git_in(self.top)

    def from_top(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.prefix, name))

    def from_folder(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(posixpath.relpath(f"/{name}", f"/{self.prefix}") for name in names))


def git_in(folder: Path) -> Git:
    env: dict[str, str | None] = dict.fromkeys(_UNSET.split())
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
    return configured(Git(folder, env), *_SETTINGS)


def configured(git: Git, *settings: str) -> Git:
    return replace(git, options=(*git.options, *(w for s in settings for w in ("-c", s))))


async def line(git: Git, *args: str) -> str:
    """Empty where git answers no."""
    return os.fsdecode(await git(*args, fine=(0, 1))).removesuffix("\n")


async def commit_of(git: Git, name: str) -> str | None:
    return await line(git, "rev-parse", "-q", "--verify", f"{name}^{{commit}}") or None


async def find(folder: Path) -> Repository:
    places.require_folder(folder)
    folder = folder.resolve()
    way = "Use a git repository with at least one commit, or"
    try:
        asked = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir")
        answer = await line(git_in(folder), "rev-parse", *asked)
        top, own, common = ((folder / place).resolve() for place in answer.split("\n"))
        prefix = folder.relative_to(top).as_posix()
    except (SnapshotError, ValueError) as error:
        raise Refusal(
            f"{folder} is not in a usable git repository ({error}). {way}",
            mend=IN_PLACE,
            hint=Advice.IN_PLACE(),
        ) from error
    if folder != top and await line(git_in(top), "check-ignore", f"./{prefix}"):
        raise Refusal(
            f"The git repository at {top} ignores {folder}. {way}",
            mend=IN_PLACE,
            hint=Advice.IN_PLACE(),
        )
    return Repository(top, own, common, prefix)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    folder = tempfile.mkdtemp(dir=places.make_private(places.state_dir() / "scratch"))
    try:
        yield Path(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def with_index(git: Git, index: Path) -> Git:
    """A whole index in one file, whatever form the user's has."""
    plain = configured(
        git, "core.splitIndex=false", "core.sparseCheckout=false", "index.sparse=false"
    )
    return replace(plain, env={**git.env, "GIT_INDEX_FILE": str(index)})


@contextlib.contextmanager
def refusing(doing: str) -> Iterator[None]:
    try:
        yield
    except SnapshotError as error:
        cause = str(error).rstrip(".")
        raise Refusal(f"Cannot {doing}: {cause}. Fix that and try again.", Code.STORAGE) from error
    except OSError as error:
        raise Refusal(f"Cannot {doing}. {places.storage_refusal(error)}", Code.STORAGE) from error
