"""What the baseline shows to be wrong with the checks themselves, before anything is spent."""

import re
from collections.abc import Sequence

from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.text import listing, one_line
from ralph_server.core.results import tolerance
from ralph_server.core.results.checks import CheckResult
from ralph_server.core.run.ending import Ending
from ralph_server.core.settings.spec import RunSpec
from ralph_server.ecosystems.syntax.test_functions import spellings
from ralph_server.runner import sandbox
from ralph_server.runner.run import Run
from ralph_server.verify.checks.check_run import CheckRun

_NOT_FOUND = re.compile(
    r"(?<!\S)(\S{1,300}): (?:command )?not found"
    r"|'([^\s']{1,300})(?: [^'\n]{0,300})?' (?:is not recognized )?as an internal or"
    r"|^([Pp]ython) was not found",  # The stub that Windows has until Python is installed.
    re.M,
)


def ending(spec: RunSpec, baseline: Sequence[CheckRun]) -> Ending | None:
    """Return an ending if the run cannot go on with these checks, with how to mend that."""
    problem = next(filter(None, (_problem(spec, run) for run in baseline)), None)
    return Ending.of("failed", "check_error", problem) if problem else None


def closed_path(run: Run, baseline: Sequence[CheckRun]) -> Ending | None:
    """Return an ending if a check failed on a path that the sandbox closes.

    Where tests failed, only their messages count. A tool's warning beside them is not the cause.
    This is read from a tool's words and may be wrong, so a resume is not stopped for the same path.
    """
    told = run.state.resumed_from.facts if run.state.resumed_from else ()
    way_on = "If that is not why it fails, just resume." if run.state.kind.has_agent else None
    for result in (checked.result for checked in baseline if not checked.result.passed):
        messages = "\n".join(finding.message for finding in result.findings if finding.name)
        said = messages or result.output
        cause = sandbox.denial(run.policy, run.workdir, result.command, said)
        if cause and cause.text not in (fact.text for fact in told):
            return Ending.of("failed", "check_error", cause, way_on)
    return None


def _problem(spec: RunSpec, run: CheckRun) -> Fact | None:
    result, name = run.result, f"The check `{run.result.command}`"
    if program := missing_program(result):
        return Fact(
            f"{name} cannot run: {program} is not on PATH. Install it and resume, or",
            Advice.OTHER_CHECK(),
        )
    if run.foreign:
        return Fact(
            f"{name} loads {run.foreign}, from another checkout, so it would not test this "
            "folder's code. Give this folder an environment of its own, not a link to "
            "another's, install the project into it from here, and resume."
        )
    if run.stops_short:
        return Fact(
            f"{name} has several commands, and its test runner cannot be made to pass over a "
            "failure, so the commands after it would never run. To tolerate tests, resume with",
            Advice.SEPARATE_CHECKS(),
        )
    if (spec.tolerate or spec.tolerate_failing) and result.failed_tests and not result.report:
        return Fact(
            f"{name} gives no report of each test, so none of its tests can be tolerated. Have "
            "it write JUnit XML and",
            Advice.NAME_REPORT(),
        )
    return None


def warnings(spec: RunSpec, baseline: Sequence[CheckRun]) -> list[str]:
    """Return a warning for each setting about the checks that matched nothing."""
    found = []
    ids = (test for checked in baseline for test in checked.ledger.outcomes)
    if spec.tolerate and (unknown := tolerance.unmatched(spec.tolerate, ids, spellings)):
        failing = [test for checked in baseline for test in checked.result.failed_tests]
        hint = f" Failing now: {listing([one_line(test, 200) for test in failing], 3)}."
        names = listing([one_line(name, 200) for name in unknown])
        found.append(
            f"To be tolerated, but no check has such a test: {names}.{hint if failing else ''}"
        )
    runners = {runner for checked in baseline for runner in checked.ledger.runners}
    if spec.verify.reports and not runners:
        found.append(f"No check wrote a report that matches {listing(spec.verify.reports)}.")
    return found


def missing_program(result: CheckResult) -> str | None:
    """The word of the command that the shell did not find on PATH."""
    if not result.lacks_program:
        return None
    words = re.split(r"""[\s;&|()'"]+""", result.command)
    missing = (sh or cmd or stub.lower() for sh, cmd, stub in _NOT_FOUND.findall(result.output))
    return next((word for word in missing if word in words and not {*"/\\"} & {*word}), None)
