"""Work that only added tests: telling it from other work, and judging it where no copy can."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ralph_server.core.results.changes import Change
from ralph_server.core.results.checks import Finding
from ralph_server.core.results.comparison import find_regressions
from ralph_server.ecosystems.syntax.test_functions import find_tests
from ralph_server.host.threads import computed
from ralph_server.verify.checkout.checkout import CannotJudge
from ralph_server.verify.guard.assessment import Assessment, assess_checks
from ralph_server.verify.guard.reruns import GuardContext, rerun_with
from ralph_server.verify.guard.restoration import Restoration
from ralph_server.verify.guard.submission import Submission


async def more_than_added_tests(submission: Submission, plan: Restoration) -> list[Change]:
    """Return the changes to settings, and those to tests that are more than new files or tests."""
    settings = dict.fromkeys(change for changes in plan.settings.values() for change in changes)
    # A file such as conftest.py goes back with the tests, and is a setting all the same.
    settings |= {c: None for c in plan.tests if submission.protection.role(c.path) == "config"}
    edited = [change for change in plan.tests if change.after and change not in settings]
    texts = await submission.store.read({e.blob for c in edited for e in (c.before, c.after) if e})

    def only_adds(back: Change) -> bool:
        if not (back.before and back.after):
            return False
        old, new = (texts[e.blob].decode(errors="replace") for e in (back.after, back.before))
        return _lines(_without_new_tests(back.path, old, new)) == _lines(old.split("\n"))

    changed = await computed(lambda: [back for back in edited if not only_adds(back)])
    return [back.reversed() for back in (*settings, *changed)]


async def assess_in_place(
    context: GuardContext, plan: Restoration, cause: CannotJudge
) -> list[Assessment]:
    """Judge each check by its run in the workdir, and by the failures that the copy did show.

    A starting test that passes there with the added tests, and fails without them, has failed.
    """
    runs, is_free = context.submission.runs, context.files.protection.is_free
    nothing = replace(plan, settings=dict.fromkeys(runs, ()), tests=())
    assessments = []
    for command, one in zip(runs, await assess_checks(context, nothing), strict=True):
        # One check that no copy can run must not excuse the others.
        found = cause.regressions if len(runs) == 1 else await _regressions(context, plan, command)
        files = runs[command].ledger.files
        failed = {test: why for test, why in found.items() if not is_free(files.get(test, test))}
        comparison = replace(one.comparison, failed={**one.comparison.failed, **failed})
        objecting = replace(one, comparison=comparison, restored=plan.tests)
        assessments.append(objecting if failed else one)
    return assessments


async def _regressions(
    context: GuardContext, plan: Restoration, command: str
) -> Mapping[str, Finding]:
    today = context.submission.runs[command]
    if not today.reports:
        return {}
    try:
        run = (await rerun_with(context, plan.tests, [command]))[command]
    except CannotJudge as cause:
        return cause.regressions
    return find_regressions(run.ledger, today.ledger)


def _without_new_tests(path: str, old: str, new: str) -> list[str]:
    """A second test of one name would replace the first, so it is not a new one."""
    known = {test.name for test in find_tests(path, old)}
    added = [test for test in find_tests(path, new) if test.name not in known]
    gone = {number for test in added for number in range(test.line, test.end_line + 1)}
    return [line for number, line in enumerate(new.split("\n"), 1) if number not in gone]


def _lines(lines: Sequence[str]) -> list[str]:
    return [line.rstrip() for line in lines if line.strip()]
