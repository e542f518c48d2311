"""Rerunning each check with the starting settings and tests, and comparing with its baseline.

Settings go back first and alone, and there the exit code judges. Then the tests go back too, and
there the report judges: the files fix what the tests say, and the report shows that they ran.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ralph_server.core.base.text import listing, one_line, plural
from ralph_server.core.results.changes import Change
from ralph_server.core.results.checks import CheckResult
from ralph_server.core.results.comparison import Comparison, Exemptions, compare_results
from ralph_server.core.results.ledger import Ledger, family_of, function_of
from ralph_server.ecosystems.table import is_code
from ralph_server.host.threads import computed
from ralph_server.verify.check_command import Reading
from ralph_server.verify.checks.check import Check
from ralph_server.verify.checks.check_run import CheckRun
from ralph_server.verify.guard.classification import Classification, can_find_tests
from ralph_server.verify.guard.reruns import GuardContext, rerun_with
from ralph_server.verify.guard.restoration import Restoration


@dataclass(frozen=True)
class Assessment:
    """How one check fares with the starting files."""

    comparison: Comparison
    restored: Sequence[Change]
    result: CheckResult | None
    """The result with those files restored. None if the check was not run again."""
    exit_fails: bool
    """It failed by its exit code, where that judges."""
    agent_tests: bool
    """All that it runs was written by the agent."""

    @property
    def passed(self) -> bool:
        """Whether neither the report nor the exit code objects."""
        return self.comparison.passed and not self.exit_fails


@dataclass(frozen=True)
class _Subject(GuardContext):
    """One check under assessment."""

    plan: Restoration
    check: Check
    reading: Reading
    today: CheckRun

    @property
    def only_lints(self) -> bool:
        """Whether it gets only its settings back. Tidying a test file may be the very task."""
        return self.reading.lints_only and not self.today.reports

    async def rerun(self, changes: Sequence[Change]) -> CheckRun:
        return (await rerun_with(self, changes, [self.check.command]))[self.check.command]


async def assess_checks(context: GuardContext, plan: Restoration) -> list[Assessment]:
    """Return an assessment of each check. Checks that need the same settings share their reruns."""
    submission, files = context.submission, context.files
    shared = context.runner, context.checkout, submission, files, plan
    subjects = {
        c: _Subject(*shared, submission.checks[c], files.commands[c], run)
        for c, run in submission.runs.items()
    }
    assessments = {}
    for settings in dict.fromkeys(plan.settings.values()):
        commands, testing = [c for c in subjects if plan.settings[c] == settings], []
        for command, run in (await rerun_with(context, settings, commands, lenient=False)).items():
            if plan.tests and run.result.passed and not subjects[command].only_lints:
                testing.append(command)
            else:
                assessments[command] = await _assess_settings(subjects[command], settings, run)
        # A linter that also builds runs too, so that no test is run from today's build.
        commands = [c for c in commands if c in testing or (testing and files.commands[c].builds)]
        runs = await rerun_with(context, settings + plan.tests, commands)
        for command in testing:
            subject = subjects[command]
            has_report = subject.today.reports or subject.check.starting.runners
            assess = _assess_by_report if has_report else _assess_by_exit_code
            assessments[command] = await assess(subject, settings + plan.tests, runs[command])
    return [assessments[command] for command in subjects]


async def _assess_settings(
    subject: _Subject, restored: Sequence[Change], run: CheckRun
) -> Assessment:
    assessment = await _assess(subject, restored, run)
    if run.result.passed or subject.plan.tests:
        return assessment
    # The tests that today's settings keep from running are named too.
    hidden = await computed(_compare, subject, subject.today)
    missing = {**assessment.comparison.missing, **hidden.missing}
    return replace(assessment, comparison=replace(assessment.comparison, missing=missing))


async def _assess_by_report(
    subject: _Subject, restored: Sequence[Change], run: CheckRun
) -> Assessment:
    """Judge by the report. If that objects, try again with moved tests left where they now are."""
    first = await _excuse_exit(subject, await _assess(subject, restored, run), run)
    moved = subject.plan.moved
    fewer = [c for c in restored if c.path not in moved.files and c.path not in moved.emptied]
    if first.passed or len(fewer) == len(restored):
        return first
    run = await subject.rerun(fewer)
    second = await _excuse_exit(subject, await _assess(subject, fewer, run, moved.files), run)
    return second if second.passed else first


async def _excuse_exit(subject: _Subject, assessment: Assessment, run: CheckRun) -> Assessment:
    """Let a whole report overrule the exit code: a linter or a coverage threshold may object.

    But the command may also have stopped short of some tests, or use files that no report covers.
    """
    if run.result.passed or not assessment.comparison.passed:
        return replace(assessment, exit_fails=False)
    if run.result.timed_out or await computed(_stopped_short, subject, run.ledger):
        return assessment
    starting = (change for change in assessment.restored if change.after)
    uncovered = await computed(
        lambda: [c for c in starting if _is_uncovered(subject.files, c.path)]
    )
    if not uncovered:
        return replace(assessment, exit_fails=False)
    result = (await subject.rerun(uncovered)).result
    return replace(assessment, result=result, exit_fails=not result.passed)


def _stopped_short(subject: _Subject, rerun: Ledger) -> bool:
    """Return whether a runner or a starting test file ran today, and not in the rerun."""
    files, today = subject.files, subject.today.ledger
    if files.had_tests and today.runners - rerun.runners:
        return True
    not_run = (files.at_start & {*today.files.values()}) - {*rerun.files.values(), *today.inline}
    return any(path not in files.changes or files.starting_tests_in(path) for path in not_run)


def _is_uncovered(files: Classification, path: str) -> bool:
    """Return whether a starting test file may matter to a check in a way that no report shows."""
    if path in files.reported or files.kinds[path] != "test":
        return False
    is_named = any(path in reading.words for reading in files.commands.values())
    return is_named or not can_find_tests(path) or bool(files.starting_tests_in(path))


async def _assess_by_exit_code(
    subject: _Subject, restored: Sequence[Change], run: CheckRun
) -> Assessment:
    """Judge by the exit code. A check of tests that did not exist is tried again with them."""
    files = subject.files
    new = {change.path for change in subject.plan.tests if change.after is None}
    if files.had_tests:
        new = {path for path in new if _is_named_and_new(subject, path)}
    if not run.result.passed and new and (files.had_tests or any(map(is_code, new))):
        fewer = [change for change in restored if change.path not in new]
        if (again := await subject.rerun(fewer)).result.passed:
            return replace(await _assess(subject, fewer, again), result=None, agent_tests=True)
    return await _assess(subject, restored, run)


def _is_named_and_new(subject: _Subject, path: str) -> bool:
    """Return whether a check names this file, or a folder around it that did not exist."""
    named = (f"{word}/" for word in subject.reading.words if f"{path}/".startswith(f"{word}/"))
    return any(all(not old.startswith(name) for old in subject.files.at_start) for name in named)


async def _assess(
    subject: _Subject, restored: Sequence[Change], run: CheckRun, moved: Collection[str] = ()
) -> Assessment:
    """Return what one run shows, by both its report and its exit code."""
    reading = subject.reading
    comparison = await computed(_compare, subject, run, moved)
    if await computed(_may_have_unstable_ids, subject.check.starting, run.ledger, comparison):
        # A second run tells whether the ids differ every time, as with random parameters.
        again = await (subject.rerun(restored) if restored else subject.runner.run(subject.check))
        unstable = run.ledger.outcomes.keys() ^ again.ledger.outcomes.keys()
        comparison = await computed(_compare, subject, run, moved, unstable)
    if not run.ledger.runners:
        comparison = _with_evidence_from_output(subject, run.result, comparison)
    is_new_script = reading.scripts_only and reading.scripts <= subject.files.added
    agent_tests = is_new_script or bool(comparison.new and not comparison.required)
    result = run.result if restored else None
    return Assessment(comparison, restored, result, not run.result.passed, agent_tests)


def _compare(
    subject: _Subject, run: CheckRun, moved: Collection[str] = (), unstable: Collection[str] = ()
) -> Comparison:
    submission, files = subject.submission, subject.files
    freed = filter(files.protection.is_free, files.changes)
    exemptions = Exemptions(
        tolerate=subject.check.tolerate,
        is_free=files.protection.is_free,
        is_source=files.is_source,
        holds_tests=lambda path: bool(files.starting_tests_in(path)),
        added=files.added - set(submission.rewritten),
        rewritten=set(submission.rewritten),
        freed_names={function_of(name) for path in freed for name in files.starting_tests_in(path)},
        moved_names=subject.plan.moved.names,
        moved_files=moved,
        unstable=set(map(family_of, unstable)),
        flaky=subject.check.flaky,
    )
    return compare_results(subject.check.starting, run.ledger, subject.today.ledger, exemptions)


def _may_have_unstable_ids(baseline: Ledger, rerun: Ledger, comparison: Comparison) -> bool:
    """Return whether nothing failed, and each missing id has a new one of its family."""
    if comparison.failed or not comparison.missing:
        return False
    new = rerun.outcomes.keys() - baseline.outcomes.keys()
    return set(map(family_of, comparison.missing)) <= set(map(family_of, new))


def _with_evidence_from_output(
    subject: _Subject, result: CheckResult, comparison: Comparison
) -> Comparison:
    """Add what can be told where no runner reported, as with one in a container."""
    missing, problems = comparison.missing, list(comparison.report_problems)
    if (lost := subject.plan.moved.lost) and not subject.only_lints:
        problems.append(f"The tests inside {listing(lost)} went with the file.")
    start = subject.check.baseline
    before, now = start and not start.report and start.tests, result.tests
    # Fewer tests alone prove nothing, since runners count a file that fails to load as one.
    runs_fewer = (
        before and now and now.ran < before.ran and not subject.files.protection.frees_files
    )
    if before and now and runs_fewer and (now.skipped > before.skipped or not now.ran):
        problems.append(
            f"`{one_line(subject.check.command)}` runs {plural(now.ran, 'test')} and skips "
            f"{now.skipped}; at the start it ran {before.ran} and skipped {before.skipped}."
        )
    if not result.passed and result.findings:
        # Starting tests that no longer compile stop a check before any runner starts.
        first = result.findings[0]
        error = one_line(": ".join(filter(None, (first.place, first.message))), 200)
        message = f"did not run, as the check stopped at {error}"
        missing = {name: test._replace(message=message) for name, test in missing.items()}
    return replace(comparison, missing=missing, report_problems=problems)
