"""Where a run works. Agents and checks start only through this, so none can work elsewhere."""

import contextlib
import errno
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import anyio.lowlevel

from ralph_server.core.agent.ports import Sink, Variables
from ralph_server.core.base.policy import Places, Policy
from ralph_server.host.fs import files
from ralph_server.host.processes import process
from ralph_server.host.sandbox import bubblewrap


@dataclass(frozen=True)
class LocalEnvironment:
    """The `Environment` of a folder on this machine."""

    workdir: Path
    added: Variables = field(default_factory=dict)
    """Laid over this process's own variables."""
    forget_compiled: Callable[[Path], None] = lambda path: None
    caches: Sequence[str] = ()
    ended: process.Ended | None = None
    own: Variables = field(default_factory=dict)
    """Those of the added ones that belong to the folder, and not to the project's tools."""
    write_file: Callable[[Path, bytes], None] = files.write_atomic
    policy: Policy | None = None
    """None without a sandbox."""
    turns: anyio.Semaphore | None = None
    """Limits how many commands `run` has going at once."""

    @property
    def variables(self) -> Mapping[str, str]:
        """All the variables that a program gets."""
        return {k: v for k, v in {**os.environ, **self.added}.items() if v is not None}

    def with_variables(self, variables: Variables) -> Self:
        """Return a copy with more variables. None removes one."""
        return replace(self, added={**self.added, **variables})

    def with_places(self, places: Places) -> Self:
        """Return a copy whose sandbox, if it has one, also names these places."""
        return replace(self, policy=self.policy and self.policy.with_places(places))

    def within(self, folder: Path) -> Self:
        """Return a copy that works in another folder."""
        return replace(self, workdir=folder)

    def bare(self) -> Self:
        """Return a copy without the variables of the project's tools."""
        return replace(self, added=self.own)

    def write(self, path: Path, data: bytes) -> None:
        """Write a file, and drop what was compiled from it."""
        if self.policy and self.policy.access(path) != "write":
            raise OSError(errno.EROFS, "The sandbox closes that file to writes", str(path))
        self.write_file(path, data)
        self.forget_compiled(path)

    def can_start(self, program: str) -> bool:
        """Return whether a program can be found from here."""
        try:
            process.locate(program, self.workdir, self.variables.get("PATH"))
        except OSError:
            return False
        return True

    def start(self, argv: Sequence[str], *, stdout: Sink, stderr: Sink) -> process.Child:
        """Start a program, which the caller must stop."""
        return self._child(argv, stdout, stderr, None)

    async def run(
        self,
        command: Sequence[str] | str,
        *,
        input: bytes | None = None,
        stdout: Sink,
        stderr: Sink | None = None,
        timeout: float | None,
    ) -> int | None:
        """Run a command and return its exit code, or None if the time ran out."""
        await anyio.lowlevel.checkpoint_if_cancelled()
        async with self.turns or contextlib.nullcontext():
            return await self._child(command, stdout, stderr, input or b"").finish(timeout)

    def _child(
        self, command: Sequence[str] | str, stdout: Sink, stderr: Sink | None, stdin: bytes | None
    ) -> process.Child:
        start = functools.partial(
            process.Child,
            cwd=self.workdir,
            stdout=stdout,
            stderr=stderr,
            stdin=stdin,
            ended=self.ended,
        )
        if self.policy is None:
            return start(command, env=self.added)
        variables = self.variables
        if not isinstance(command, str):
            command = [
                process.locate(command[0], self.workdir, variables.get("PATH")),
                *command[1:],
            ]
        bubblewrap.make_needed(self.policy)
        return start(
            bubblewrap.command(self.policy, command, self.workdir),
            env={**self.added, **bubblewrap.variables(self.policy, variables)},
            unwrap=functools.partial(bubblewrap.delete_forbidden, self.policy),
        )
