"""Running the new tests on the starting source. One that passes there shows nothing of the work."""

from ralph_server.core.results.changes import Change, Entry
from ralph_server.host.threads import computed
from ralph_server.verify.checks.check_runner import CheckRunner
from ralph_server.verify.guard import mixed
from ralph_server.verify.guard.classification import Sorting
from ralph_server.verify.guard.submission import Submission
from ralph_server.verify.guard.trials import Trials


async def failing_at_start(
    runner: CheckRunner, submission: Submission, sorting: Sorting, new: set[str]
) -> int | None:
    """None if it cannot be tried: the user is at work on the source."""
    store, difference = submission.store, sorting.difference
    changes = sorting.changes("source", "inline")
    if any(change.path in submission.saved for change in changes):
        return None
    back = []
    for change in changes:
        path, original = change.path, change.before
        if sorting.kinds[path] == "inline" and original and change.after:
            # The starting code, with today's tests inside it.
            sides = difference.new[path], difference.old[path]
            data = await computed(mixed.with_starting_tests, path, *sides)
            original = Entry(mode=original.mode, blob=await store.write(data))
        back.append(Change(path=path, before=change.after, after=original))
    trials = Trials(runner, submission, "source")
    commands = [c for c, one in trials.today.items() if not new.isdisjoint(one.ledger.outcomes)]
    tried = (await trials.run(back, commands)).values()
    if trials.disturbed or any(one.result.timed_out for one in tried):
        return None
    return len(new.difference(*(one.ledger.having("passed", "skipped") for one in tried)))
