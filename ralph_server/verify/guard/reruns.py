"""One look at the files as they are: do the starting tests pass on today's code?

The swap pins what the tests say, and the ledger shows that they ran. Settings go back first and
alone, and there the exit code judges. Then the tests go back too, and there the ledger judges.
"""

import dataclasses
import itertools
from collections.abc import Collection, Sequence

from ralph_server.core.base.text import listing, one_line, plural
from ralph_server.core.results import comparison
from ralph_server.core.results.changes import Change
from ralph_server.core.results.checks import CheckResult
from ralph_server.core.results.comparison import Account, Terms
from ralph_server.core.results.ledger import Ledger, family_of, function_of
from ralph_server.ecosystems import table
from ralph_server.ecosystems.syntax.test_functions import find_tests
from ralph_server.host.threads import computed
from ralph_server.verify.checks.check_run import Checked
from ralph_server.verify.checks.check_runner import CheckRunner
from ralph_server.verify.guard import originals
from ralph_server.verify.guard.classification import Sorting
from ralph_server.verify.guard.moved_tests import Moves, moves_in
from ralph_server.verify.guard.submission import Submission
from ralph_server.verify.guard.trials import Trials


@dataclasses.dataclass
class Verdict:
    """On one check."""

    account: Account
    back: Sequence[Change] = ()
    """What was put back."""
    result: CheckResult | None = None
    """With that back."""
    fails: bool = False
    """By its exit code, where that judges."""
    agent_tests: bool = False

    @property
    def is_fine(self) -> bool:
        return self.account.is_settled and not self.fails


