"""Running checks with some of the starting files back in place."""

import itertools
import re
from collections.abc import Sequence

from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.ecosystems.table import is_code
from ralph_server.host.threads import computed
from ralph_server.verify import swap
from ralph_server.verify.checks.check_run import Checked
from ralph_server.verify.checks.check_runner import CheckRunner
from ralph_server.verify.guard.submission import Submission


class Trials:
    def __init__(
        self, runner: CheckRunner, submission: Submission, purpose: ev.SwapPurpose = "tests"
    ) -> None:
        self._purpose = purpose
        self._runner = runner
        self._submission = submission
        self.today = submission.runs
        self.disturbed: set[str] = set()
        """The files that someone changed while they were swapped."""

    async def run(
        self, back: Sequence[Change], commands: Sequence[str], *, lenient: bool = True
    ) -> dict[str, Checked]:
        """Unless it is `lenient`, a check fails if a test that it names is not there."""
        if not (back and commands):
            return {command: self.today[command] for command in commands}
        recorder, store = self._runner.recorder, self._submission.store
        recorder.emit(ev.PhaseChanged(phase="guard"))
        async with swap.swapped(recorder, store, back, self._purpose) as changed:
            results = {command: await self._check(command, back, lenient) for command in commands}
        put_in = {change.path: change.after for change in back}
        for path, data in changed.items():
            entry = put_in[path]
            before = (await store.read([entry.blob]))[entry.blob] if entry and data else b""
            tidied = await computed(_only_tidied, path, before, data or b"")
            if not (data and tidied):
                self.disturbed.add(path)
        return results

    async def _check(self, command: str, back: Sequence[Change], lenient: bool) -> Checked:
        submission, today = self._submission, self.today[command]
        check = submission.checks[command]
        checked = await self._runner.run(check, go_on=True, lenient=lenient)
        if (
            today.reports is None
            or checked.result.timed_out
            or (checked.result.failed_tests and checked.reports)
        ):
            return checked
        # Something may have stopped the command short of a runner, such as a linter that dislikes
        # an old test. A runner of built files is of no use alone: they hold today's tests.
        reached = checked.reports.calls if checked.reports else []
        left = [call for call in today.reports.calls if not any(map(call.is_like, reached))]
        stored = set(await submission.store.paths(submission.tree)) if left else set()
        left = [call for call in left if call.files <= stored]
        if not left:
            return checked
        gone = {submission.store.workdir / change.path for change in back if change.after is None}
        reports = checked.reports or today.reports.empty()
        alone = (call.without(gone) for call in left)
        await self._runner.call_alone(check, filter(None, alone), reports, go_on=True, lenient=True)
        return Checked(checked.result, reports if reports.ledger.runners else checked.reports)


def _only_tidied(path: str, before: bytes, after: bytes) -> bool:
    """As by a formatter that the check runs: the same words and operators, in the same order."""
    words = ((w[0] for w in re.finditer(rb"""\w+|[^\w\s"'(),;]""", t)) for t in (before, after))
    return is_code(path) and all(old == new for old, new in itertools.zip_longest(*words))
