"""Commits that reach a workdir from elsewhere, and what they change there.

A commit is from elsewhere if a remote has it, or a branch that is older than the run, and it was
not made during the run in this workdir or on a new branch. So work cannot become one by being
committed, pushed, or merged back from a branch of its own.
"""

import contextlib
import itertools
import os
import re
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import anyio.to_thread

from ralph_server.core.results.changes import Change, Entry
from ralph_server.core.results.head import History
from ralph_server.host.snapshots import git
from ralph_server.host.snapshots.contents import UNSTORABLE, SnapshotError, blob_id, entry_at
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.worktrees.repository import git_in

_REFLOG = ("log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs")
# The entries of a reflog that go to a commit without making one.
_MAKES_NO_COMMIT = re.compile(
    r"(checkout|reset):|(pull|merge)\b[^(]*: Fast-forward$"
    r"|(pull|rebase)\b[^(]*\((start|finish|abort)\)"
)
COMMITTING = ("commit", "cherry-pick", "revert", "am")
"""The commands of git that commit new work, by the names that they also have in a reflog."""
MERGING = ("merge", "pull", "rebase")
"""Those that bring in another branch's commits."""
_NO_FILE = ("000000", "160000")


@dataclass(frozen=True)
class Incoming:
    """What came from elsewhere."""

    commits: int = 0
    changes: list[Change] = field(default_factory=list)
    """Both sides are in the store. A path comes more than once if several merges changed it."""
    made_here: list[Change] = field(default_factory=list)
    """What the commits that were made here changed in those files, oldest first."""


@dataclass
class Commits:
    """The commits that were made here since HEAD was last at some commit, oldest first. Each is
    given with what came before it, and a merge counts as changing nothing."""

    made: list[tuple[str | None, str]] = field(default_factory=list)
    merged: list[tuple[str | None, str]] = field(default_factory=list)
    """Those that were made on another branch during the run, and have been merged since."""
    left: int = 0
    """How many more were made, from which HEAD went back to that commit."""


async def history(workdir: Path) -> History:
    """Return what the repository has now. It must have a commit."""
    user = git_in(workdir)
    newest = await user.text(*_REFLOG, "-1", "HEAD", "--")
    return History(branches=await _branches(user), reflog=_digest(newest))


async def contains(workdir: Path, commit: str, ancestor: str) -> bool:
    """Return whether `ancestor` is in the history of `commit`."""
    return await git_in(workdir).query("merge-base", ancestor, commit) == ancestor


async def has_switched(workdir: Path, old: str) -> bool:
    """Return whether something else has been checked out since HEAD was last at a commit."""
    since = itertools.takewhile(lambda entry: entry[0] != old, await _reflog(git_in(workdir)))
    return any(how.startswith("checkout:") for _, _, how in since)


async def between(
    store: SnapshotStore,
    tree: str,
    old: str,
    new: str,
    known: History,
    own_branches: Collection[str | None],
) -> Incoming:
    """Return what came from elsewhere as HEAD went from one commit to another. `tree` is a snapshot
    from before that."""
    user = git_in(store.workdir)
    gained = (await user.text("rev-list", new, f"^{old}", "--")).split()
    sources = [f"refs/heads/{name}" for name in known.branches if name not in own_branches]
    asked = ("rev-list", "--ignore-missing", "--stdin", new, "--not", old, "--remotes", "--")
    without = git.as_lines(f"^{name}" for name in ("FETCH_HEAD", *sources))
    own = set((await user.text(*asked, input=without)).split())
    if own.issuperset(gained):
        return Incoming()
    made_here = await _made_here(user, known, gained)
    own |= made_here
    foreign = [commit for commit in gained if commit not in own]
    changes: list[Change] = []
    had = [old]
    for tip in await _tips(user, foreign, old):
        below = (await user.text("rev-list", tip, f"^{old}", "--")).split()
        if base := await user.query("merge-base", tip, *had, *own.intersection(below)):
            changes += await _changes(store, tree, base, tip)
        had.append(tip)
    paths = {change.path for change in changes}
    return Incoming(len(foreign), changes, await _changes_by(store, tree, made_here, paths))


async def commits_since(
    workdir: Path, old: str | None, new: str, known: History | None
) -> Commits | None:
    """Return the commits that were made here as HEAD went from one commit to another, or None if
    the reflog does not go back that far."""
    user = git_in(workdir)
    entries = await _reflog(user)
    heads = [*(commit for commit, *_ in entries), None]
    if old not in heads:
        return None
    since, found = entries[: heads.index(old)], Commits()
    for at, (commit, _, how) in reversed(list(enumerate(since))):
        if _command(how) in COMMITTING:
            before = commit if how.startswith("commit (merge)") else heads[at + 1]
            found.made.append((before, commit))
    if not (old and known):
        return found
    first_at_old = max(at for at, commit in enumerate(heads) if commit == old)
    detours = (_during_run(entries, known) or [])[len(since) : first_at_old]
    found.left = sum(_command(how) in COMMITTING for _, _, how in detours)
    if any(_command(how) in MERGING for _, _, how in since):
        asked = ("rev-list", "--reverse", "--no-merges", "--min-parents=1", new, f"^{old}", "--")
        gained = (await user.text(*asked)).split()
        aside = await _made_here(user, known, gained) - _made_in(since)
        found.merged = [(f"{commit}^", commit) for commit in gained if commit in aside]
    return found


async def committed(store: SnapshotStore, tree: str, old: str | None, new: str) -> list[Change]:
    """Return the changes between two commits. None is no file at all, and `tree` a snapshot."""
    user = git_in(store.workdir)
    base = old or await user.text("hash-object", "-t", "tree", "--stdin", input=b"")
    return await _changes(store, tree, base, new)


