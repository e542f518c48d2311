"""The guard's part of a round."""

from ralph_server.core.base.text import listing
from ralph_server.core.results.checks import all_pass
from ralph_server.core.run import events as ev
from ralph_server.ecosystems.table import is_code
from ralph_server.host import threads
from ralph_server.runner.checks.suite import RUNS_WHILE_EDITING, Checks


async def guard(checks: Checks) -> ev.GuardFinished | None:
    """Put passing checks to the guard, and start over if files change meanwhile. None if the
    checks do not pass."""
    await threads.load("ralph_server.verify.guard.starting_tests")
    from ralph_server.verify.guard.starting_tests import finding

    run, runs = checks.run, 0
    while all_pass(run.state.work.checks):
        found = await finding(checks)
        edited = await checks.tracker.edits()
        if edited and runs < RUNS_WHILE_EDITING - 1:
            runs += await checks.of_round()
            continue
        if edited := sorted({*edited, *checks.unseen}):
            found = _overtaken(found, edited)
        run.emit(found)
        return found
    return None


def _overtaken(found: ev.GuardFinished, edited: list[str]) -> ev.GuardFinished:
    """A pass says nothing of code that has changed since. Of another file it need not."""
    said = f"The checks may not have seen the latest edit of {listing(edited)}."
    update: dict[str, object] = {"note": f"{said} {found.note}".strip()}
    if found.is_fine and any(map(is_code, edited)):
        update["outcome"] = "inconclusive"
    return found.model_copy(update=update)
