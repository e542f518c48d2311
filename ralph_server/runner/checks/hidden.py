"""A run's hidden tests: the last step of the guard."""

from typing import TYPE_CHECKING

import anyio.to_thread

from ralph_server.core.results.proof import Proof
from ralph_server.core.run import events as ev
from ralph_server.core.state.run import RunState
from ralph_server.host import threads
from ralph_server.verify.hidden import folder as hidden_folder

if TYPE_CHECKING:
    from ralph_server.runner.checks.suite import CheckSuite
    from ralph_server.verify.guard.submission import Submission


async def require(state: RunState) -> list[str]:
    """Return the paths of the hidden files, if any. Refuse to go on if they are gone."""
    if not (folder := hidden_folder.of(state.spec)):
        return []
    return await anyio.to_thread.run_sync(
        hidden_folder.require, folder, state.project, state.workdir
    )


async def with_hidden_tests(
    suite: "CheckSuite", submission: "Submission", finding: ev.GuardFinished
) -> ev.GuardFinished:
    """Return the guard's finding, with the hidden tests' result if all else is in order."""
    folder = hidden_folder.of(suite.state.spec)
    if not (folder and finding.is_fine) or submission.is_judged_again:
        return finding
    paths = await require(suite.state)
    await threads.load("ralph_server.verify.hidden.trial")
    from ralph_server.verify.checkout.checkout import Today
    from ralph_server.verify.hidden.trial import try_hidden_tests

    suite.tracker.run.emit(ev.PhaseChanged(phase="guard"))
    suite.tracker.run.emit(ev.CheckoutUsed(purpose="hidden"))
    checks = [submission.checks[command] for command in submission.runs]
    today = Today(submission.tree, submission.runs)
    trial = await try_hidden_tests(submission.store, suite.runner, checks, today, folder, paths)
    proof = (finding.proof or Proof(basis="tests")).model_copy(update={"hidden": trial.result})
    if not (trial.obstacle or (trial.result and trial.result.failed)):
        return finding.model_copy(update={"proof": proof})
    proof = proof.model_copy(update={"goal": None})
    if trial.result and trial.result.failed:
        return ev.GuardFinished(outcome="failed", note=trial.result.objection(), proof=proof)
    return ev.GuardFinished(outcome="inconclusive", note=trial.obstacle, proof=proof)