async def at_head(store: SnapshotStore, path: str) -> Entry | None:
    """Return a file as HEAD has it. Its content is then in the store."""
    with contextlib.suppress(SnapshotError):
        return (await _store_files(store, "HEAD", [path])).get(path)
    return None


async def stashed(store: SnapshotStore, tree: str, entry: str) -> list[Change]:
    """Return the changes that an entry of the stash holds, its untracked files included."""
    user = git_in(store.workdir)
    changes = await _changes(store, tree, f"{entry}^1", entry)
    if untracked := await user.commit_of(f"{entry}^3"):
        changes += await committed(store, tree, None, untracked)
    return changes


async def edited(workdir: Path, old: str, new: str) -> set[str]:
    """Return the files that differ from the index through no switch from `old` to `new`, and
    through no conflict."""
    user = git_in(workdir)
    unstaged = await user.names("ls-files", "-zmo", "--exclude-standard")
    unmerged = (row.partition("\t")[2] for row in await user.names("ls-files", "-zu"))
    switched = await user.names("diff-tree", "-r", "-z", "--name-only", "--relative", old, new)
    return set(unstaged).difference(unmerged, switched)


async def _branches(user: git.Git) -> list[str]:
    return (await user.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")).split()


async def _reflog(user: git.Git, ref: str = "HEAD") -> list[list[str]]:
    """A ref's moves, newest first: the commit, the time, and how it came about."""
    lines = (await user.text(*_REFLOG, ref, "--")).split("\n")
    return [line.split(" ", 2) for line in lines if line]


def _command(how: str) -> str:
    return re.split("[ :]", how)[0]


def _during_run(entries: list[list[str]], known: History) -> list[list[str]] | None:
    """None if the reflog does not go back to the run's start."""
    digests = [*(_digest(" ".join(entry)) for entry in entries), _digest("")]
    marks = [at for at, digest in enumerate(digests) if digest == known.reflog]
    return entries[: marks[-1]] if entries and marks else None


def _made_in(entries: list[list[str]]) -> set[str]:
    return {commit for commit, _, how in entries if not _MAKES_NO_COMMIT.match(how)}


async def _made_here(user: git.Git, known: History, gained: list[str]) -> set[str]:
    """Without a reflog that goes back to the run's start, that may be any of them."""
    if (entries := _during_run(await _reflog(user), known)) is None:
        return set(gained)
    made = _made_in(entries)
    for name in set(await _branches(user)).difference(known.branches):  # As in another worktree.
        moves = await _reflog(user, f"refs/heads/{name}")
        made |= {commit for commit, _, how in moves if how.startswith("commit")}
    return made


async def _changes_by(
    store: SnapshotStore, tree: str, commits: set[str], paths: set[str]
) -> list[Change]:
    """What each of the commits changed in those files, oldest first. Merges are left out."""
    if not (commits and paths):
        return []
    user, changes = git_in(store.workdir), list[Change]()
    asked = ("rev-list", "--no-walk", "--reverse", "--no-merges", "--min-parents=1", "--stdin")
    for commit in (await user.text(*asked, input=git.as_lines(commits))).split():
        names = await user.names(
            "diff-tree", "-r", "-z", "--name-only", "--relative", f"{commit}^", commit
        )
        if paths.intersection(names):
            changes += await _changes(store, tree, f"{commit}^", commit)
    return [change for change in changes if change.path in paths]


def _digest(entry: str) -> str:
    return blob_id(os.fsencode(entry))


async def _tips(user: git.Git, commits: list[str], old: str) -> list[str]:
    """Those of the commits that no other one of them contains, oldest first."""
    if not commits:
        return []
    parents = git.as_lines([*(f"{commit}^@" for commit in commits), f"^{old}"])
    below = set((await user.text("rev-list", "--stdin", input=parents)).split())
    return [commit for commit in reversed(commits) if commit not in below]


async def _changes(store: SnapshotStore, tree: str, base: str, tip: str) -> list[Change]:
    user = git_in(store.workdir)
    fields = await user.names("diff-tree", "-r", "-z", "--relative", base, tip)
    rows = {path: about[1:].split() for about, path in zip(fields[::2], fields[1::2], strict=True)}
    if await user.query("config", "--type=bool", "core.sparseCheckout") == "true":
        tagged = await user.names("ls-files", "-zt")
        in_use = {*await store.paths(tree), *(row[2:] for row in tagged if row[0] != "S")}
        rows = {path: row for path, row in rows.items() if path in in_use}
    before = await _store_files(store, base, [p for p in rows if rows[p][0] not in _NO_FILE])
    after = await _store_files(store, tip, [p for p in rows if rows[p][1] not in _NO_FILE])
    changes = (Change(path=path, before=before.get(path), after=after.get(path)) for path in rows)
    return [change for change in changes if change.before != change.after]


async def _store_files(store: SnapshotStore, commit: str, paths: list[str]) -> dict[str, Entry]:
    """Store files as a checkout of the commit writes them, with its line ends and filters."""
    if not paths:
        return {}
    with tempfile.TemporaryDirectory() as scratch:
        user = git_in(store.workdir).with_index(Path(scratch, "index"))
        await user("read-tree", commit)
        prefix = f"--prefix={Path(scratch).as_posix()}/files/"
        await user("checkout-index", prefix, "-z", "--stdin", input=git.nul_joined(paths))
        folder = Path(scratch, "files", await user.text("rev-parse", "--show-prefix"))
        found = await anyio.to_thread.run_sync(lambda: {p: entry_at(folder / p) for p in paths})
        entries = {path: entry for path, entry in found.items() if entry and entry != UNSTORABLE}
        ours = git.for_store(store.folder, folder).with_index(Path(scratch, "stored"))
        await ours.update_index(entries, "--add", "--stdin")
    return entries
