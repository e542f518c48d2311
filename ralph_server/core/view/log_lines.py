"""A run in words: its start message, and a log line for each event."""

import re

from ralph_server.core.base.hints import Advice, Fact, Front, worded
from ralph_server.core.base.text import MARGIN, inert, listing, one_line, plural, quoted, run_in
from ralph_server.core.results import causes, progress, secrets
from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.rules import shipping
from ralph_server.core.rules.explanations import ignored_changes, named_tests
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Parked
from ralph_server.core.settings.agent_ref import parse_agent
from ralph_server.core.settings.spec import RunSpec, Turns
from ralph_server.core.view.jobs import outcome
from ralph_server.core.view.status_line import RERUNS, headline

_OWN_CHECKS = 20
_NAME_CHARS = 32
_MOVES = {"aside": "Set aside", "back": "Merged back", "apply": "Applied"}
_ANSWERS = {"once": "Allowed once", "run": "Allowed for this run", "deny": "Denied"}


def turns(max_turns: Turns, max_iterations: int) -> str:
    """Return the limits on turns and rounds in words."""
    outer = "unlimited turns" if max_turns == "unlimited" else plural(max_turns, "turn")
    return f"{outer} of {plural(max_iterations, 'round')}"


def describe_limits(spec: RunSpec) -> str:
    """Return all of a run's limits in words."""
    counts = turns(spec.max_turns, spec.max_iterations)
    if spec.max_turns != "unlimited":
        counts += f", up to {plural(spec.max_turns * spec.max_iterations, 'agent call')}"
    return f"{counts}; {spec.budget.describe()}"


def describe_agents(spec: RunSpec) -> str:
    """Return the sentence that names the agents, the flow and the permissions."""
    agents = ", then ".join(str(parse_agent(agent)) for agent in (spec.agent, *spec.fallback))
    flow: str = spec.flow_name
    if spec.has_reviewer:
        flow += f", reviewer {parse_agent(spec.reviewer or spec.agent)}"
    at_once = f" Up to {spec.jobs} items at once." if spec.jobs > 1 else ""
    if spec.tries > 1:
        others = "".join(f", one by {parse_agent(agent)}" for agent in spec.race)
        at_once = f" {spec.tries} attempts{others}."
    return f"Agent: {agents}, flow {flow}, permissions {spec.permissions}.{at_once}"


def start_message(spec: RunSpec, item_checks: dict[str, str] | None, reading: str = "") -> str:
    """Return the agent, checks and limits in force, after how a task file was read."""
    own = list(dict.fromkeys((item_checks or {}).values()))
    checks = [*spec.verify.commands, *own[:_OWN_CHECKS]]
    if len(own) > _OWN_CHECKS:
        checks.append(f"and {len(own) - _OWN_CHECKS} more of the items'")
    lead = f"{reading}.\n" if reading else ""
    per_item = "" if item_checks is None else " Turns and rounds count for each item."
    listed = "; ".join(checks) or "none"
    limits = f"Limits: {describe_limits(spec)}.{per_item}"
    return f"{lead}{describe_agents(spec)}\nChecks: {listed}.\n{limits}"


def describe(event: ev.Event, front: Front) -> str:
    """Return an event as inert log text. All but the agent's own words ends in a line break."""
    return with_job(event, _text(event, front))


def with_job(event: ev.Event, text: str) -> str:
    """Return an event's log text with its job's name before each line, if it has a job."""
    name = event.name if isinstance(event, ev.JobStarted | ev.JobEnded) else event.job
    label = f"[{one_line(name, _NAME_CHARS)}] " if name else ""
    return "".join(f"{label}{line}\n" for line in text.splitlines()) if label else text


