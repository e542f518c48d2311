"""Where a run works. Agents and checks start only through this, so none can work elsewhere."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from ralph_server.core.agent.ports import Sink, Variables
from ralph_server.host.fs import files
from ralph_server.host.processes import process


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

    @property
    def variables(self) -> Mapping[str, str]:
        """All the variables that a program gets."""
        return {k: v for k, v in {**os.environ, **self.added}.items() if v is not None}

    def with_variables(self, variables: Variables) -> Self:
        """Return a copy with more variables. None removes one."""
        return replace(self, added={**self.added, **variables})

    def within(self, folder: Path) -> Self:
        """Return a copy that works in another folder."""
        return replace(self, workdir=folder)

    def bare(self) -> Self:
        """Return a copy without the variables of the project's tools."""
        return replace(self, added=self.own)

    def write(self, path: Path, data: bytes) -> None:
        """Write a file, and drop what was compiled from it."""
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
        return process.Child(
            argv, cwd=self.workdir, env=self.added, stdout=stdout, stderr=stderr, ended=self.ended
        )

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
        return await process.run(
            command,
            cwd=self.workdir,
            env=self.added,
            input=input,
            stdout=stdout,
            stderr=stderr,
            timeout=timeout,
            ended=self.ended,
        )
