"""What a commit of finished work says to its reviewer."""

import re
import textwrap
from collections.abc import Sequence

from ralph_server.core.base.text import clip, inert, one_line
from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.rules.explanations import account, named_tests
from ralph_server.core.run import answers
from ralph_server.core.run.ending import Ending
from ralph_server.core.state.run import RunState
from ralph_server.core.state.work import Work
from ralph_server.core.view.status_line import grounds

_WIDTH = 72
_SUMMARY_CHARS = 2_000
_CHECKS = 10
_HEADING = re.compile(r"\A#+ +")


def title_of(objective: str) -> str:
    """Return an objective's first line, without the marks of a Markdown heading."""
    return _HEADING.sub("", one_line(objective.strip().partition("\n")[0], 400))


def summary_of(state: RunState) -> str:
    """Return the agent's last words on the current work, or all of them if it was reviewed."""
    if state.ending and state.ending.state == "needs_review":
        return account(state, state.work)
    return "\n\n".join(filter(None, (last_words(state.work), state.work.why)))


def last_words(work: Work) -> str:
    """Return the agent's latest answer that said anything."""
    said = (answers.without_tags(past.call.answer) for past in work.rounds if past.call)
    return clip(next(filter(None, reversed(list(said))), ""), _SUMMARY_CHARS)


def proof_of(ending: Ending, checks: Sequence[CheckSummary]) -> str:
    """Return what an ending rests on, and how each check came out."""
    lines = [f"Proof: {grounds(ending)}."]
    proof = ending.proof
    if ending.goal_shown and proof and (goal := proof.goal):
        names = [*goal.new, *goal.fixed, *goal.checks]
        count = goal.new_count + goal.fixed_count + len(goal.checks)
        lines += [f"Shown by: {named_tests(names, count)}"] if names else []
    if proof and proof.suppressions:
        places = [f"{flag.path}:{flag.line}" for flag in proof.suppressions]
        lines.append(f"New suppression comments: {named_tests(places, len(places))}")
    if proof and proof.accepted and proof.basis == "tests":
        lines.append(f"Tests: {proof.counts()}")
    if proof and proof.removed:
        lines.append(f"Removed or skipped: {named_tests(proof.removed, proof.removed_count)}")
    if proof and proof.tolerated:
        lines.append(f"Failing, as before: {named_tests(proof.tolerated, proof.tolerated_count)}")
    lines += [f"Check {c.verdict()}: {one_line(c.command, 200)}" for c in checks[:_CHECKS]]
    if len(checks) > _CHECKS:
        lines.append(f"And {len(checks) - _CHECKS} more.")
    return "\n".join(lines)


def compose(title: str, summary: str, proof: str) -> str:
    """Return the message. The agent's words are quoted, so none can pass for a trailer."""
    subject = one_line(title, _WIDTH)
    whole = textwrap.fill(one_line(title, 400), _WIDTH) if len(title) > _WIDTH else ""
    said = [
        f"> {part}".rstrip()
        for line in inert(summary).splitlines()
        for part in textwrap.wrap(line, _WIDTH - 2, break_long_words=False) or [""]
    ]
    return "\n\n".join(filter(None, (subject, whole, "\n".join(said), proof)))
