"""Which shell commands need no answer, what to ask about the rest, and what the agent is told."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from ralph_server.agents.actions import bare
from ralph_server.core.base import shell
from ralph_server.core.base.text import one_line
from ralph_server.core.rules.allow_list import has_prefix, is_listed
from ralph_server.core.settings.agent_ref import BUILT_IN
from ralph_server.core.state.run import RunState
from ralph_server.ecosystems.commands.harmless.pipelines import is_harmless
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.commands.harmless.prefixes import prefix_of
from ralph_server.ecosystems.commands.harmless.testing import Checks
from ralph_server.verify.check_command import simple_commands

HAS_POSIX_SHELL = os.name == "posix"
_ENTRIES_SHOWN = 10


@dataclass(frozen=True)
class CommandRules:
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


def command_rules(state: RunState) -> CommandRules:
    """Return the rules for a run's work in hand."""
    commands = list(dict.fromkeys([*state.work.commands, *state.spec.verify.commands]))
    results = [*state.starting_tests.checks.values(), *state.work.checks]
    reports = (result.report for result in results if result.report and result.command in commands)
    observed = frozenset(runner for report in reports for runner in report.runners)
    return CommandRules(commands, state.spec.allow, observed, _start(state))


def _start(state: RunState) -> Place:
    workdir = state.workdir
    backend = state.worker.backend
    if backend in BUILT_IN:
        return Place(workdir, workdir)
    # Claude Code stays where its last `cd` led, but never outside the project. With the other
    # programs, the model can name any folder for each command.
    return Place(workdir, workdir if backend == "claude" else Path(workdir.anchor), exact=False)


@dataclass(frozen=True)
class PermissionQuestion:
    """What the user is asked about an action that the rules do not allow."""

    entry: str | None = None
    """The `allow` entry that would."""
    covered_by: str | None = None
    """The prefix that would, had it been granted."""
    grants: str | None = None
    """The prefix that "for this run" grants. With none, that holds for the exact command."""


def question_about(command: str, rules: CommandRules) -> PermissionQuestion | None:
    """Return what to ask about a shell command, or None if it is allowed."""
    if is_listed(command, [*rules.commands, *rules.allow]):
        return None
    line = shell.read(_as_posix(command))
    if line is None:
        return PermissionQuestion(command)
    if HAS_POSIX_SHELL and _is_harmless(line, rules.start, rules):
        return None
    words, *piped = line.stages
    if piped or not (line.folder is None or _leads_to_the_top(line.folder, rules.start)):
        return PermissionQuestion(command)
    if has_prefix(words, list(map(_as_posix, rules.allow))):
        return None
    if prefix := " ".join(prefix_of(words)):
        return PermissionQuestion(prefix, covered_by=prefix, grants=None if line.folder else prefix)
    # As an entry, `env` or `sudo -E` would start any command. With an operator, it is no prefix.
    is_bare = all(word.text.startswith("-") for word in words[1:])
    return PermissionQuestion(
        f"{command.strip().removesuffix(' 2>&1')} 2>&1" if is_bare else command
    )


def _as_posix(command: str) -> str:
    return command if HAS_POSIX_SHELL else shell.from_windows(command) or ""


def _is_harmless(line: shell.Pipeline, start: Place, rules: CommandRules) -> bool:
    place = start.entering(line.folder) if line.folder else start
    if place is None:
        return False
    words, *piped = line.stages
    if not piped and not any(word.is_glob or word.is_expanded for word in words):
        wrapped = shlex.join(shell.texts(words))
        if (script := bare(wrapped)) != wrapped:
            inner = shell.read(script)
            return inner is not None and _is_harmless(inner, place, rules)
    return is_harmless(line.stages, place, rules.checks())


def _leads_to_the_top(folder: shell.Word, start: Place) -> bool:
    place = start.entering(folder)
    return place is not None and place.folder == start.workspace


def allowed_note(state: RunState) -> str:
    """Return the prompt's sentences on what needs no permission, if anything is asked at all."""
    if state.spec.permissions == "auto" or state.worker.backend == "command":
        return ""
    rules = command_rules(state)
    listed = ["the checks exactly as written"] if rules.commands else []
    if rules.allow:
        listed.append(f"one command that starts with {_either(rules.allow[:_ENTRIES_SHOWN])}")
    sentences = [
        f"Without asking, you may run {', or '.join(listed)}." if listed else "",
        _harmless(rules) if HAS_POSIX_SHELL else "",
        "Any other command waits for the user, who may be away.",
    ]
    return " ".join(filter(None, sentences))


def _harmless(rules: CommandRules) -> str:
    checks = rules.checks()
    calls = [f"{manager} test" for manager in checks.script_managers()]
    calls += [] if calls else [runner.calls[0] for runner in checks.runners()]
    tests = f"{_either(calls)} with test paths and selection or verbosity flags, " if calls else ""
    cd = f"cd {shlex.quote(str(rules.start.workspace))} &&"
    first = "" if rules.start.holds(".") else f", if the command begins with `{cd}`"
    return (
        f"In the workspace you may freely run {tests}`ls`, `head`, `tail`, `grep` and "
        f"`git status`/`diff`/`log`, with `|` and `2>&1` but no other operator or variable{first}."
    )


def _either(commands: list[str]) -> str:
    return " or ".join(f"`{one_line(command, 80)}`" for command in commands)
