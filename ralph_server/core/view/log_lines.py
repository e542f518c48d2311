"""A run in words: its start message, and a log line for each event."""

import re

from ralph_server.core.base.hints import Front, worded
from ralph_server.core.base.text import MARGIN, inert, listing, one_line, plural, quoted, run_in
from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.run import events as ev
from ralph_server.core.settings.agent_ref import parse_agent
from ralph_server.core.settings.flows import FLOWS
from ralph_server.core.settings.spec import RunSpec
from ralph_server.core.view.status_line import headline

_OWN_CHECKS = 20
_MOVES = {"aside": "Set aside", "back": "Merged back", "apply": "Applied"}
_SWAPPED_FOR: dict[ev.SwapPurpose, str] = {
    "tests": "your starting tests",
    "source": "the new tests on the old source",
    "start": "the checks on the starting files",
    "base": "the checks on the base",
}
_ANSWERS = {"once": "Allowed once", "run": "Allowed for this run", "deny": "Denied"}


def limits(spec: RunSpec) -> str:
    rounds = plural(spec.max_iterations, "round")
    if spec.max_turns == "unlimited":
        return f"unlimited turns of {rounds}; {spec.budget.describe()}"
    calls = plural(spec.max_turns * spec.max_iterations, "agent call")
    return f"{plural(spec.max_turns, 'turn')} of {rounds}, up to {calls}; {spec.budget.describe()}"


def who(spec: RunSpec) -> str:
    agents = ", then ".join(str(parse_agent(agent)) for agent in (spec.agent, *spec.fallback))
    reviewed = FLOWS[spec.flow_name].reviewed
    reviewer = f", reviewer {parse_agent(spec.reviewer or spec.agent)}" * reviewed
    return f"Agent: {agents}, flow {spec.flow_name}{reviewer}, permissions {spec.permissions}."


def start_message(spec: RunSpec, item_checks: dict[str, str] | None, reading: str = "") -> str:
    own = list(dict.fromkeys((item_checks or {}).values()))
    more = f"; and {len(own) - _OWN_CHECKS} more of the items'" * (len(own) > _OWN_CHECKS)
    return "\n".join(
        [
            *([f"{reading}."] if reading else []),
            who(spec),
            f"Checks: {'; '.join([*spec.verify.commands, *own[:_OWN_CHECKS]]) or 'none'}{more}.",
            f"Limits: {limits(spec)}."
            + ("" if item_checks is None else " Turns and rounds count for each item."),
        ]
    )


def describe(event: ev.Event, front: Front) -> str:
    """The event as inert log text. All but the agent's own words ends in a line break."""
    if isinstance(event, ev.AgentText):
        # The margin keeps the agent's words from passing for the server's.
        start = r"(?<=\n)" if event.mid_line else r"(?:\A|(?<=\n))"
        return re.sub(rf"{start}(?!\Z)", MARGIN, inert(event.text))
    text = "\n".join(filter(None, _lines(event, front)))
    return inert(text) + "\n" if text else ""


