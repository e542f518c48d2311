"""Results as text for a terminal: a status, a round, a plan's progress, what to type next."""

import shlex
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ralph_server.core.base.quantities import show_dollars, show_seconds, show_tokens
from ralph_server.core.base.text import inert, one_line, plural, quoted, spelled_out
from ralph_server.core.results import failure_list
from ralph_server.core.results.checks import all_pass
from ralph_server.core.state.items import ItemState
from ralph_server.core.view import log_lines
from ralph_server.core.view import requests as rq
from ralph_server.core.view.jobs import JobStatus
from ralph_server.core.view.status import Status, suggested_steps

_LISTED = 30
_MARKS: dict[ItemState, str] = {
    "done": "x",
    "active": ">",
    "parked": "!",
    "skipped": "-",
    "open": " ",
}


def joined(*parts: str | None) -> str:
    """Return the parts that are not empty, each starting a line."""
    return "\n".join(filter(None, parts))


def progress(items: Sequence[rq.ItemInfo]) -> str:
    """Return a plan's items. A long list begins just before the first that is not done."""
    if not items:
        return ""
    counts = Counter(item.state for item in items)
    tally = ", ".join(f"{counts[state]} {state}" for state in _MARKS if counts[state])
    first = next((at for at, item in enumerate(items) if item.state != "done"), len(items))
    start = max(min(first - 2, len(items) - _LISTED), 0)
    shown = items[start : start + _LISTED]
    lines = [f"  [{_MARKS[item.state]}] {one_line(item.title, 90)}" for item in shown]
    more = len(items) - len(shown)
    return joined(f"Plan: {tally}.", *lines, f"  and {more} more" if more else "")


def of_job(job: JobStatus) -> str:
    """Return a job's line."""
    cost = "" if job.spend.dollars is None else f" · {show_dollars(job.spend.dollars)}"
    return f"  {one_line(job.name, 40)}: {job.summary}{cost}"


def what_next(status: Status) -> str:
    """Return the commands that the user is likeliest to want now."""
    commands = []
    for step in suggested_steps(status):
        # Every other command names its run, and so works in any folder.
        is_elsewhere = step.id == "startPlan" and Path(status.workspace) != Path.cwd()
        go_there = inert(f"cd {shlex.quote(status.workspace)} && ") if is_elsewhere else ""
        commands.append(go_there + step.command)
    return "Next: " + "\n  or: ".join(commands) if commands else ""


def of_runs(history: rq.Runs) -> str:
    """Return a line for each run."""
    lines = []
    for run in history.runs:
        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started_at))
        columns = (run.run_id, date, run.branch, run.summary, one_line(run.title, 50))
        lines.append("  ".join(filter(None, columns)))
    more = history.total - len(history.runs)
    return joined(*lines, f"and {more} more, of {history.total}" if more > 0 else "") or "No runs."


def of_status(status: Status, rounds: rq.Rounds) -> str:
    """Return where a run stands: its spend, latest rounds, failures and next steps."""
    spend = status.spend
    tokens = "unknown" if spend.output_tokens is None else show_tokens(spend.output_tokens)
    cost = "unknown" if spend.dollars is None else show_dollars(spend.dollars)
    shown = [info for info in rounds.rounds if info.best or info.round > status.round - 10]
    failed = [check for check in status.checks if not check.passed]
    return joined(
        status.summary,
        f"Run {status.run_id}: {one_line(status.objective)}",
        f"Held by: {status.holder}" if status.holder else "",
        status.message,
        f"Spent: {show_seconds(spend.seconds)}, output tokens {tokens}, cost {cost}.",
        *map(_round_line, shown),
        *map(of_job, status.jobs),
        *(
            f"{one_line(need.title)}: {need.why}"
            for need in status.needs_you
            if not status.ended_at
        ),
        *(line for check in failed for line in log_lines.check_lines(check)),
        _where_output_is(status, rounds) if failed else "",
        status.detail,
        status.review.patch if status.review and not status.blocked_items else "",
        progress(rounds.items),
        what_next(status),
    )


def of_round(info: rq.RoundInfo, outputs: Sequence[rq.Output]) -> str:
    """Return a round's failures, and all that its checks printed."""
    lines = [_round_line(info).strip()]
    if info.objections:
        lines.append("The checks passed, but the test guard objects:")
        lines.append(failure_list.listed(info.objections, len(info.objections)))
    for check, output in zip(info.checks, outputs, strict=True):
        lines.append(f"Check {check.verdict()}: {check.command}")
        lines.append(failure_list.listed(check.findings, check.failing or 0))
        lines.append(quoted(output.text))
    return joined(*lines)


def of_diff_stat(diff: rq.Diff) -> str:
    """Return each file's count of added and removed lines, and their total."""
    names = [spelled_out(file.path) for file in diff.files]
    width = min(max(map(len, names), default=0), 60)
    lines = [
        f"{name:<{width}}  {file.omitted or f'+{file.added} -{file.removed}'}"
        for name, file in zip(names, diff.files, strict=True)
    ]
    added, removed = sum(f.added for f in diff.files), sum(f.removed for f in diff.files)
    return "\n".join([*lines, f"{plural(len(names), 'file')} changed, +{added} -{removed}"])


def of_undo(result: rq.Undo) -> str:
    """Return the files that an undo moved, or would move."""
    restore = "Would restore" if result.preview else "Restored"
    delete = "Would delete" if result.preview else "Deleted"
    deleted = set(result.deleted)
    lines = [f"{delete if name in deleted else restore} {name}" for name in result.restored]
    if not (lines or result.blocking):
        lines.append("There is nothing to restore.")
    lines += result.note.splitlines()
    if result.restored and not result.preview:
        lines.append(f"To take this back: ralph-server undo --run {result.run_id}")
    return "\n".join(lines)


def _round_line(info: rq.RoundInfo) -> str:
    parts = [
        "not checked" if info.failing is None else f"{info.failing} failing",
        f"{plural(info.file_count, 'file')} changed" if info.round else "the start",
        "fewest failures" if info.best else "",
        "undone" if info.undone else "",
    ]
    return f"  Round {info.round}: {', '.join(filter(None, parts))}"


def _where_output_is(status: Status, rounds: rq.Rounds) -> str:
    checked = [info for info in rounds.rounds if info.checks and not info.undone]
    if not checked or all_pass(checked[-1].checks):
        return ""
    number = checked[-1].round
    return f"The checks' output: ralph-server status --run {status.run_id} --round {number}"
