"""Running git plumbing, against a store or, to read only, against the user's repository."""

import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.processes import process, programs
from ralph_server.host.processes.capture import Capture
from ralph_server.host.snapshots.contents import SnapshotError

NO_CONTENT = "a file is missing from the snapshot store: it was lost, or never stored"
_TIMEOUT_SECONDS = 900


class Killed(SnapshotError):
    """Git was ended by a signal."""


def find() -> str | None:
    """Return the git on PATH, if it works. Without its developer tools, macOS has a stub."""
    program = programs.find("git")
    return program if program and _works(program) else None


def require() -> None:
    """Refuse to go on without a working git."""
    if not find():
        message = "No working git is on PATH. Install git: it takes the snapshots of every run."
        raise Refusal(message, Code.NO_SNAPSHOTS)


@functools.cache
def _works(program: str) -> bool:
    """Asked once, as each call of that stub opens a dialog. A real git ends with 128 if the user's
    settings are broken, and the store does not read those."""
    return process.trial([program, "--version"]) in (0, 128, None)


@dataclass(frozen=True)
class Git:
    """Runs git in a folder. A call returns the output, or raises SnapshotError."""

    cwd: Path
    env: Mapping[str, str | None]
    options: tuple[str, ...] = ()
    program: str | None = field(default_factory=find)

    async def __call__(
        self, *args: str, input: bytes | None = None, fine: tuple[int, ...] = (0,)
    ) -> bytes:
        if self.program is None:
            raise SnapshotError("no working git is on PATH")
        chunks: list[bytes] = []
        errors = Capture(2_000)
        try:
            code = await process.run(
                [self.program, *self.options, *args],
                cwd=self.cwd,
                env=self.env,
                input=input,
                stdout=chunks.append,
                stderr=errors.feed,
                timeout=_TIMEOUT_SECONDS,
            )
        except OSError as error:
            raise SnapshotError(f"git could not start: {error}") from error
        if code is not None and code < 0:
            raise Killed(f"git {args[0]} was ended by signal {-code}")
        if code not in fine:
            cause = "timed out" if code is None else errors.text().strip()
            raise SnapshotError(f"git {args[0]} failed: {cause}")
        return b"".join(chunks)

    def blocking(self, *args: str, input: bytes) -> bytes:
        """Return a quick command's output, or nothing if it fails, for one who cannot await."""
        argv = [self.program or "", *self.options, *args]
        return (
            process.output(argv, cwd=self.cwd, env=self.env, input=input) if self.program else b""
        )

    async def names(self, *args: str) -> list[str]:
        """Return the output of a command that was given `-z`."""
        return os.fsdecode(await self(*args)).split("\0")[:-1]

    async def text(self, *args: str, input: bytes | None = None) -> str:
        """Return the output of a command without its last line feed."""
        return os.fsdecode(await self(*args, input=input)).removesuffix("\n")

    async def query(self, *args: str) -> str:
        """Return the same as `text`, or nothing where git answers no with exit code 1."""
        return os.fsdecode(await self(*args, fine=(0, 1))).removesuffix("\n")

    async def commit_of(self, name: str) -> str | None:
        """Return the id of the commit that a name stands for, if any."""
        return await self.query("rev-parse", "-q", "--verify", f"{name}^{{commit}}") or None

    async def update_index(self, lines: Iterable[str], *options: str) -> None:
        """Run `update-index` on paths or entries. The last option is --stdin or --index-info."""
        await self("update-index", "-z", *options, input=nul_joined(lines))

    def configured(self, *settings: str) -> Self:
        """Return this git with more settings, each as `key=value`."""
        return replace(self, options=(*self.options, *(w for s in settings for w in ("-c", s))))

    def with_index(self, index: Path) -> Self:
        """Return this git with another index, whole and in one file whatever the settings say."""
        plain = ("core.splitIndex=false", "core.sparseCheckout=false", "index.sparse=false")
        return replace(self.configured(*plain), env={**self.env, "GIT_INDEX_FILE": str(index)})

    async def missing(self, objects: Iterable[str]) -> set[str]:
        """Return those of the object ids that the repository lacks."""
        answer = await self.text("cat-file", "--batch-check", input=as_lines(objects))
        return {line.split()[0] for line in answer.splitlines() if line.endswith(" missing")}

    async def pack(self, objects: Iterable[str], folder: Path, *options: str) -> None:
        """Write these objects as one pack, into a folder of objects."""
        asked = ("pack-objects", "-q", "--window=0", *options, str(folder / "pack/pack"))
        await self(*asked, input=as_lines(objects))

    async def require(self, objects: Iterable[str]) -> None:
        """Raise SnapshotError unless the repository has all of these objects."""
        if await self.missing(objects):
            raise SnapshotError(NO_CONTENT)


def nul_joined(names: Iterable[str]) -> bytes:
    """Return names as the input of a command that was given `-z`."""
    return os.fsencode("".join(f"{name}\0" for name in names))


def as_lines(names: Iterable[str]) -> bytes:
    """Return names as the input of a command that reads one from each line."""
    return os.fsencode("".join(f"{name}\n" for name in names))


def for_store(folder: Path, workspace: Path) -> Git:
    """Return git that knows only the store's own configuration: no hooks, filters or monitors."""
    env: dict[str, str | None] = {name: None for name in os.environ if name.startswith("GIT_")}
    env |= {
        "GIT_DIR": str(folder),
        "GIT_WORK_TREE": str(workspace),
        "GIT_CONFIG_GLOBAL": str(folder / "none"),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_LITERAL_PATHSPECS": "1",
        "LC_ALL": "C",
    }
    # A discarded worktree's snapshots can still be read.
    return Git(workspace if workspace.is_dir() else folder, env)


def for_user(workspace: Path) -> Git:
    """Return git for reading the repository around a workspace."""
    env = dict.fromkeys(("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"))
    return Git(workspace, env, ("--no-optional-locks", "-c", "core.fsmonitor=false"))
