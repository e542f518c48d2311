"""The commands that look at a run, and deal with its result."""

import contextlib
import json
import sys
import time
from collections.abc import Sequence

import anyio

from ralph_server.cli import arguments, endings
from ralph_server.cli.display import Display
from ralph_server.cli.terminal import Terminal, with_goals
from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.quantities import show_dollars, show_seconds, show_tokens
from ralph_server.core.base.text import inert, one_line, plural, quoted, spelled_out
from ralph_server.core.base.wire import validate
from ralph_server.core.results import failure_list
from ralph_server.core.results.checks import all_pass
from ralph_server.core.view import log_lines
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.service.input.flags import ITEM, Flag, number
from ralph_server.service.requests import diff_undo, history
from ralph_server.service.requests import report as reporting
from ralph_server.service.requests.rounds import output
from ralph_server.service.requests.rounds import rounds as by_round
from ralph_server.service.service import GoalService
from ralph_server.service.stored_runs import WATCH_SECONDS

_ALL = Flag(("--all",), "all", "", "list the workspace's runs")
_FOLLOW = Flag(("--follow", "-f"), "follow", "", "keep printing while the run is active")
_ROUND = Flag(("--round",), "round", "N", "one round, not the whole run", number)
_CHECKS_OF = Flag(
    ("--round",),
    "round",
    "N",
    "show that round's failures, and all that its checks printed",
    number,
)
_STAT = Flag(("--stat",), "stat", "", "count each file's added and removed lines")
_UNDO = (
    Flag(("--to-round", "--to"), "toRound", "N", "the round to go back to; 0 is the start", number),
    Flag(("--preview",), "preview", "", "list the files and change nothing"),
    Flag(("--yes", "-y"), "yes", "", "do not ask first"),
)


def status(words: Sequence[str]) -> int:
    fields = arguments.read("status", words, [*arguments.WHICH, _ALL, _CHECKS_OF])
    as_json, every = fields.pop("json", False), fields.pop("all", False)
    params = validate(rq.RoundsParams, fields)

    async def work(goals: GoalService) -> str:
        if params.round is not None:
            one = await by_round(goals, params)
            if as_json:
                return json.dumps(one.to_json())
            which = {"runId": one.run_id, "round": params.round}
            asked = [{**which, "check": at} for at in range(len(one.rounds[0].checks))]
            printed = [await output(goals, validate(rq.OutputParams, check)) for check in asked]
            return _checks_of(one.rounds[0], printed)
        if every:
            runs = await history.runs(goals, params)
            lines = (
                "  ".join(
                    filter(None, (r.run_id, _date(r), r.branch, r.summary, one_line(r.title, 50)))
                )
                for r in runs.runs
            )
            more = runs.total - len(runs.runs)
            text = "\n".join([*lines, *[f"and {more} more, of {runs.total}"] * (more > 0)])
            return json.dumps(runs.to_json()) if as_json else text or "No runs."
        found = await goals.status(params)
        if as_json or found.run_id is None:
            return json.dumps(found.to_json()) if as_json else f"Idle: no run in {found.workspace}"
        return _status_text(found, await by_round(goals, params))

    print(inert(with_goals(Terminal(), work)))
    return 0


def report(words: Sequence[str]) -> int:
    fields = arguments.read("report", words, arguments.WHICH)
    as_json = fields.pop("json", False)
    params = validate(rq.RunParams, fields)
    found = with_goals(Terminal(), lambda goals: reporting.report(goals, params))
    print(json.dumps(found.to_json()) if as_json else found.markdown.rstrip())
    return 0


def log(words: Sequence[str]) -> int:
    fields = arguments.read("log", words, [*arguments.WHICH, _FOLLOW])
    as_json, follow = fields.pop("json", False), fields.pop("follow", False)
    display = Display(sys.stdout)

    async def work(goals: GoalService) -> None:
        params = validate(rq.EventsParams, fields)
        while True:
            active = follow and (await goals.status(params)).state == "active"
            page = await history.events(goals, params)
            for event in page.events:
                if as_json:
                    print(json.dumps(event.to_json()), flush=True)
                else:
                    display.log(log_lines.describe(event, "terminal"))
                params = rq.EventsParams(run_id=page.run_id, after=event.seq)
            if not (page.more or active):
                return
            await anyio.sleep(0 if page.more else WATCH_SECONDS)

    with contextlib.closing(display):
        with_goals(Terminal(), work)
    return 0


