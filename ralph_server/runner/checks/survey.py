"""Running a workspace's checks once, outside any run, as a run's baseline would."""

import dataclasses
import time

from ralph_server.core.base.errors import Refusal
from ralph_server.core.results import tolerance
from ralph_server.core.run import events as ev
from ralph_server.core.run.kind import RunKind
from ralph_server.core.settings.spec import RunSpec
from ralph_server.core.state.run import RunState
from ralph_server.ecosystems.syntax.test_functions import spellings
from ralph_server.runner import sandbox, secrets
from ralph_server.runner.checks import agent_keys, validation
from ralph_server.runner.files import workdir
from ralph_server.verify.checks.check import Check
from ralph_server.verify.checks.check_run import CheckRun
from ralph_server.verify.checks.check_runner import CheckRunner


class _NoJournal:
    def emit(self, event: ev.Event) -> None:
        """Drop the event."""


async def survey(spec: RunSpec) -> list[CheckRun]:
    """Return what the checks give on today's files. Refuse a check whose program is missing."""
    started = ev.RunStarted(kind=RunKind.VERIFY, spec=spec, message="")
    has_sandbox, _ = await sandbox.choose(spec)
    policy = await sandbox.policy_for(RunState("", started)) if has_sandbox else None
    environment = dataclasses.replace(workdir.environment(spec.project), policy=policy)
    redact, withheld = secrets.redactor_for_start(started, None), agent_keys.withheld(spec)
    runner = CheckRunner(
        lambda: environment, spec.verify, time.time(), redact, _NoJournal(), withheld
    )
    tolerate = tolerance.pattern(spellings(spec.tolerate))
    runs = [
        await runner.run_baseline(Check(command, tolerate=tolerate))
        for command in spec.verify.commands
    ]
    for run in runs:
        if program := validation.missing_program(run.result):
            raise Refusal(
                f"The check `{run.result.command}` cannot run: {program} is not on PATH. "
                "Install it, or give another check."
            )
    return runs
