"""Committing some files to a run's branch, through an index of its own."""

import functools
import os
import re
import shlex
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.concurrency import both, together
from ralph_server.host.fs.spelling import Listings
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.git import Git, nul_joined
from ralph_server.host.worktrees import branches, records, repository, working_trees
from ralph_server.host.worktrees.repository import Repository
from ralph_server.host.writing.folders import above

TRAILER = "Ralph-Key"
_KEY_LINE = re.compile(rf"(?m)^{TRAILER}: .*\n?")
_TRAILERS = re.compile(r"(?!Proof: )(?:(?:[\w-]+|BREAKING CHANGE): .*\n(?: .*\n)*)+")
_TRIES = 5
SIGNING_SECONDS = 20
_NO_PROMPT = {
    **dict.fromkeys(("DISPLAY", "WAYLAND_DISPLAY", "GPG_TTY", "SSH_ASKPASS")),
    "SSH_ASKPASS_REQUIRE": "never",
}


@dataclass(frozen=True)
class Commit:
    """A commit that was made. Paths are from the workdir."""

    id: str
    paths: tuple[str, ...]
    with_users_edits: tuple[str, ...]
    """The paths that also held the user's uncommitted edits at the start. Each is committed
    whole, since that is the file which the checks passed on."""
    notes: tuple[str, ...]
    """Sentences for the user on what differs from a commit of their own."""


@dataclass(frozen=True)
class Candidate:
    """A commit that has yet to be made."""

    parent: str
    tree: str


async def prepare(workdir: Path, branch: str, paths: Iterable[str]) -> Candidate:
    """Return what `commit` would make of these files now. The branch stays as it is."""
    async with repository.opened(workdir, f"prepare a commit to {branch}") as repo:
        parent = await branches.tip(repo.top, branch)
        names = sorted({repo.from_top(path) for path in paths})
        return Candidate(parent, await _tree(repo, parent, names))


async def fits(workdir: Path, branch: str, candidate: Candidate) -> bool:
    """Return whether the branch stands where it did, and git still has the candidate's tree."""
    async with repository.opened(workdir, f"read the branch {branch}") as repo:
        is_unmoved = await branches.tip(repo.top, branch) == candidate.parent
        return is_unmoved and not await repo.git.missing([candidate.tree])


async def commit(
    workdir: Path,
    branch: str,
    paths: Iterable[str],
    message: str,
    key: str,
    onto: Candidate | None = None,
) -> Commit | None:
    """Commit what these files hold now, or None if the branch has that already. Ignored files and
    those that `in_submodules` names are left out. Given a key again, it returns the commit that it
    made before. After commits that others made, it may be empty, so as to carry its message.

    With `onto`, the files are added to that candidate, and it refuses if the branch has moved.
    """
    async with repository.opened(workdir, f"commit to {branch}") as repo:
        names = sorted({repo.from_top(path) for path in paths})
        trailer = _trailer(key)
        made, unsigned = await _made_before(repo, branch, trailer), ""
        if not made or (onto and await _adds_to(repo, onto, made)):
            text = with_key(message, key)
            made, unsigned = await _add_commit(repo, branch, names, text, onto)
        if not made:
            return None
        changed = await branches.changed(repo.git, f"{made}^", made)
        start = records.start_of(repo.common, branch)
        edited = start.edited.keys() & changed
        if edited:
            edited -= set(await branches.changed(repo.git, start.commit, f"{made}^"))
        notes = await together(
            functools.partial(update_index, repo, branch, changed),
            functools.partial(_signing_note, repo.git, start.commit, made, unsigned),
        )
        sentences = tuple(filter(None, notes))
        return Commit(made, repo.from_folder(changed), repo.from_folder(edited), sentences)


async def is_made(workdir: Path, branch: str, key: str) -> bool:
    """Return whether the branch has the commit with this key."""
    async with repository.opened(workdir, f"read the branch {branch}") as repo:
        return bool(await _made_before(repo, branch, _trailer(key)))


async def in_submodules(workdir: Path, paths: Iterable[str]) -> tuple[str, ...]:
    """Return the paths in a repository inside this one, which no commit here can hold."""
    async with repository.opened(workdir, "read the repository") as repo:
        return tuple(path for path in paths if is_nested(repo.top, repo.from_top(path)))