def diff(words: Sequence[str]) -> int:
    fields = arguments.read("diff", words, [*arguments.WHICH, _ROUND, ITEM, _STAT])
    as_json = fields.pop("json", False)
    params = validate(rq.DiffParams, fields)
    if not (as_json or params.stat or sys.stdout.isatty()):
        patch = with_goals(Terminal(), lambda goals: diff_undo.exact_patch(goals, params))
        sys.stdout.buffer.write(patch)
        return 0
    found = with_goals(Terminal(), lambda goals: diff_undo.diff(goals, params))
    if as_json:
        print(json.dumps(found.to_json()))
    elif params.stat:
        print(_stat(found))
    else:
        print(inert("".join(file.patch for file in found.files)) or "No file changed.\n", end="")
    return 0


def undo(words: Sequence[str]) -> int:
    fields = arguments.read("undo", words, [*arguments.WHICH, *_UNDO])
    as_json, agreed = fields.pop("json", False), fields.pop("yes", False)
    params, terminal = validate(rq.UndoParams, fields), Terminal()

    async def work(goals: GoalService) -> rq.Undo:
        if terminal.can_ask and not (agreed or params.preview):
            preview = await diff_undo.undo(goals, params.model_copy(update={"preview": True}))
            question = f"{_undo_report(preview)}\nUndo?"
            if preview.restored and await terminal.choose(question, ["yes", "no"]) != "yes":
                raise Refusal("Nothing was undone.")
        return await diff_undo.undo(goals, params)

    done = with_goals(terminal, work)
    print(json.dumps(done.to_json()) if as_json else inert(_undo_report(done)))
    return 0


def _date(status: Status) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(status.started_at))


def _stat(found: rq.Diff) -> str:
    names = [spelled_out(file.path) for file in found.files]
    width = min(max(map(len, names), default=0), 60)
    lines = [
        f"{name:<{width}}  {file.omitted or f'+{file.added} -{file.removed}'}"
        for name, file in zip(names, found.files, strict=True)
    ]
    added, removed = sum(f.added for f in found.files), sum(f.removed for f in found.files)
    return "\n".join([*lines, f"{plural(len(names), 'file')} changed, +{added} -{removed}"])


def _status_text(found: Status, rounds: rq.Rounds) -> str:
    spend = found.spend
    tokens = "unknown" if spend.output_tokens is None else show_tokens(spend.output_tokens)
    cost = "unknown" if spend.dollars is None else show_dollars(spend.dollars)
    lines = [
        found.summary,
        f"Run {found.run_id}: {one_line(found.objective)}",
        f"Held by: {found.holder}" if found.holder else "",
        found.message,
        f"Spent: {show_seconds(spend.seconds)}, output tokens {tokens}, cost {cost}.",
        *(
            _round_line(info)
            for info in rounds.rounds
            if info.best or info.round > found.round - 10
        ),
        *(
            line
            for check in found.checks
            if not check.passed
            for line in log_lines.check_lines(check)
        ),
        _where_output_is(found, rounds),
        found.detail,
        found.review.patch if found.review and not found.blocked_items else "",
        endings.progress(rounds.items),
        endings.what_next(found),
    ]
    return "\n".join(filter(None, lines))


def _where_output_is(found: Status, rounds: rq.Rounds) -> str:
    checked = [info for info in rounds.rounds if info.checks and not info.undone]
    if not checked or all_pass(checked[-1].checks) or all_pass(found.checks):
        return ""
    return (
        f"The checks' output: ralph-server status --run {found.run_id} --round {checked[-1].round}"
    )


def _checks_of(info: rq.RoundInfo, printed: Sequence[rq.Output]) -> str:
    lines = [_round_line(info).strip()]
    if info.objections:
        lines.append("The checks passed, but the test guard objects:")
        lines.append(failure_list.listed(info.objections, len(info.objections)))
    for check, whole in zip(info.checks, printed, strict=True):
        lines.append(f"Check {check.verdict()}: {check.command}")
        lines.append(failure_list.listed(check.findings, check.failing or 0))
        lines.append(quoted(whole.text))
    return "\n".join(filter(None, lines))


def _round_line(info: rq.RoundInfo) -> str:
    parts = [
        "not checked" if info.failing is None else f"{info.failing} failing",
        f"{plural(info.file_count, 'file')} changed" if info.round else "the start",
        "fewest failures" if info.best else "",
        "undone" if info.undone else "",
    ]
    return f"  Round {info.round}: {', '.join(filter(None, parts))}"


def _undo_report(result: rq.Undo) -> str:
    restore, delete = (
        ("Would restore", "Would delete") if result.preview else ("Restored", "Deleted")
    )
    deleted = set(result.deleted)
    lines = [f"{delete if name in deleted else restore} {name}" for name in result.restored]
    lines = lines or ["There is nothing to restore."]
    lines += result.note.splitlines()
    if result.restored and not result.preview:
        lines.append(f"To take this back: ralph-server undo --run {result.run_id}")
    return "\n".join(lines)
