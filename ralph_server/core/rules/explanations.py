"""The facts that go with a verdict: what a result leaves open, and why work has stopped."""

import shlex
from collections.abc import Sequence

from ralph_server.core.base.hints import Advice, Fact, as_facts
from ralph_server.core.base.text import clip, listing, one_line, plural, quoted, run_in
from ralph_server.core.results import causes, failure_list
from ralph_server.core.results.changes import Change
from ralph_server.core.results.checks import all_pass
from ralph_server.core.results.review import Review
from ralph_server.core.rules import claims, goal, limits, old_failures, shipping
from ralph_server.core.run import answers
from ralph_server.core.run import events as ev
from ralph_server.core.run.kind import RunKind
from ralph_server.core.state.run import RunState
from ralph_server.core.state.work import Round, Work

_REVIEW_CHARS = 2_500
_ANSWER_CHARS = 1_500
_ACCOUNT_CHARS = 1_900
_TESTS_SHOWN = 5
_FLAGS_SHOWN = 10
_ITEMS_SHOWN = 20


def caveats(state: RunState) -> list[Fact]:
    """Return what a complete run's checks do not show."""
    lines = []
    for check in state.work.checks:
        name, start = one_line(check.command), state.starting_tests.checks.get(check.command)
        known = start.tests.skipped if start and start.tests else 0
        lines.append(check.doubt)
        if check.ran_no_test:
            lines.append(f"`{name}` passed without running a test. Is it the right check?")
        elif check.tests and (more := check.tests.skipped - known) > 0:
            lines.append(f"`{name}` skips {plural(more, 'test')} not seen skipped at the start.")
    proof, guard = state.work.proof, state.work.guard
    if proof and proof.tolerated:
        names = named_tests(proof.tolerated, proof.tolerated_count)
        lines.append(f"Tolerated, and still failing: {names}.")
    if proof and proof.removed:
        names = named_tests(proof.removed, proof.removed_count)
        lines.append(f"Removed or skipped, in unprotected files: {names}.")
    if proof and proof.flaky:
        names = named_tests(proof.flaky, proof.flaky_count)
        lines.append(f"Flaky, and so not counted as fixed: {names}.")
    if guard and guard.is_fine:
        lines.append(guard.note)
    lines += goal.remarks(state)
    lines.append(shipping.caveat(state.branch.candidate))
    if state.recheck:
        unread = " No reviewer has read the files as they are." if state.spec.has_reviewer else ""
        lines.append(f"Judged by a recheck, with no agent.{unread}")
    elif not (state.is_plan or claims.is_made(state)):
        lines.append("The agent never said that it was done. The checks turning green stood in.")
    return as_facts(*lines)


def plan_caveats(state: RunState) -> list[Fact]:
    """Return which of a complete plan's items had no check, no change, or no work."""
    plan = state.plan
    results = {item: work.result for item, work in state.works.items() if work.result}
    lines = []
    if state.work.checks and "none" in plan.evidence:
        lines.append("The checks pass, but some items had none of their own.")
    lists = {
        "Done with no change to any file": [
            result.title
            for item, result in results.items()
            if result.unchanged and item in plan.done
        ],
        "Skipped, and not ticked": [skip.title for skip in plan.skipped.values()],
        "Ticked by you, with the agent's work still set aside": [
            title for item, title in plan.required.items() if plan.is_ticked_but_aside(item)
        ],
    }
    lines += [f"{lead}: {listing(names, _ITEMS_SHOWN)}." for lead, names in lists.items() if names]
    return as_facts(*lines)


def overwritten_files(state: RunState) -> str:
    """Return which of the user's ignored files the agent changed or a check deleted, if any."""
    ignored = state.ignored
    changes = [c for c in ignored.overwritten if c.path in ignored.by_agent or c.after is None]
    names = ignored_changes(changes)
    return f"The rounds changed ignored files, which no diff shows: {names}." if changes else ""


def ignored_changes(changes: Sequence[Change]) -> str:
    """Return what happened to each ignored file, the nearest first, and if it has no copy."""
    said = []
    for change in sorted(changes, key=lambda change: change.path.rstrip("/").count("/")):
        lost = ", with no copy for undo" if change.before and not change.before.mode else ""
        said.append(f"{change.path} ({change.kind}{lost})")
    return listing(said)


def objection(guard: ev.GuardFinished) -> str:
    """Return why passing checks are not enough. The starting tests that did not pass come first."""
    count = _not_passed(guard)
    whose = f" (you changed {listing(guard.users)})" if guard.users else ""
    hidden = "The checks pass now, and fail with the tests and settings that the run started with."
    # More would cut each message to nothing, and push the cause out of sight.
    shown = causes.sample(guard.tests, _TESTS_SHOWN)
    are_removed = guard.proof and guard.proof.removed and not guard.proof.failed_count
    verb = "did not run" if are_removed else "did not pass"
    lines = [
        f"{plural(count, 'starting test')} {verb}:" if guard.tests and count else "",
        failure_list.listed(shown, count + _other_failures(guard), _REVIEW_CHARS) if shown else "",
        "" if all_pass(guard.results) else hidden,
        guard.note,
        flagged_lines(guard),
        f"Changed: {listing(guard.files)}{whose}." if guard.files else "",
    ]
    return "\n".join(filter(None, lines))


