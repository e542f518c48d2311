"""The user's repository, and git run in it so that no hook, prompt or download can start."""

import contextlib
import os
import posixpath
import tempfile
from collections.abc import AsyncIterator, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ralph_server.core.base.errors import IN_PLACE, Code, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.git import Git, nul_joined
from ralph_server.host.storage import places

INHERITED = """
    GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_PREFIX GIT_OBJECT_DIRECTORY
    GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_ICASE_PATHSPECS GIT_AUTHOR_DATE GIT_COMMITTER_DATE
""".split()  # noqa: SIM905
"""A server that was started from a hook has these variables, and they would lead git elsewhere."""
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    # For the hooks in git's settings, which have no folder.
    "hook.reference-transaction.enabled=false",
    "hook.post-index-change.enabled=false",
    "hook.post-checkout.enabled=false",
    "core.fsmonitor=false",
    "core.longpaths=true",
    "core.safecrlf=false",
    "core.filesRefLockTimeout=5000",
    "protocol.allow=never",
    "protocol.file.allow=always",
    "submodule.recurse=false",
    "user.useConfigOnly=true",
)


@dataclass(frozen=True)
class Repository:
    """A checkout of the user's repository, seen from a folder in it."""

    top: Path
    own: Path
    """Where git keeps this checkout's HEAD and index."""
    common: Path
    """Where git keeps what all checkouts share."""
    prefix: str
    """From the top to the folder that was asked about; `.` if that is the top."""
    is_sha1: bool

    @property
    def git(self) -> Git:
        """Git, run at the top."""
        return git_in(self.top)

    def has_in_folder(self, name: str) -> bool:
        """Return whether a path from the top lies in the folder."""
        return PurePosixPath(name).is_relative_to(self.prefix)

    def from_top(self, name: str) -> str:
        """Return a path from the folder as a path from the top."""
        return posixpath.normpath(posixpath.join(self.prefix, name))

    def from_folder(self, names: Iterable[str]) -> tuple[str, ...]:
        """Return paths from the top as sorted paths from the folder."""
        return tuple(sorted(posixpath.relpath(f"/{name}", f"/{self.prefix}") for name in names))


_linked: dict[tuple[Path, bytes], Repository] = {}
"""Worktrees, by their tops and their links. Each commit asks for its own a dozen times."""


def git_in(folder: Path) -> Git:
    """Return git for a folder of the user's repository."""
    env: dict[str, str | None] = dict.fromkeys(INHERITED)
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
    return Git(folder, env).configured(*_SETTINGS)


async def locate(folder: Path) -> Repository:
    """Return the repository around a resolved folder. Raises SnapshotError or ValueError."""
    link = _link_in(folder)
    if link and (known := _linked.get((folder, link))) and (known.own / "HEAD").exists():
        return known
    asked = ("--show-object-format", "--show-toplevel", "--absolute-git-dir", "--git-common-dir")
    hashing, *folders = (await git_in(folder).text("rev-parse", *asked)).split("\n")
    top, own, common = ((folder / name).resolve() for name in folders)
    found = Repository(top, own, common, folder.relative_to(top).as_posix(), hashing == "sha1")
    if link:
        _linked[folder, link] = found
    return found


def _link_in(folder: Path) -> bytes | None:
    """Return what the `.git` of a worktree says. Any other folder has no such file."""
    try:
        return (folder / ".git").read_bytes()
    except OSError:
        return None


async def find(folder: Path) -> Repository:
    """Return the repository in which a folder's files can be committed, or refuse."""
    places.require_folder(folder)
    folder = folder.resolve()
    try:
        repo = await locate(folder)
    except (SnapshotError, ValueError) as error:
        problem = f"{folder} is not in a usable git repository ({error})."
    else:
        if folder == repo.top or not await repo.git.query("check-ignore", f"./{repo.prefix}"):
            return repo
        problem = f"The git repository at {repo.top} ignores {folder}."
    message = f"{problem} Use a git repository with at least one commit, or"
    raise Refusal(message, mend=IN_PLACE, hint=Advice.IN_PLACE())


@contextlib.asynccontextmanager
async def opened(folder: Path, doing: str) -> AsyncIterator[Repository]:
    """Yield the repository around a folder, for a block that is `refusing`."""
    with refusing(doing):
        yield await find(folder)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """Yield a temporary folder inside the state folder."""
    parent = places.make_private(places.state_dir() / "scratch")
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextlib.asynccontextmanager
async def with_index_of(git: Git, tree: str) -> AsyncIterator[Git]:
    """Yield git with a temporary index that holds a tree. The user's own is left alone."""
    with scratch() as folder:
        git = git.with_index(folder / "index")
        await git("read-tree", tree)
        yield git


async def check_out(git: Git, tree: str, names: Collection[str], target: Path) -> set[str]:
    """Write those of the files that a tree has to `target`, as a clone would. Return them."""
    async with with_index_of(git, tree) as indexed:
        present = set(names).intersection(await indexed.names("ls-files", "-z"))
        asked = ("checkout-index", "-fz", "--stdin", f"--prefix={target.as_posix()}/")
        await indexed(*asked, input=nul_joined(present))
    return present


@contextlib.contextmanager
def refusing(doing: str) -> Iterator[None]:
    """Turn a failure of git or of the disk into a Refusal that says "Cannot `doing`"."""
    try:
        yield
    except SnapshotError as error:
        cause = str(error).rstrip(".")
        raise Refusal(f"Cannot {doing}: {cause}. Fix that and try again.", Code.STORAGE) from error
    except OSError as error:
        raise Refusal(f"Cannot {doing}. {places.storage_refusal(error)}", Code.STORAGE) from error
