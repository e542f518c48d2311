"""What a run's state says about the commands that its agent may run."""

import os
from dataclasses import dataclass
from pathlib import Path

from ralph_server.agents.registry import BACKENDS
from ralph_server.core.base import shell
from ralph_server.core.state.run import RunState
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.commands.harmless.testing import Checks
from ralph_server.verify.commands.shell import simple_commands

HAS_POSIX_SHELL = os.name == "posix"


@dataclass(frozen=True)
class Terms:
    """What decides whether a command may run unasked."""

    commands: list[str]
    """The checks."""
    allow: list[str]
    observed: frozenset[str]
    """The test runners that the checks were seen to use."""
    start: Place
    """Where the agent's commands start."""

    def checks(self) -> Checks:
        """Return the checks as the rules for harmless commands need them."""
        lines = filter(None, map(shell.read, self.commands))
        single = [line.stages[0] for line in lines if len(line.stages) == 1 and not line.folder]
        programs = [words for command in self.commands for words in simple_commands(command)]
        return Checks(single, programs, self.observed)


def terms_of(state: RunState) -> Terms:
    """Return the rules for a run's work in hand."""
    commands = list(dict.fromkeys([*state.work.commands, *state.spec.verify.commands]))
    results = [*state.starting_tests.checks.values(), *state.work.checks]
    reports = (result.report for result in results if result.report and result.command in commands)
    observed = frozenset(runner for report in reports for runner in report.runners)
    return Terms(commands, state.spec.allow, observed, _start(state))


def _start(state: RunState) -> Place:
    workdir = state.workdir
    backend = state.worker.backend
    if backend in BACKENDS and BACKENDS[backend].program is None:
        return Place(workdir, workdir)
    # Claude Code stays where its last `cd` led, but never outside the project. With the other
    # programs, the model can name any folder for each command.
    return Place(workdir, workdir if backend == "claude" else Path(workdir.anchor), exact=False)