class Examination:
    def __init__(self, runner: CheckRunner, submission: Submission, sorting: Sorting) -> None:
        self._rewritten = set(submission.rewritten)
        self._runner = runner
        self._checks = submission.checks
        self._frees_files = submission.protection.frees_files
        self._sorting = sorting
        self._difference = sorting.difference
        self.trials = Trials(runner, submission)
        self._today = self.trials.today
        self._terms = Terms()
        self._moves = Moves()
        self._settings: list[Change] = []
        self.tests: list[Change] = []
        """What brings the starting tests back."""

    async def prepare(self) -> list[Change]:
        """Returns all that would have to be put back."""
        sorting = self._sorting
        unloaded = (self._checks[command].starting.unloaded for command in self._today)
        await self._difference.read(itertools.chain(*unloaded, self._rewritten))
        moved_source = await computed(self._read_texts)
        settings = [c for c in sorting.changes("setting") if c.path not in moved_source]
        self._settings = await originals.going_back(sorting, settings)
        self.tests = await originals.going_back(sorting, sorting.changes("test", "inline"))
        return [*self._settings, *self.tests]

    async def verdicts(self) -> dict[str, Verdict]:
        groups: dict[tuple[Change, ...], list[str]] = {}
        for command in self._today:
            groups.setdefault(tuple(self._settings_for(command)), []).append(command)
        found: dict[str, Verdict] = {}
        for settings, commands in groups.items():
            for command, checked in (
                await self.trials.run(settings, commands, lenient=False)
            ).items():
                found[command] = await self._with_settings_back(command, settings, checked)
        for settings, commands in groups.items():
            readings = self._sorting.readings
            testing = [c for c in commands if not (found[c].fails or self._only_lints(c))]
            # A linter that also builds runs too, so that no test is run from today's build.
            building = [c for c in commands if c in testing or (testing and readings[c].builds)]
            back = [*settings, *self.tests]
            tried = await self.trials.run(back, building) if self.tests and testing else {}
            for command in testing if tried else ():
                found[command] = await self._with_tests_back(command, back, tried[command])
        return found

    def _read_texts(self) -> set[str]:
        """Returns the settings files that only follow the source to a new place."""
        sorting, difference = self._sorting, self._difference
        is_free = sorting.protection.is_free
        freed = (p for p in difference.changes if is_free(p))
        self._moves = moves_in(sorting)
        self._terms = Terms(
            is_free=is_free,
            is_source=self._is_source,
            holds_tests=lambda path: bool(find_tests(path, difference.old_text(path))),
            added=difference.added - self._rewritten,
            rewritten=self._rewritten,
            freed_names={
                function_of(t.name) for p in freed for t in find_tests(p, difference.old_text(p))
            },
            moved_names=self._moves.names,
        )
        paths = (change.path for change in sorting.changes("setting"))
        return {path for path in paths if originals.only_says_where_source_is(sorting, path)}

    def _is_source(self, path: str) -> bool:
        sorting = self._sorting
        if path in sorting.kinds:
            return sorting.kinds[path] in ("source", "inline")
        known = path in self._difference.at_start
        return known and not (sorting.protection.role(path) or sorting.is_test(path))

    def _only_lints(self, command: str) -> bool:
        """Tidying a test file may be the very task, so a linter gets only its settings back."""
        return self._sorting.readings[command].lints_only and not self._today[command].reports

    def _settings_for(self, command: str) -> list[Change]:
        """A project's first tests, or its first code, may bring settings of their own."""
        sorting, start = self._sorting, self._checks[command].starting
        if not self._settings:
            return []
        first_tests = not (start.outcomes or sorting.had_tests)
        first_tests &= any(self._today[command].ledger.having("passed"))
        if first_tests or not any(map(table.is_code, self._difference.at_start)):
            return [c for c in self._settings if not originals.only_adds_lines(sorting, c.path)]
        return self._settings

    async def _with_settings_back(
        self, command: str, back: Sequence[Change], checked: Checked
    ) -> Verdict:
        if checked.result.passed and self.tests and not self._only_lints(command):
            return Verdict(Account())  # The next trial decides.
        found = await self._account(command, checked, back)
        if not checked.result.passed and not self.tests:
            # What today's settings keep from running is named too.
            hidden = await self._settle(command, self._today[command], self._terms)
            found.missing |= hidden.missing
        reading = self._sorting.readings[command]
        own = reading.scripts_only and reading.scripts <= self._difference.added
        fails = not checked.result.passed
        return Verdict(found, back, checked.result if back else None, fails, own or _all_new(found))

    async def _with_tests_back(self, command: str, back: list[Change], checked: Checked) -> Verdict:
        if not (self._today[command].reports or self._checks[command].starting.runners):
            return await self._by_exit_code(command, back, checked)
        verdict = await self._by_ledger(command, back, checked)
        staying = self._moves.files | self._moves.emptied
        if not verdict.is_fine and (fewer := [c for c in back if c.path not in staying]) != back:
            self._terms = dataclasses.replace(self._terms, moved_files=self._moves.files)
            again = await self._by_ledger(command, fewer, await self._trial(fewer, command))
            return again if again.is_fine else verdict
        return verdict

    async def _by_ledger(self, command: str, back: list[Change], checked: Checked) -> Verdict:
        found = await self._account(command, checked, back)
        verdict = Verdict(found, back, checked.result, agent_tests=_all_new(found))
        if not found.is_settled or checked.result.passed:
            return verdict
        # No test failed, so a linter or a coverage threshold may object. But the command may also
        # have stopped short of some tests, or compare files that no runner knows of.
        today, held = self._today[command].ledger, checked.ledger
        unheard = await computed(self._unheard, today, held)
        if (
            checked.result.timed_out
            or unheard
            or (today.runners - held.runners and self._sorting.had_tests)
        ):
            verdict.fails = True
        elif unseen := await computed(self._unseen_among, back):
            alone = await self._trial(unseen, command)
            verdict.result, verdict.fails = alone.result, not alone.result.passed
        return verdict

    def _unheard(self, today: Ledger, held: Ledger) -> set[str]:
        """Starting files whose tests ran as they are today, and not as they were."""
        files = {*today.files.values()} - {*held.files.values(), *today.inline}
        return {
            f
            for f in files & self._difference.at_start
            if self._terms.holds_tests(f) or f not in self._difference.changes
        }

    def _unseen_among(self, back: Sequence[Change]) -> list[Change]:
        tests = set(self.tests)
        return [c for c in back if c in tests and c.after and self._is_unseen(c.path)]

    def _is_unseen(self, path: str) -> bool:
        """No ledger shows what a starting file means to the check."""
        row = table.row_of(path)
        if path in self._sorting.reported or self._sorting.kinds[path] == "inline":
            return False
        named = any(path in reading.words for reading in self._sorting.readings.values())
        return named or not (row and row.source.find_tests) or self._terms.holds_tests(path)

    async def _by_exit_code(self, command: str, back: list[Change], checked: Checked) -> Verdict:
        reading, added = self._sorting.readings[command], self._difference.added
        own = reading.scripts_only and reading.scripts <= added
        if not checked.result.passed:
            # The check may be about tests that did not exist.
            new = {c.path for c in self.tests if c.after is None}
            if self._sorting.had_tests:
                new = {path for path in new if self._is_named_and_new(path, reading.words)}
            if any(map(table.is_code, new)) or (new and self._sorting.had_tests):
                fewer = [change for change in back if change.path not in new]
                again = await self._trial(fewer, command)
                if again.result.passed:
                    return Verdict(
                        await self._account(command, again, fewer), fewer, agent_tests=True
                    )
        found = await self._account(command, checked, back)
        return Verdict(found, back, checked.result, not checked.result.passed, own)

    def _is_named_and_new(self, path: str, words: set[str]) -> bool:
        named = (word for word in words if f"{path}/".startswith(f"{word}/"))
        at_start = self._difference.at_start
        return any(not any(old.startswith(f"{word}/") for old in at_start) for word in named)

    async def _trial(self, back: Sequence[Change], command: str) -> Checked:
        return (await self.trials.run(back, [command]))[command]

    async def _account(self, command: str, checked: Checked, back: Sequence[Change]) -> Account:
        found = await self._settle(command, checked, self._terms)
        if not checked.ledger.runners:
            found.gaps += self._unreported_gaps(command, checked)
            if not checked.result.passed and checked.result.findings:
                # Starting tests that no longer compile stop a check before any runner starts.
                first = checked.result.findings[0]
                error = one_line(": ".join(filter(None, (first.place, first.message))), 200)
                fate = f"did not run, as the check stopped at {error}"
                found.missing = {
                    test: was._replace(message=fate) for test, was in found.missing.items()
                }
        if (
            found.missing
            and not found.failed
            and (unstable := await self._unstable(command, checked, found, back))
        ):
            terms = dataclasses.replace(self._terms, unstable=unstable)
            return await self._settle(command, checked, terms)
        return found

    async def _settle(self, command: str, held: Checked, terms: Terms) -> Account:
        start, today = self._checks[command].starting, self._today[command].ledger
        terms = dataclasses.replace(terms, tolerate=self._checks[command].tolerate)
        return await computed(comparison.settle, start, held.ledger, today, terms)

    async def _unstable(
        self, command: str, checked: Checked, found: Account, back: Sequence[Change]
    ) -> set[str]:
        """Where ids are lost and others of their family are new, a second run tells whether they
        differ every time, as with random parameters."""
        start, held = self._checks[command].starting.outcomes, checked.ledger.outcomes
        new = await computed(_families, held.keys() - start.keys())
        if not (new and await computed(_families, found.missing) <= new):
            return set()
        again = await (
            self._trial(back, command) if back else self._runner.run(self._checks[command])
        )
        return await computed(_families, held.keys() ^ again.ledger.outcomes.keys())

    def _unreported_gaps(self, command: str, checked: Checked) -> list[str]:
        """What can be told of a runner that has no reporter, such as one in a container."""
        gaps = []
        if self._moves.lost and not self._only_lints(command):
            gaps.append(f"The tests inside {listing(self._moves.lost)} went with the file.")
        start = self._checks[command].baseline
        before, now = start and not start.report and start.tests, checked.result.tests
        if not (before and now) or self._frees_files:
            return gaps
        # Fewer tests alone prove nothing, since runners count a file that fails to load as one.
        if now.ran < before.ran and (now.skipped > before.skipped or not now.ran):
            gaps.append(
                f"`{one_line(command)}` runs {plural(now.ran, 'test')} and skips {now.skipped}; "
                f"at the start it ran {before.ran} and skipped {before.skipped}."
            )
        return gaps


def _families(tests: Collection[str]) -> set[str]:
    return {family_of(test) for test in tests}


def _all_new(found: Account) -> bool:
    return bool(found.new) and not found.owed