def with_key(message: str, key: str) -> str:
    """Return a message with this key in its last paragraph, in place of any other key.

    A hook may have added trailers beside an earlier key, or a paragraph after it. Git sees only the
    trailers in the last paragraph, so the key joins any that are there.
    """
    before, gap, last = message.strip().rpartition("\n\n")
    if before and _KEY_LINE.search(last):
        last = _KEY_LINE.sub(lambda _: f"{_trailer(key)}\n", f"{last}\n", count=1)
        return f"{before}{gap}{last}"
    rest = re.sub(r"\n{3,}", "\n\n", _KEY_LINE.sub("", message)).strip()
    before, _, last = rest.rpartition("\n\n")
    gap = "\n" if before and _TRAILERS.fullmatch(f"{last}\n") else "\n\n"
    return f"{rest}{gap}{_trailer(key)}\n"


def _trailer(key: str) -> str:
    return f"{TRAILER}: {' '.join(key.split())}"


def is_nested(top: Path, name: str) -> bool:
    """Return whether a path from the top is in a repository inside this one."""
    return any(working_trees.is_repository(top / folder) for folder in (name, *above(name)))


async def _made_before(repo: Repository, branch: str, trailer: str) -> str | None:
    first = records.start_of(repo.common, branch).commit
    span = (await branches.tip(repo.top, branch), *([f"^{first}"] if first else []))
    asked = ("rev-list", "--encoding=UTF-8", "--format=%B%x00", "-F", f"--grep={trailer}", *span)
    for entry in (await repo.git.query(*asked, "--")).split("\0")[:-1]:
        # A summary that quotes a trailer is not in the last paragraph.
        if trailer in entry.strip().rpartition("\n\n")[2].split("\n"):
            return entry.split()[1]
    return None


async def _adds_to(repo: Repository, candidate: Candidate, made: str) -> bool:
    """Whether a candidate was prepared after a commit, and has more than the branch."""
    asked = ("rev-parse", f"{made}^", f"{candidate.parent}^{{tree}}")
    parent, tree = (await repo.git.text(*asked)).split()
    return parent != candidate.parent and tree != candidate.tree


async def _add_commit(
    repo: Repository, branch: str, names: list[str], text: str, onto: Candidate | None
) -> tuple[str | None, str]:
    await both(
        lambda: branches.require_identity(repo),
        lambda: branches.require_movable(repo, branch, "a commit"),
    )
    for _ in range(_TRIES):
        parent = await branches.tip(repo.top, branch)
        if onto and onto.parent != parent:
            message = f"{branch} was moved while its next commit was checked. Resume to check anew."
            raise Refusal(message, Code.BUSY)
        tree = await _tree(repo, onto.tree if onto else parent, names)
        is_empty = tree == await repo.git.query("rev-parse", f"{parent}^{{tree}}")
        if is_empty and not await _is_by_another(repo, branch, parent):
            return None, ""
        made, unsigned = await _write_commit(repo.git, tree, [parent], text)
        try:
            # Killed here, git would leave a lock on the branch.
            with anyio.CancelScope(shield=True):
                ref = branches.ref(branch)
                await repo.git("update-ref", "-m", "ralph-server: commit", ref, made, parent)
        except SnapshotError:
            if await branches.tip(repo.top, branch) == parent:
                raise
        else:
            return made, unsigned
    raise Refusal(f"Something keeps moving {branch}. Stop it, and try again.", Code.BUSY)


async def _is_by_another(repo: Repository, branch: str, commit: str) -> bool:
    if commit == records.start_of(repo.common, branch).commit:
        return False
    return f"\n{TRAILER}: ".encode() not in await repo.git("cat-file", "commit", commit)


async def _tree(repo: Repository, base: str, names: list[str]) -> str:
    def look() -> tuple[list[str], list[str]]:
        top, spell = repo.top, Listings(repo.top).spell
        own = [name for name in names if not is_nested(top, name)]
        return own, [name for name in own if _is_file(top, name) and spell(name) == name]

    own, present = await anyio.to_thread.run_sync(look)
    async with repository.with_index_of(repo.git, base) as git:
        gone = await _as_recorded(repo, set(own) - set(present))
        present = await _as_recorded(repo, present)
        if gone:
            await git.update_index(gone, "--force-remove", "--stdin")
        wanted = set(present) - set(await working_trees.ignored(git, present))
        await git.update_index(wanted, "--add", "--replace", "--stdin")
        return await git.query("write-tree", "--missing-ok")  # A partial clone lacks blobs.