def _not_passed(guard: ev.GuardFinished) -> int:
    return guard.proof.failed_count + guard.not_run if guard.proof else 0


def _other_failures(guard: ev.GuardFinished) -> int:
    """Return how many listed failures are no starting test, such as a file that cannot load."""
    return max(len(guard.tests) - _not_passed(guard), 0)


def why_review(state: RunState) -> str:
    """Return the objection to the work in hand: the guard's, or else that to its commit."""
    guard, judged = state.work.guard, state.branch.judged
    if judged and not judged.is_fine and (guard is None or guard.is_fine):
        return shipping.objection(judged)
    return objection(guard) if guard and not guard.is_fine else goal.objection(state)


def flagged_lines(guard: ev.GuardFinished) -> str:
    """Return the source lines that the guard flagged, each with its place and the reason."""
    flags = guard.proof.flags if guard.proof else []
    lines = [f"{flag.path}:{flag.line} {flag.why}." for flag in flags[:_FLAGS_SHOWN]]
    if len(flags) > _FLAGS_SHOWN:
        lines.append("More lines are flagged: see `proof` in the status.")
    return "\n".join(lines)


def review(work: Work) -> Review | None:
    """Return what the user must look at to settle the guard's objection."""
    if (guard := work.guard) is None:
        return None
    return Review(
        tests=guard.tests,
        test_count=_not_passed(guard) + _other_failures(guard),
        counts=guard.proof.counts() if guard.proof and guard.tests else "",
        flags=guard.proof.flags if guard.proof else [],
        files=guard.files,
        patch=guard.patch,
        explanation=_account(work.rounds),
    )


def account(state: RunState, work: Work) -> str:
    """Return what the agent has said of a piece of work, in the rounds that were not undone."""
    undone = state.files.undone_rounds
    return _account([past for past in work.rounds if past.number not in undone])


def _account(rounds: Sequence[Round]) -> str:
    """Each answer gets a share of the room, so that a long one does not push another out."""
    calls = [past.call for past in rounds if past.call]
    parts = (part for call in calls for part in (answers.without_tags(call.answer), call.why))
    said = list(dict.fromkeys(filter(None, parts)))
    room, shares = _ACCOUNT_CHARS, {}
    for left, text in zip(range(len(said), 0, -1), sorted(said, key=len), strict=True):
        shares[text] = clip(text, room // left)
        room -= len(shares[text])
    return "\n\n".join(shares[text] for text in said)


def how_to_review(state: RunState) -> str:
    """Return what the user can do about work that needs review."""
    if state.kind is RunKind.VERIFY:
        return "If that is what the change means to do, it is for a reviewer to say so."
    limit = "" if limits.round_left(state) else " and a higher limit"
    return f"Look at the diff, then accept the result, undo it, or resume with a message{limit}."


def offer_to_tolerate(state: RunState) -> Fact | None:
    """Return the offer to tolerate the failing tests, if they are old and not the goal's."""
    if not (names := old_failures.tolerable(state)):
        return None
    command = "verify" if state.kind is RunKind.VERIFY else "resume"
    return Fact(
        "All that fails also failed at the start. If it is no part of this work,",
        Advice.TOLERATE(command, shlex.quote(names[0])),
    )


def unfinished(state: RunState) -> list[Fact]:
    """Return where unfinished work stands: the failing checks, and the agent's last call."""
    failing = []
    for check in state.work.checks:
        if not check.passed:
            count = check.report.failed if check.report else len(check.failed_tests)
            names = named_tests(check.failed_tests, count)
            failing.append(f"{check.command}: {check.verdict()} {names}".rstrip())
    call = state.work.latest_call
    if call and call.error:
        last_call = f"The last agent call failed. {run_in(call.error)}"
    else:
        last_call = last_answer(call)
    if (latest := state.work.latest) and latest.review and not latest.review.done:
        notes = quoted(clip(latest.review.notes, _ANSWER_CHARS))
        failing.append(f"The reviewer has not approved:\n{notes}")
    if not failing and (guard := state.work.guard) and guard.fails_hidden:
        failing.append(guard.note)
    return as_facts(*failing, offer_to_tolerate(state), state.plan.doubt.problem, last_call)


def last_answer(call: ev.AgentFinished | None) -> str:
    """Return the agent's answer as a quotation that follows a blank line, if it said anything."""
    said = answers.without_tags(_with_reason(call))
    return f"\nThe agent's last answer:\n{quoted(clip(said, _ANSWER_CHARS))}" if said else ""


def _with_reason(call: ev.AgentFinished | None) -> str:
    return "\n\n".join(filter(None, (call.why, call.answer))) if call else ""


def stall_causes(state: RunState) -> str:
    """Return the likely causes of a stall, as sentences that each follow a space."""
    causes = ""
    if all(past.call.tools == 0 for past in state.work.rounds if past.call):
        causes += " The model never called a tool: its server may be dropping `tools`."
    if state.permissions.denied:
        causes += f" Denied: {listing(state.permissions.denied, 3)}."
    return causes


def named_tests(names: Sequence[str], count: int, limit: int = _TESTS_SHOWN) -> str:
    """Return the first names of `count` tests on one line, each cut to a bounded length."""
    return listing([one_line(name, 200) for name in names[:limit]], limit, count)
