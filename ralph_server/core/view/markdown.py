"""Markdown: a run's report, to read or to paste into a pull request, and a review.

Whatever an agent, a check or a file's name says stays text: it is escaped, or stands as code.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from ralph_server.core.base.text import clip, inert, one_line, plural
from ralph_server.core.results import causes
from ralph_server.core.results.goal import GoalEvidence
from ralph_server.core.results.proof import Proof
from ralph_server.core.results.review import Review
from ralph_server.core.rules.goal import shortfalls
from ralph_server.core.run.spend import Spend
from ralph_server.core.state.run import RunState
from ralph_server.core.view.jobs import JobStatus
from ralph_server.core.view.needs import Need
from ralph_server.core.view.requests import ItemReport
from ralph_server.core.view.status import Status, ending_facts, suggested_steps
from ralph_server.core.view.status_line import spent
from ralph_server.core.view.step import Step

_SHOWN = 20
_MESSAGE_CHARS = 1_500
# Markup, and what a code host would turn into a mention or a reference.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&#!$]|(?<![^\W_])_|_(?![^\W_])|^\s*[-+=]|(?<=\d)[.)](?= )")


def report(state: RunState, status: Status, items: Sequence[ItemReport]) -> str:
    """Return a run's report: its result and evidence, what needs the user, and the work."""
    is_plan = state.is_plan
    file = PurePosixPath((status.file or "").replace("\\", "/"))
    title = file.name if is_plan and state.started.title in ("", file.stem) else state.title
    effort = f"Base: {status.base[:12]}" if status.base else _effort(state.calls, status.spend)
    needs_you = status.blocked_items or status.state not in ("active", "complete")
    told = {fact.text for fact in ending_facts(state)}
    parts = [
        f"# {_text(one_line(title, 100))}",
        f"**{_text(status.headline)}.** {effort}.",
        f"Branch: {_code(status.branch)}" if status.branch else "",
        "\n".join(_evidence(status)),
        *(_text(note) for note in state.branch.notes if note not in told),
        *(_needs_you(status) if needs_you else map(_text, status.detail.splitlines())),
        *([] if is_plan else _attempts(status.jobs)),
        "## Items" if is_plan else "## The work",
        *(part for item in items for part in _item(item, is_plan, status.undone_to is not None)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def review(need: Need, note: str = "") -> str:
    """Return a review: the starting tests that do not pass, the flags, and the patch."""
    subject = need.review or Review(files=[], patch="", explanation="")
    tests, count = subject.tests, max(subject.test_count, len(subject.tests))
    parts = [f"# Review: {_text(one_line(need.title))}", _text(subject.counts)]
    for test in tests[:_SHOWN]:
        place = f" at {_code(test.place)}" if test.place else ""
        parts += [f"**Does not pass:** {_code(test.name or test.key)}{place}"]
        parts += [_block(clip(test.message, _MESSAGE_CHARS))]
    if more := tests[_SHOWN:]:
        parts.append(f"Also: {_names([test.key for test in more], count - _SHOWN)}")
    for flag in subject.flags:
        parts.append(f"**Flagged:** {_code(f'{flag.path}:{flag.line}')} {_text(flag.why)}")
    if subject.patch:
        parts.append(_block(subject.patch, "diff"))
    if not (tests or subject.flags):
        parts.append(_block(need.why))
    if subject.files:
        parts.append(f"Changed: {_names(subject.files, subject.file_count)}")
    parts += [_text(note), f"The agent says:\n\n{_quote(need.said)}" if need.said else ""]
    return "\n\n".join(filter(None, parts)) + "\n"


def _evidence(status: Status) -> Iterator[str]:
    for check in status.checks:
        runners = ", ".join(check.report.runners) if check.report else ""
        how = f"test by test, from {_text(runners)}" if runners else "by exit code only"
        yield f"- {_code(check.command)} {check.verdict()} ({how})"
        lines = [*causes.describe(check.causes, check.failing or 0), check.doubt]
        yield from (f"  - {_text(line)}" for line in lines if line)
    if status.proof and status.proof.basis == "tests":
        yield from _proof(status.proof)
    if status.proof and status.proof.goal and status.verified:
        yield from (f"- {line}" for line in _showing(status.proof.goal))
    if status.proof and (flags := status.proof.flags):
        yield f"- Flagged: {_names([f'{flag.path}:{flag.line}' for flag in flags], len(flags))}"


def _proof(proof: Proof) -> Iterator[str]:
    yield f"- Tests: {proof.counts()}" + (f", {proof.new} new" if proof.new else "")
    if proof.hidden:
        yield f"- Hidden: {proof.hidden.counts()}"
    lists = {
        "Failed": (proof.failed, proof.failed_count),
        "Missing": (proof.missing, proof.missing_count),
        "Removed or skipped": (proof.removed, proof.removed_count),
        "Tolerated": (proof.tolerated, proof.tolerated_count),
        "Flaky": (proof.flaky, proof.flaky_count),
    }
    for word, (names, count) in lists.items():
        if names:
            yield f"- {word}: {_names(names, count)}"


def _showing(goal: GoalEvidence) -> list[str]:
    lists = {
        "Fails on the old code, and passes now": (goal.new, goal.new_count),
        "Failed at the start, and passes now": (
            goal.fixed + goal.checks,
            goal.fixed_count + len(goal.checks),
        ),
    }
    return [f"{lead}: {_names(names, count)}" for lead, (names, count) in lists.items() if names]


def _goal_of_item(item: ItemReport) -> list[str]:
    if item.state != "done" or item.id is None or not item.rounds:
        return []
    if item.goal_shown:
        return _showing(item.goal) if item.goal else []
    said = _quote(item.why or "")
    lacking = " ".join(["No test shows the goal.", *shortfalls(item.goal)])
    return [_text(lacking), f"The agent's reason:\n\n{said}" if said else ""]


def _attempts(attempts: Sequence[JobStatus]) -> list[str]:
    rows = [["Attempt", "Agent", "Result", "Lines changed", "Effort"], ["---"] * 5]
    for one in attempts:
        name = f"**{one.name}** (taken)" if one.state == "won" else one.name
        lines = "" if one.lines is None else str(one.lines)
        agent, effort = _text(one_line(one.agent, 60)), _effort(one.rounds, one.spend)
        rows.append([name, agent, _text(one.summary), lines, effort])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return ["## Attempts", table] if attempts else []


def _needs_you(status: Status) -> list[str]:
    if status.blocked_items:
        return ["## Needs you", *_parked(status)]
    patch = _block(status.review.patch, "diff") if status.review and status.review.patch else ""
    ways = "" if status.base else _commands(suggested_steps(status))
    return ["## Needs you", _block(status.detail) if status.detail else "", patch, ways]


def _parked(status: Status) -> Iterator[str]:
    if own := status.own_detail.strip():
        yield _block(own)
    listed = [need for need in status.needs_you if need.item]
    for need in listed:
        yield f"### {_text(one_line(need.title))}"
        yield _block(need.why)
        yield _block(need.review.patch, "diff") if need.review and need.review.patch else ""
        yield _commands(need.steps)
    if (more := len(status.blocked_items) - len(listed)) > 0:
        yield f"{more} more items are parked."


def _commands(steps: Sequence[Step]) -> str:
    return _block("\n".join(step.command for step in steps if step.command), "sh") if steps else ""


def _item(item: ItemReport, is_plan: bool, is_undone: bool) -> list[str]:
    effort = _effort(item.rounds, item.spend) if item.rounds else ""
    return [
        f"### {_text(one_line(item.title))}" if is_plan else "",
        ". ".join(filter(None, (item.state.capitalize(), effort))) + "." if is_plan else "",
        *_goal_of_item(item),
        _quote(item.summary),
        f"Files: {_names(item.files, item.file_count)}" if item.files else "",
        f"Commit: {item.commit[:12]}" if item.commit else "",
        "No file changed." if item.rounds and not (item.files or is_undone) else "",
    ]


def _effort(rounds: int, spend: Spend) -> str:
    return f"{plural(rounds, 'round')}, {spent(spend)}".replace("$", r"\$")


def _names(names: Sequence[str], count: int) -> str:
    shown = ", ".join(map(_code, names[:_SHOWN]))
    return shown if count <= _SHOWN else f"{shown} and {count - _SHOWN} more"


def _text(text: str) -> str:
    escaped = _SPECIAL.sub(lambda match: f"{match[0][:-1]}\\{match[0][-1]}", inert(text).strip())
    return re.sub(r"(?<!\w)@(?=\w)", "@\u2060", escaped)


def _quote(text: str) -> str:
    return "\n".join(f"> {_text(line)}".rstrip() for line in text.splitlines())


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    line = one_line(text, 300)
    ticks, pad = _ticks(line, 1), " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def _block(text: str, language: str = "text") -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{inert(text).rstrip()}\n{ticks}"
