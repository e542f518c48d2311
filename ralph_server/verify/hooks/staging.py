"""A commit staged in the checkout, where hooks run as they would under `git commit`.

The checkout has a git folder of its own, so a hook may stage, stash and reset as it likes.
"""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import anyio.to_thread

from ralph_server.core.agent.ports import Environment, Variables
from ralph_server.core.base.text import TROUBLE_WORDS, clip_log, inert
from ralph_server.host.checkouts.commit_files import Clone
from ralph_server.host.hooks.installed import Hooks
from ralph_server.host.processes.capture import Capture
from ralph_server.host.snapshots.git import nul_joined
from ralph_server.host.worktrees import branches, records, working_trees
from ralph_server.host.worktrees.repository import Repository
from ralph_server.verify.checkout.checkout import CannotJudge, Checkout

MESSAGE_FILE = ".git/COMMIT_EDITMSG"
_OUTPUT_CHARS = 6_000
_GIT_SECONDS = 900
_AS_UNDER_COMMIT: Variables = {"GIT_EDITOR": ":", "GIT_INDEX_FILE": ".git/index"}


@dataclass(frozen=True)
class Site:
    """Where and how a run's hooks are run."""

    hooks: Hooks
    repo: Repository
    """The one around the workdir."""
    branch: str
    checkout: Checkout
    today: str
    """The workdir's latest snapshot."""
    strays: Collection[str]
    """The ignored files that are kept from the hooks, as paths from the workdir."""
    withheld: Variables
    seconds: float
    redact: Callable[[str], str]


@dataclass(frozen=True)
class HookRun:
    """How a hook ended."""

    hook: str
    exit_code: int | None
    """None if its time ran out."""
    output: str


@dataclass(frozen=True)
class Staged:
    """The checkout, with a commit's parent as HEAD and its tree in the index."""

    site: Site
    root: Path
    environment: Environment

    @classmethod
    async def make(cls, site: Site, tree: str, parent: str, absent: Collection[str] = ()) -> Self:
        """Stage a tree, or raise CannotJudge. Files that git does not track stay as they are in the
        workdir, but for those that are to be `absent`, which are named from the top."""
        repo = site.repo
        tracked = await branches.files(repo.git, tree)
        caches = records.start_of(repo.common, site.branch).caches
        differing = set((await working_trees.between(repo.top, tree, caches)).paths)
        differing &= tracked | await branches.files(repo.git, parent)
        paths = (*repo.from_folder({*differing, *absent}), *site.strays)
        clone = Clone(site.branch, parent, tree, paths, (), {}, ())
        environment = (await site.checkout.set_to(site.today, [], clone)).environment()
        root = Path(os.path.normpath(environment.workdir / repo.from_folder(["."])[0]))
        await anyio.to_thread.run_sync(site.hooks.install, root, repo.common, tracked)
        environment = environment.within(root).with_variables(site.withheld)
        staged = cls(site, root, environment)
        await staged.git("update-ref", "HEAD", parent)
        await staged.git("update-index", "-q", "--ignore-missing", "--refresh")
        return staged

    async def run(self, hook: str, *arguments: str) -> HookRun:
        """Run a hook, with no terminal and no input. One that is not installed passes."""
        site, output = self.site, Capture(words=TROUBLE_WORDS)
        if hook not in site.hooks.events:
            return HookRun(hook, 0, "")
        command = site.hooks.command(hook, self.root, *arguments)
        environment = self.environment.with_variables(_AS_UNDER_COMMIT)
        code = await environment.run(command, stdout=output.feed, timeout=site.seconds)
        said = inert(output.text()).replace(str(self.root), str(site.repo.top))
        return HookRun(hook, code, clip_log(site.redact(said).strip(), _OUTPUT_CHARS))

    async def git(self, *arguments: str, input: bytes | None = None) -> str:
        """Return git's output. It runs in the sandbox, as a hook may have changed its settings."""
        chunks, errors = list[bytes](), Capture(2_000)
        command = ["git", *self.site.repo.git.options, *arguments]
        code = await self.environment.run(
            command, input=input, stdout=chunks.append, stderr=errors.feed, timeout=_GIT_SECONDS
        )
        if code != 0:
            raise CannotJudge(f"git {arguments[0]} failed there: {errors.text().strip()}")
        return os.fsdecode(b"".join(chunks)).removesuffix("\n")

    async def differing(self, *what: str) -> set[str]:
        """Return the paths that `git diff` names. With no arguments, those that are not staged."""
        asked = ("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules", *what, "--")
        return set((await self.git(*asked)).split("\0")[:-1])

    async def add(self, names: Collection[str]) -> str:
        """Stage these files as they are, and return the index as a tree."""
        if names:
            await self.git("update-index", "-z", "--remove", "--stdin", input=nul_joined(names))
        return await self.git("write-tree", "--missing-ok")
