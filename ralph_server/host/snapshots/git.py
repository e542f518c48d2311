"""Running git plumbing, against a store or, to read only, against the user's repository."""

import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.processes import process, programs
from ralph_server.host.processes.capture import Capture
from ralph_server.host.snapshots.base import SnapshotError

NO_CONTENT = "a file is missing from the snapshot store: it was lost, or never stored"
_TIMEOUT_SECONDS = 900


class Died(SnapshotError):
    pass


def find() -> str | None:
    """The git on PATH, if it works. Without its developer tools, macOS has a stub that fails."""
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
            raise Died(f"git {args[0]} was ended by signal {-code}")
        if code not in fine:
            raise SnapshotError(
                f"git {args[0]} failed: {'timed out' if code is None else errors.text().strip()}"
            )
        return b"".join(chunks)

    async def names(self, *args: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(await self(*args)).split("\0")[:-1]

    async def missing(self, objects: Iterable[str]) -> set[str]:
        """Return those of the object ids that the repository lacks."""
        asked = "".join(f"{name}\n" for name in objects).encode()
        answer = (await self("cat-file", "--batch-check", input=asked)).decode()
        return {line.split()[0] for line in answer.splitlines() if line.endswith(" missing")}

    async def require(self, objects: Iterable[str]) -> None:
        """Raise SnapshotError unless the repository has all of these objects."""
        if await self.missing(objects):
            raise SnapshotError(NO_CONTENT)


def nul_joined(names: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{name}\0" for name in names))


def for_store(folder: Path, workspace: Path) -> Git:
    """Git that knows only the store's own configuration: no hooks, filters or monitors."""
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


def alone(folder: Path) -> Git:
    """For commands that need no repository."""
    return for_store(folder / "none", folder)


def for_user(workspace: Path) -> Git:
    env = dict.fromkeys(("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"))
    return Git(workspace, env, ("--no-optional-locks", "-c", "core.fsmonitor=false"))