def _text(event: ev.Event, front: Front) -> str:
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
            return [Fact(event.message, event.hint).worded(front)]
        case ev.Detached():
            return ["Detached: the run goes on when its editor or terminal closes."]
        case ev.HandedOver():
            return ["The run has moved to a process of its own."]
        case ev.Cleared():
            return ["Cleared"]
        case ev.RunEnded():
            return [headline(event.ending), worded([*event.facts, *event.parked_list], front)]
        case ev.TurnStarted() if event.turn > 1:
            return [f"== Turn {event.turn}"]
        case ev.RoundStarted(lands=False):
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
        case ev.IgnoredChanged():
            # What a check adds is its output.
            named = [change for change in event.changes if change.before or event.by != "checks"]
            lead = "Ignored files, by the checks" if event.by == "checks" else "Ignored files"
            return [f"{lead}: {ignored_changes(named)}" if named else ""]
        case ev.SnapshotTaken() if event.files:
            names = listing(event.files, count=event.file_count)
            return [f"Changed during the checks, and counted as the round's: {names}"]
        case ev.StartMoved():
            commits = plural(event.commits, "commit")
            names = listing(event.files, count=event.file_count)
            return [f"The start moves with {commits} from elsewhere: {names}"]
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
        case ev.TestsProposed() if event.source:
            return [f"Only tests may change yet, but so did: {listing(event.source)}"]
        case ev.TestsApproved():
            files = listing([change.path for change in event.changes])
            return [f"Starting tests from now on: {files}" if files else "No test was added"]
        case ev.Reviewed():
            return [
                f"The reviewer {'approves' if event.done else 'does not approve'}",
                quoted(event.notes),
            ]
        case ev.Steered():
            return [f"You: {event.message}"]
        case ev.JobStarted():
            return [f"== {event.title}"]
        case ev.JobEnded(parked=Parked() as parked):
            return [f"Item parked: {parked.title}", worded(parked.facts, front)]
        case ev.JobEnded():
            return [f"Ended: {outcome(event)}"]
        case ev.LandingStarted():
            return [f"Merging the work of {event.name}"]
        case ev.ItemReturned():
            return [f"Back to its agent: {event.title}", event.cause]
        case ev.ItemsAnswered():
            said = (f"You: {message}" for message in event.answers.values())
            return [f"Taken up again: {listing(event.items)}", *said]
        case ev.ItemDecided():
            return [f"You {event.decision}: {event.id}"]
        case ev.ItemStarted(job=None):
            place = f"Item {event.index}/{event.total}: " if event.id else ""
            return [f"== {place}{event.title}"]
        case ev.ItemFinished():
            how = "accepted" if event.starting_tree else "done" if event.done else "parked"
            why = worded(event.parked.facts, front) if event.parked else ""
            unchanged = ", with no change" if event.unchanged else ""
            return [f"Item {how}{unchanged}: {event.title}", why]
        case ev.ItemSkipped():
            why = ", as it needs one that is" if event.after else ""
            return [f"Item skipped{why}: {event.title}"]
        case ev.AgentChanged():
            return [f"{event.agent} takes over. {event.why}"]
        case ev.FlakesFound():
            names = named_tests(event.tests, len(event.tests), 3)
            return [f"Flaky, as it failed and then passed on the same files: {names}"]
        case ev.OldFailuresChosen() if event.tests:
            names = named_tests(event.tests, len(event.tests), 10)
            return [Fact(f"May go on failing: {names}.", Advice.NO_TOLERATE()).worded(front)]
        case ev.BaselineTaken():
            return [f"On the starting files, {r.verdict()}: {r.command}" for r in event.results]
        case ev.CheckoutUsed():
            return [f"Running {RERUNS[event.purpose]} in a private copy"]
        case ev.SwapStarted() if event.changes:
            files = listing([change.path for change in event.changes])
            return [f"Swapped out for a moment, to run {RERUNS[event.purpose]}: {files}"]
        case ev.ProcessesEnded():
            return [f"Ended what was still running: {listing(event.names, 20)}"]
        case ev.Undone() if event.purpose != "undo":
            files = listing(event.files, len(event.files))
            return [f"{_MOVES[event.purpose]}: {files}" if files else ""]
        case ev.WorktreeReady() if event.cloned:
            return [f"Cloned into the worktree: {listing(event.cloned)}"]
        case ev.WorktreeRemoved() if event.kept_on or not event.of_merge:
            kept = f"; unfinished work is on {event.kept_on}" if event.kept_on else ""
            return [f"The worktree is removed{kept}"]
        case ev.BranchRestored():
            return [event.note]
        case ev.CommitJudged():
            return [
                *(f"In a clone of the commit, {r.verdict()}: {r.command}" for r in event.results),
                *(f"The commit takes back a finished item: {t}" for t in event.lost.values()),
                f"A clone does not have: {listing([*event.missed])}" if event.missed else "",
                secrets.describe(event.secrets),
                shipping.rejected(event.rejection) if event.rejection else "",
                event.note,
            ]
        case ev.HooksFixed():
            return [f"The pre-commit hook changed {listing(event.files)}, so the checks run again"]
        case ev.Committed(of_merge=False):
            files = listing(event.files) or "nothing beyond the agent's own commits"
            made = f"Committed {event.commit[:10]}: {files}" if event.commit else ""
            return [made, *event.notes]
        case ev.Applied():
            return [f"Applied to the workspace by run {event.by}"]
        case ev.WorkMerged():
            return [
                f"Conflicts: {listing([*event.conflicts])}" if event.conflicts else "No conflict"
            ]
        case ev.Synced():
            return [f"Merged with {event.base} by run {event.by}: {event.commit[:10]}"]
        case ev.UndoAbandoned():
            return ["Not every file could be changed, so all are as they were"]
        case ev.Undone():
            return [f"Undo restored: {listing(event.files) or 'no file'}"]
    return []


def _changed_files(event: ev.Changed) -> str:
    if not event.files:
        return "No file changed"
    return f"Changed: {listing(event.files, count=event.file_count)}"


def check_label(result: CheckSummary) -> str:
    """Return a check's result in a few words, with how many failures it tolerates."""
    tolerated = result.report.tolerated_count if result.report else 0
    return f"{result.verdict()}, {tolerated} tolerated" if tolerated else result.verdict()


def check_lines(result: CheckSummary) -> list[str]:
    """Return a check's result, with the tests that fail or are tolerated."""
    lines, report = [f"Check {result.verdict()}: {result.command}"], result.report
    if result.failed_tests:
        count = report.failed if report else len(result.failed_tests)
        names = named_tests(result.failed_tests, count, 3)
        lines += [f"  Failing: {line}" for line in causes.describe(result.causes, count) or [names]]
    if result.vanished:
        lines.append(f"  {progress.describe_vanished(result.vanished)}")
    if result.doubt:
        lines.append(f"  {result.doubt}")
    if report and report.tolerated:
        names = named_tests(report.tolerated, report.tolerated_count, 3)
        lines.append(f"  Failing, and let pass: {names}")
    if report and not result.timed_out:
        lines += [f"  {problem}" for problem in report.problems]
    return lines
