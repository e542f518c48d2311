"""What the baseline shows to be wrong with the checks themselves, before anything is spent."""

import re
from collections.abc import Sequence

from ralph_server.core.base import advice
from ralph_server.core.base.text import listing, one_line
from ralph_server.core.results import tolerance
from ralph_server.core.results.checks import CheckResult
from ralph_server.core.settings.spec import RunSpec
from ralph_server.ecosystems.syntax.test_functions import spellings
from ralph_server.verify.checks.check_run import Checked

_NOT_FOUND = re.compile(
    r"(?<!\S)(\S{1,300}): (?:command )?not found"
    r"|'([^\s']{1,300})(?: [^'\n]{0,300})?' (?:is not recognized )?as an internal or"
    r"|^([Pp]ython) was not found",  # The stub that Windows has until Python is installed.
    re.M,
)


def reason(spec: RunSpec, baseline: Sequence[Checked]) -> str | None:
    """Why the run cannot go on with these checks, and how to mend that."""
    for checked in baseline:
        result, name = checked.result, f"The check `{checked.result.command}`"
        if program := _missing_program(result):
            return (
                f"{name} cannot run: {program} is not on PATH. "
                f"Install it and resume, or {advice.OTHER_CHECK()}"
            )
        if checked.foreign:
            return (
                f"{name} loads {checked.foreign}, from another checkout, so it would not test this "
                "folder's code. Give this folder an environment of its own, not a link to "
                "another's, install the project into it from here, and resume."
            )
        if checked.stops_short:
            return (
                f"{name} has several commands, and its test runner cannot be made to pass over a "
                "failure, so the commands after it would never run. To tolerate tests, resume "
                f"with {advice.APART()}"
            )
        if (spec.tolerate or spec.tolerate_failing) and result.failed_tests and not result.report:
            return (
                f"{name} gives no report of each test, so none of its tests can be tolerated. Have "
                f"it write JUnit XML and {advice.NAME_REPORT()} or leave those tests out."
            )
    return None


def warnings(spec: RunSpec, baseline: Sequence[Checked]) -> list[str]:
    found = []
    ids = (test for checked in baseline for test in checked.ledger.outcomes)
    if spec.tolerate and (unknown := tolerance.unmatched(spec.tolerate, ids, spellings)):
        failing = [test for checked in baseline for test in checked.result.failed_tests]
        hint = f" Failing now: {listing([one_line(test, 200) for test in failing], 3)}."
        names = listing([one_line(name, 200) for name in unknown])
        found.append(
            f"To be tolerated, but no check has such a test: {names}.{hint * bool(failing)}"
        )
    runners = {runner for checked in baseline for runner in checked.ledger.runners}
    if spec.verify.reports and not runners:
        found.append(f"No check wrote a report that matches {listing(spec.verify.reports)}.")
    return found


def _missing_program(result: CheckResult) -> str | None:
    """The word of the command that the shell did not find on PATH."""
    if not result.lacks_program:
        return None
    words = re.split(r"""[\s;&|()'"]+""", result.command)
    missing = (sh or cmd or stub.lower() for sh, cmd, stub in _NOT_FOUND.findall(result.output))
    return next((word for word in missing if word in words and not {*"/\\"} & {*word}), None)
