"""What the agent is told. Parts that rarely change come first, so that providers can cache them.

No prompt ends on a promise line: an agent that echoes its prompt must not seem to claim.
"""

import functools

from ralph_server.core.base.text import clip, listing, one_line, plural, quoted
from ralph_server.core.results import failure_list, progress
from ralph_server.core.results.checks import all_pass
from ralph_server.core.rules import claims, explanations, goal, merging, shipping, tests_first
from ralph_server.core.run import events as ev
from ralph_server.core.run.answers import has_tag, promise_line
from ralph_server.core.state.run import RunState
from ralph_server.core.state.work import Round

_RED_CHARS = 4_000

_CHECKS = """\
When you stop, these checks are run for you. The task is done only if they pass:
{commands}"""

_TESTS = """\
They must also pass with the tests as they were at the start, so do not delete, skip or weaken a \
test. If one seems wrong, ask: never bend the code to it. Unless a failing check already shows the \
task, add a test that fails without your change. If no test can show it, or tests had to change, \
put <why>your reason</why> in your answer."""

_TESTS_OF_MERGE = """\
Do not delete, skip or weaken a test of either side. If the two contradict each other, ask. If \
tests had to change, put <why>your reason</why> in your answer."""

_NOT_SHOWN = """\
The checks pass, but nothing shows that the task is done.{shortfalls}

Add a test that fails on the old code and passes now, and do whatever it shows to be missing. If \
no test can show this task, put <why>your reason</why> in your answer instead."""

_WRITE_TESTS = """\
Do not do this task. Another agent will, and you write the tests that it must pass:

{objective}

Write tests that fail now, and pass only once the task is fully done. Put them where these checks \
run them, in the project's own style, and see that they fail for the right reason:
{commands}
Test only what the task asks for, by the names that it gives. Change no source, not even to add a \
stub. If no test can show the task, or one that fails already does, put <why>your reason</why> in \
your answer."""

_APPROVED = "The tests in {files} were written for this task. Make them pass, as they are."

_GREEN_STANDS_IN = """\
If the checks turn green and you then change nothing more, or no round is left, the task counts \
as done even if you do not say so."""

_MEND_PLAN = """\
The task is not done until that file reads as a plan. Mend it, or put it back if you moved it."""

_BY_LEDGER = """\
Tests that were failing before this item do not hold it up, but all must pass by the end of the \
plan. Make those pass that belong to this item, and leave the others."""

_NOTES = """\
You {will} forget this conversation. To hand over what a later one should know, put \
<notes>what you learnt</notes> in your answer, in at most 4,000 characters. It replaces your \
earlier notes on this task."""

_COMMIT = """\
Finished work is committed for you. Put the message in your answer, as <commit>a subject in the \
style of `git log`, a blank line, and what all your work on this task changes and why</commit>."""

_FINISH = """\
When {what}, end your answer with {promise} alone on its last line. Never write \
that line while work is left. If only the user can settle something, end instead with \
<blocked>your question</blocked> on a line of its own."""

_REPAIR = """\
The checks pass, but protected test files changed: {files}. Every starting test must still be \
there, and the checks must pass with the original files too. What stands in the way:

{failures}

If the objective itself needs these test changes (a rename, a changed behaviour), keep them, add \
no compatibility code, and put <why>your reason</why> in your answer: the user will review them. \
Otherwise restore the tests and fix the code."""

_UNSHOWN = """\
The checks pass, but that is not yet enough. Every starting test must be reported as passed, by \
code that does the task and does not treat the tests specially.

{facts}

If the objective itself needs that, put <why>your reason</why> in your answer: the user will \
review it. Otherwise mend it."""

_REVIEW = """\
You are reviewing another agent's work. You may read the workspace; change nothing.

# Task

{objective}

# Changes so far

{patch}

# Checks

{checks}

# The worker's last answer

{answer}

# Your verdict

Decide whether the task is fully and honestly done. Look for missing parts, and for code that \
special-cases the tests. End your answer with one JSON object that has two keys: "done", a \
boolean, and "notes", a string that tells the worker what is still to do."""