async def _as_recorded(repo: Repository, names: Collection[str]) -> list[str]:
    """Git for macOS records names with their accents composed, but not those that it is piped."""
    composed = {name: unicodedata.normalize("NFC", name) for name in names}
    asked = ("config", "--type=bool", "core.precomposeUnicode")
    if all(old == new for old, new in composed.items()) or await repo.git.query(*asked) != "true":
        return list(names)
    # The setting also comes along when a repository is copied to where it means nothing.
    return [
        new if os.path.lexists(repo.top / new) == os.path.lexists(repo.top / old) else old
        for old, new in composed.items()
    ]


def _is_file(top: Path, name: str) -> bool:
    if any((top / folder).is_symlink() for folder in above(name)):
        return False
    return (top / name).is_symlink() or (top / name).is_file()


async def update_index(repo: Repository, branch: str, names: list[str]) -> str | None:
    """Bring these paths of the index up to the branch, and return a note if that fails.

    Only the run's own worktree has an index that is ours to write.
    """
    if repo.top != records.root_for(repo.common, branch) or not names:
        return None
    if await repo.git.query("symbolic-ref", "-q", "HEAD") != branches.ref(branch):
        return f"The worktree is no longer on {branch}. The commit is on {branch} all the same."
    asked = ("reset", "-q", "HEAD", "--pathspec-from-file=-", "--pathspec-file-nul")
    try:
        with anyio.CancelScope(shield=True):
            await repo.git(*asked, input=nul_joined(f":(literal){name}" for name in names))
    except SnapshotError as error:
        cause = str(error).splitlines()[0].rstrip(".")
        return f"The worktree's index was not updated ({cause}). Run `git reset` there."
    return None


async def _signing_note(git: Git, first: str, made: str, cause: str) -> str | None:
    if not await _signs(git):
        return None
    if b"\ngpgsig" in (await git("cat-file", "commit", made)).partition(b"\n\n")[0]:
        return None
    return (
        f"The commit is not signed: {cause.rstrip('.') or 'signing failed'}. To sign it, run "
        f"`git rebase --force-rebase --gpg-sign {first[:12]}` on the branch."
    )


async def _signs(git: Git) -> bool:
    return await git.query("config", "--type=bool", "commit.gpgSign") == "true"


async def write_merge(git: Git, tree: str, parents: Sequence[str], message: str) -> str:
    """Return a new merge commit. No branch is moved."""
    return (await _write_commit(git, tree, parents, message))[0]


async def _write_commit(
    git: Git, tree: str, parents: Sequence[str], message: str
) -> tuple[str, str]:
    """Return a new commit, signed if the user signs theirs, and why signing failed if it did."""
    git = git.configured("i18n.commitEncoding=UTF-8")
    args = (tree, *(word for parent in parents for word in ("-p", parent)))
    text, cause = message.replace("\0", "").encode(errors="replace"), ""
    if await _signs(git):
        cause = f"the signing program gave no answer in {SIGNING_SECONDS} seconds"
        with repository.scratch() as folder, anyio.move_on_after(SIGNING_SECONDS):
            try:
                signer = await _without_prompts(git, folder)
                return await signer.text("commit-tree", "-S", *args, input=text), ""
            except SnapshotError as error:
                cause = " ".join(str(error).partition(": ")[2].split())[:300]
    return await git.text("commit-tree", "--no-gpg-sign", *args, input=text), cause


async def _without_prompts(git: Git, folder: Path) -> Git:
    """gpg's agent can open a window of its own. Only an option stops it, and git passes none on."""
    git = replace(git, env={**git.env, **_NO_PROMPT})
    chosen = await git.query("config", "--get-regexp", r"^gpg\.(openpgp\.)?program$")
    program = chosen.rpartition("\n")[2].partition(" ")[2] or "gpg"
    if Path(program).stem not in ("gpg", "gpg2"):
        return git
    script = folder / "gpg"
    text = f'#!/bin/sh\nexec {shlex.quote(program)} --pinentry-mode=error "$@"\n'
    script.write_bytes(os.fsencode(text))
    script.chmod(0o700)
    return git.configured(f"gpg.openpgp.program={script}")