def _lines(event: ev.Event, front: Front) -> list[str]:
    match event:
        case ev.RunStarted():
            return [event.message, *(f"Warning: {fact.worded(front)}" for fact in event.cautions)]
        case ev.RunResumed():
            return [event.message, *(f"You: {message}" for message in event.answers.values())]
        case ev.Notice():
            return [event.message]
        case ev.Cleared():
            return ["Cleared"]
        case ev.RunEnded():
            return [headline(event.ending), worded(event.facts, front)]
        case ev.TurnStarted() if event.turn > 1:
            return [f"== Turn {event.turn}"]
        case ev.RoundStarted():
            return [f"-- Round {event.round}"]
        case ev.ToolUsed():
            return [f"  > {event.title}"]
        case ev.Waiting():
            return [f"{event.phrase().capitalize()}: {event.why}"]
        case ev.PermissionAsked():
            return [f"Permission needed: {event.title}"]
        case ev.PermissionAnswered():
            return [f"{_ANSWERS[event.answer]}: {event.title}"]
        case ev.AgentFinished():
            return [
                f"The call failed. {run_in(event.error)}" if event.error else "",
                _changed_files(event),
                "The agent claims that it is done" if event.claim else "",
            ]
        case ev.ChangesSubmitted():
            return [_changed_files(event)]
        case ev.FilesSkipped():
            names = listing([f"{name} ({why})" for name, why in event.files.items()])
            return [f"Left out of snapshots, diff and undo: {names}"]
        case ev.ChecksFinished():
            return [line for result in event.results for line in check_lines(result)]
        case ev.GuardFinished():
            flags = event.proof.flags if event.proof else []
            return [
                f"Tests or their settings changed: {listing(event.files)}" if event.files else "",
                *(f"With the starting tests, {r.verdict()}: {r.command}" for r in event.results),
                *(f"  {one_line(f'{test.name}: {test.message}', 200)}" for test in event.tests[:5]),
                *(f"Flagged: {one_line(f'{f.path}:{f.line} {f.why}', 200)}" for f in flags[:5]),
                "" if event.is_fine else event.note,
            ]
        case ev.Reviewed():
            return [
                f"The reviewer {'approves' if event.done else 'does not approve'}",
                quoted(event.notes),
            ]
        case ev.Steered():
            return [f"You: {event.message}"]
        case ev.ItemStarted():
            place = f"Item {event.index}/{event.total}: " if event.id else ""
            return [f"== {place}{event.title}"]
        case ev.ItemFinished():
            how = "accepted" if event.starting_tree else "done" if event.done else "parked"
            why = worded(event.parked.facts, front) if event.parked else ""
            return [f"Item {how}{', with no change' * event.unchanged}: {event.title}", why]
        case ev.ItemSkipped():
            return [f"Item skipped{', as it needs one that is' * bool(event.after)}: {event.title}"]
        case ev.AgentChanged():
            return [f"{event.agent} takes over. {event.why}"]
        case ev.BaselineTaken():
            return [f"On the starting files, {r.verdict()}: {r.command}" for r in event.results]
        case ev.SwapStarted() if event.changes:
            files = listing([change.path for change in event.changes])
            return [f"Swapped out for a moment, to run {_SWAPPED_FOR[event.purpose]}: {files}"]
        case ev.ProcessesEnded():
            return [f"Ended what was still running: {listing(event.names, 20)}"]
        case ev.Undone() if event.purpose != "undo":
            files = listing(event.files, len(event.files))
            return [f"{_MOVES[event.purpose]}: {files}" if files else ""]
        case ev.WorktreeReady() if event.cloned:
            return [f"Cloned into the worktree: {listing(event.cloned)}"]
        case ev.WorktreeRemoved():
            return [
                "The worktree is removed"
                + f"; unfinished work is on {event.kept_on}" * bool(event.kept_on)
            ]
        case ev.Committed():
            made = f"Committed {event.commit[:10]}: {listing(event.files)}" if event.commit else ""
            return [made, *event.notes]
        case ev.Applied():
            return [f"Applied to the workspace by run {event.by}"]
        case ev.Undone():
            return [f"Undo restored: {listing(event.files) or 'no file'}"]
    return []


def _changed_files(event: ev.Changed) -> str:
    if not event.files:
        return "No file changed"
    return f"Changed: {listing(event.files, count=event.file_count)}"


def check_lines(result: CheckSummary) -> list[str]:
    problems = result.report.problems if result.report and not result.timed_out else []
    names = [one_line(name, 200) for name in result.failed_tests[:3]]
    count = result.report.failed if result.report else len(result.failed_tests)
    failing = f"  Failing: {listing(names, 3, count)}" if names else ""
    red = [one_line(name, 200) for name in result.report.tolerated] if result.report else []
    return [
        f"Check {result.verdict()}: {result.command}",
        failing,
        f"  Failing, and let pass: {listing(red, 3, result.report.tolerated_count)}"
        if result.report and red
        else "",
        *(f"  {problem}" for problem in problems),
    ]