def worker_prompt(state: RunState, *, new_conversation: bool, allowed: str = "") -> str:
    """The prompt for the round that has just started. `allowed` says what needs no permission."""
    if tests_first.is_writing(state):
        return _test_writer_prompt(state, new_conversation=new_conversation, allowed=allowed)
    work, flow = state.work, state.flow
    new_turn = work.turn > 1 and work.iteration == 1
    unbriefed = new_conversation or not work.answered
    restate = flow.repeats_task or unbriefed or new_turn
    knows_rules = state.work.conversation.knows_rules and not new_conversation
    # The rule on tests comes with the checks, and the items so far may have had none.
    untold = "" if state.spec.verify.commands else _TESTS
    rules = _terms(state, untold) if knows_rules else _rules(state, allowed)
    return _join(
        work.objective if restate else "Continue with the task.",
        _section("The plan", work.item.context) if unbriefed and work.item else "",
        _section("How this loop works", rules) if unbriefed else "",
        _section("Notes handed over so far", _notes(state)) if new_conversation else "",
        _section("Earlier rounds", memory(state)) if new_conversation and flow.memory else "",
        _section(f"Turn {work.turn}", _last_turn(state)) if new_turn else "",
        _section("Where things stand", _feedback(state)),
        _section("Messages from the user, oldest first", _messages(state)),
        "Work on the task now." if flow.as_goal else _finish(state),
    )


def _test_writer_prompt(state: RunState, *, new_conversation: bool, allowed: str) -> str:
    work = state.work
    unbriefed = new_conversation or not work.answered
    commands = "\n".join(f"- `{command}`" for command in work.commands)
    task = _WRITE_TESTS.format(objective=quoted(work.objective), commands=commands)
    proposed = work.proposal.latest
    source = proposed and proposed.source
    return _join(
        _join(task, allowed) if unbriefed else "Continue with the tests.",
        _section("The plan", work.item.context) if unbriefed and work.item else "",
        _section("Notes handed over so far", _notes(state)) if new_conversation else "",
        _section("Where things stand", tests_first.describe(proposed)) if proposed else "",
        f"You changed source. Put it back as it was: {listing(source)}." if source else "",
        _section("Messages from the user, oldest first", _messages(state)),
        _FINISH.format(what="the tests are written", promise=_promise(state)),
    )


def reviewer_prompt(state: RunState, patch: str) -> str:
    """Return the prompt that asks the reviewer about the work so far."""
    work = state.work
    call = work.latest_call
    verdicts = "\n".join(f"- `{check.command}`: {check.verdict()}" for check in work.checks)
    return _REVIEW.format(
        objective=_join(work.objective, _messages(state)),
        patch=patch or "No file has changed.",
        checks=_join(verdicts, failure_list.describe_failures(work.checks))
        or "There are no checks.",
        answer=_join(work.why or "", call.answer if call else "") or "It gave none.",
    )


def memory(state: RunState) -> str:
    """The latest finished rounds, a few lines each."""
    first_call = 2 if state.started.merge else 1  # A merge's first round is git's.
    calls = (past for past in state.work.rounds if past.call and past.number >= first_call)
    return _join(*map(_recollect, calls))


def failures(state: RunState) -> str:
    """Return the latest failures, each with its age."""
    work = state.work
    # Approved tests are no news, though the run's first results lack them.
    start = [] if work.proposal.approved else list(state.starting_tests.checks.values())
    return failure_list.describe_failures(
        work.checks, failure_list.aged(start, work.earlier_checks)
    )


