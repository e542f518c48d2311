"""Making a worktree fit to work in, and showing that its checks test its own code."""

import contextlib
from collections.abc import Sequence

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.text import TROUBLE_WORDS, clip_log, listing, quoted
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.ecosystems import builds, dependencies
from ralph_server.host.fs.files import remove_folder
from ralph_server.host.processes.capture import Capture
from ralph_server.host.storage import places
from ralph_server.host.worktrees import branches, outside_paths, records
from ralph_server.host.worktrees.records import Worktree
from ralph_server.host.writing.writer import WorkdirWriter
from ralph_server.runner import sandbox
from ralph_server.runner.branch import worktrees
from ralph_server.runner.files import backups
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.run import Run
from ralph_server.verify.checks.check_run import CheckRun

SETUP_SECONDS = 3600
_OUTPUT_CHARS = 6_000


async def set_up(tracker: Tracker) -> Ending | None:
    """Make the worktree fit to work in, at the start and on each resume.

    Return an ending if that fails. Before any work, the worktree is then removed.
    """
    run, state = tracker.run, tracker.run.state
    worktree = records.at(run.workdir)
    if worktree is None:
        raise Refusal(f"The record of the worktree {run.workdir} is gone. Start a new goal.")
    try:
        await _prepare(tracker, worktree)
    except Refusal as refusal:
        if state.files.start_tree:
            return Ending.of("failed", "check_error", refusal.fact, "Mend that, then resume.")
        return await _give_up(run, worktree, refusal.fact)
    return None


async def refuse_outside_paths(run: Run, baseline: Sequence[CheckRun]) -> Ending | None:
    """Return an ending, and remove the worktree, if a first check failed for lack of something
    beside the repository. No work of an agent's could make it pass."""
    if run.state.resumed_from or not (worktree := records.at(run.workdir)):
        return None  # Since a stop, the user may have worked in the worktree.
    for result in (checked.result for checked in baseline if not checked.result.passed):
        if path := await outside_paths.missed(worktree, result.command, result.output):
            cause = Fact(
                f"The check `{result.command}` needs {path}, which is outside the repository, so "
                "a worktree cannot load it. Bring that into the repository, or",
                Advice.IN_PLACE(),
            )
            return await _give_up(run, worktree, cause)
    return None


async def _give_up(run: Run, worktree: Worktree, cause: Fact) -> Ending:
    """Remove a worktree in which no work was done, and return the run's ending."""
    await worktrees.remove(run.state.project, worktree.branch, worktree)
    with contextlib.suppress(OSError):
        remove_folder(places.home_of(run.workdir))
    run.emit(ev.WorktreeRemoved())
    removed = "The worktree and its branch are removed. Start the goal again."
    return Ending.of("failed", "check_error", cause, removed)


def _give_variables(run: Run, worktree: Worktree) -> None:
    """Give the run those of the worktree's variables that need no look at its programs."""
    run.variables = worktree.variables
    folders = worktree.original, worktree.root
    run.variables |= dependencies.moved_variables(run.environment.bare().variables, *folders)


async def _prepare(tracker: Tracker, worktree: Worktree) -> None:
    run, state = tracker.run, tracker.run.state
    folders = worktree.original, worktree.root
    if not state.branch.is_set_up:
        await _restore(tracker, worktree)
        cloned = await dependencies.clone(*folders)
        _give_variables(run, worktree)
        if state.spec.setup:
            await _run_setup(run, state.spec.setup)
        run.emit(ev.WorktreeReady(cloned=cloned))
        branches.note_left_at(worktree, "")
    _give_variables(run, worktree)
    checks = list(dict.fromkeys([*state.spec.verify.commands, *state.plan.checks.values()]))
    run.variables |= await dependencies.variables(run.environment, *folders, checks)
    words = dependencies.words_of(run.workdir, checks)
    run.variables |= await builds.set_up_worktree(run.environment, *folders, words)


async def _restore(tracker: Tracker, worktree: Worktree) -> None:
    """A folder that was made again has what was committed. The latest snapshot has the rest."""
    run, store = tracker.run, tracker.store
    if latest := run.state.files.latest:
        if store.folder.name != run.state.files.store:
            message = "The run's snapshots are pruned, so its worktree has only what was committed."
            run.emit(ev.Notice(message=message))
            return
        (changes,) = await store.changes([(await store.take(), latest)])
        if newer := await branches.changed_since_left(worktree):
            message = f"Taken from the branch, where they have changed since: {listing(newer)}."
            run.emit(ev.Notice(message=message))
        with backups.recording(run) as shelf:
            await WorkdirWriter(store, shelf).apply([c for c in changes if c.path not in newer])


async def _run_setup(run: Run, command: str) -> None:
    run.emit(ev.Notice(message=f"Setting up: {command}"))
    output = Capture(words=TROUBLE_WORDS)
    code = await run.environment.run(
        run.redact.restore(command), stdout=output.feed, timeout=SETUP_SECONDS
    )
    if code != 0:
        how = "was ended after an hour" if code is None else f"failed (exit {code})"
        said = quoted(clip_log(run.redact(output.text()), _OUTPUT_CHARS))
        closed = sandbox.denial(run.policy, run.workdir, command, said) or Fact("")
        message = f"The set-up `{command}` {how}.\n{said}\n{closed.text}"
        raise Refusal(message.rstrip(), hint=closed.hint)