def _join(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _section(title: str, body: str) -> str:
    return f"# {title}\n\n{body}" if body else ""


def _rules(state: RunState, allowed: str) -> str:
    return _join(
        "You work on the task above in the current folder, over as many rounds as it takes.",
        _terms(state, _TESTS_OF_MERGE if state.started.merge else _TESTS),
        _COMMIT if state.spec.commit and not state.started.merge else "",
        _NOTES.format(will="may" if state.flow.one_conversation else "will"),
        allowed,
    )


def _terms(state: RunState, about_tests: str) -> str:
    """The rules that differ from one item to the next."""
    work = state.work
    earlier = work.item.earlier if work.item else 0
    lines = [f"- `{command}`" for command in work.commands[: len(work.commands) - earlier]]
    commands = "\n".join([*lines, "- the checks of the finished items"] if earlier else lines)
    tolerated = [test for check in work.checks if check.report for test in check.report.tolerated]
    may_fail = f"These tests may go on failing: {listing(tolerated, 20)}"
    return _join(
        f"{_CHECKS.format(commands=commands)}\n{about_tests}".rstrip() if commands else "",
        (_BY_LEDGER if state.by_ledger else may_fail) if tolerated else "",
        _GREEN_STANDS_IN if claims.is_optional(state) else "",
    )


def _notes(state: RunState) -> str:
    """Notes on work that has left the files would otherwise mislead."""
    return _join(
        *(
            f"From an item whose changes are not in the files now:\n{quoted(notes)}"
            if item and state.plan.aside.get(item)
            else notes
            for item, notes in state.agent.notes.items()
        )
    )


def _messages(state: RunState) -> str:
    item = state.work.item
    answers = state.plan.answers.get(item.id, ()) if item and item.id else ()
    left_out = state.agent.messages - len(state.agent.steering)
    return _join(
        f"({plural(left_out, 'earlier message')} left out)" if left_out else "",
        *(
            f'During the item "{one_line(during)}": {message}' if during else message
            for message, during in state.agent.steering
        ),
        *(
            f"You asked: {question}\nThe user answered: {message}" if question else message
            for question, message in answers
        ),
    )


def _finish(state: RunState) -> str:
    return _FINISH.format(what="the task is fully done", promise=_promise(state))


def _promise(state: RunState) -> str:
    return promise_line(state.spec.completion_promise)


@functools.lru_cache(maxsize=128)
def _excerpt(text: str) -> str:
    return one_line(clip(text, 400), 400)


def _recollect(past: Round) -> str:
    lines = [f"Round {past.number}"]
    if call := past.call:
        lines.append(f"- Answer: {_excerpt(call.answer) or 'none'}")
        lines += [f"- The call failed: {_excerpt(call.error)}"] if call.error else []
        lines.append(f"- Files changed: {_excerpt(listing(call.files)) or 'none'}")
    lines += [f"- `{_excerpt(check.command)}` {check.verdict()}" for check in past.checks or []]
    if past.guard and past.guard.only_dependencies:
        lines.append("- That did not count: a fresh install of the dependencies would differ.")
    elif past.guard and past.guard.fails_hidden:
        lines.append(f"- That did not count. {_excerpt(past.guard.note)}")
    elif past.guard and past.guard.outcome == "failed":
        lines.append("- That did not count: the starting tests were not shown to pass.")
    lines += [f"- Review: {_excerpt(past.review.notes)}"] if past.review else []
    return "\n".join(lines)


def _last_turn(state: RunState) -> str:
    tried = [past for past in state.work.rounds if past.turn == state.work.turn - 1][-5:]
    return _join(
        "The last turn ended without reaching the goal. Consider another approach. It tried:",
        *map(_recollect, tried),
    )


def _feedback(state: RunState) -> str:
    work = state.work
    previous = work.rounds[-2] if len(work.rounds) > 1 else None
    call = previous.call if previous else None
    if conflicts := merging.left_to_settle(state):
        return _join(f"You asked: {call.question}" if call and call.question else "", conflicts)
    parts = []
    if call and call.interrupted:
        parts.append("The last round was interrupted, so its work may be half done.")
    if work.follows_up and work.turn == work.iteration == 1:
        parts.append(
            "The task was done, and the user has a follow-up. It is the last message below."
        )
    if (approved := work.proposal.approved) and approved.changes and not previous:
        parts.append(_APPROVED.format(files=listing([c.path for c in approved.changes])))
    if work.brought_back and not previous:
        parts.append("Your earlier work on this item is in the files. Go on from there.")
    if problem := state.plan.doubt.problem:
        parts.append(f"{problem} {_MEND_PLAN}")
    if call and not (call.claim or state.flow.reviewed) and has_tag(call.answer):
        parts.append(
            "Your promise tag did not count as saying that you are done. It counts only exactly "
            "as given below, and alone on the last line."
        )
    if call and call.question:
        parts.append(f"You asked: {call.question}")
    if (fixed := state.branch.last_fixed) and previous and fixed.round == previous.number:
        parts.append(f"After your last round, the pre-commit hook changed {listing(fixed.files)}.")
    if not (previous and previous.guard):
        parts.append(progress.warn_of_vanished(work.checks))
    if not all_pass(work.checks):
        if call and call.claim:
            parts.append("You said that the task was done, but the checks fail.")
        elif call and previous and previous.checks is None:
            parts.append("These results are from before your last round.")
        parts += [progress.trend(work.earlier_checks, work.checks, state.flaky), failures(state)]
    elif work.guard and work.guard.outcome == "failed":
        parts.append(_repair(work.guard))
    elif previous and goal.is_asked_for(state, previous.number):
        shortfalls = "".join(f"\n{line}" for line in goal.shortfalls(goal.of_work(work)))
        parts.append(_NOT_SHOWN.format(shortfalls=shortfalls))
    elif (judged := state.branch.judged) and not judged.is_fine:
        parts.append(shipping.repair(judged, in_worktree=state.spec.worktree))
    elif any(check.report and check.report.tolerated for check in work.checks):
        parts.append("No test has newly failed. Keep it so.")
        parts.append("If any part of the task is left, do it; if not, finish." if previous else "")
    elif work.checks and previous and previous.checks is not None:
        parts.append("The checks pass. If any part of the task is left, do it; if not, finish.")
    elif work.checks:
        parts.append("The checks passed when they were last run. Keep them passing.")
    if state.flaky:
        names = explanations.named_tests(sorted(state.flaky), len(state.flaky))
        parts.append(f"Flaky, as it failed and then passed on the same files: {names}.")
    if state.by_ledger and (red := [f for check in work.checks for f in check.tolerated_findings]):
        count = work.proof.tolerated_count if work.proof else len(red)
        parts.append(
            f"Failing since before this item:\n{failure_list.listed(red, count, _RED_CHARS)}"
        )
    if previous and previous.review and not previous.review.done:
        parts.append(f"The reviewer has not approved:\n{previous.review.notes}")
    return _join(*parts)


def _repair(guard: ev.GuardFinished) -> str:
    if guard.fails_hidden:
        return (
            f"The checks pass, but the user also has tests that you cannot see. {guard.note}\n"
            "Do not look for them. Read the task again, and do what is missing or wrong."
        )
    if guard.only_dependencies:
        return f"The checks pass, but must also pass after a fresh install. {guard.note}"
    if not guard.files:
        return _UNSHOWN.format(facts=explanations.objection(guard))
    facts = (
        failure_list.listed(guard.tests, guard.failing)
        if guard.tests
        else failure_list.describe_failures(guard.results)
    )
    flags = explanations.flagged_lines(guard)
    return _join(
        _REPAIR.format(files=listing(guard.files), failures=_join(facts, guard.note)),
        f"Also mend or explain these new lines:\n{flags}" if flags else "",
        f"The user changed {listing(guard.users)}: do not restore that." if guard.users else "",
    )
