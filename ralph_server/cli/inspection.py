"""The commands that look at a run, and `undo`."""

import sys
from dataclasses import replace

import anyio

from ralph_server.cli import wording
from ralph_server.cli.arguments import WHICH, CommandCall, command
from ralph_server.cli.display import Display
from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import inert
from ralph_server.core.base.wire import Wire
from ralph_server.core.view import log_lines
from ralph_server.core.view import requests as rq
from ralph_server.service.input.flags import ITEM, CommandFlag, number
from ralph_server.service.requests import history, rounds
from ralph_server.service.requests.diff import diff as make_diff
from ralph_server.service.requests.diff import exact_patch
from ralph_server.service.requests.report import report as make_report
from ralph_server.service.requests.undo import undo as undo_rounds
from ralph_server.service.service import Service

_FOLLOW_SECONDS = 0.25
_ALL = CommandFlag(("--all",), "all", "", "list the workspace's runs")
_FOLLOW = CommandFlag(("--follow", "-f"), "follow", "", "keep printing while the run is active")
_ROUND = CommandFlag(("--round",), "round", "N", "one round, not the whole run", number)
_CHECKS_OF = replace(_ROUND, about="show that round's failures, and all that its checks printed")
_STAT = CommandFlag(("--stat",), "stat", "", "count each file's added and removed lines")
_UNDO = (
    CommandFlag(
        ("--to-round", "--to"), "toRound", "N", "the round to go back to; 0 is the start", number
    ),
    CommandFlag(("--path",), "path", "FILE", "take back only this file; by default to the start"),
    CommandFlag(("--keep",), "keep", "FILE", "leave this file as it is; repeats", repeats=True),
    CommandFlag(("--preview",), "preview", "", "list the files and change nothing"),
    CommandFlag(("--yes", "-y"), "yes", "", "do not ask first"),
)


@command(*WHICH, _ALL, _CHECKS_OF)
def status(call: CommandCall) -> None:
    """Print where a run stands, one of its rounds, or the workspace's runs."""
    lists_runs = call.fields.pop("all", False)

    async def work(service: Service, params: rq.RoundsParams) -> tuple[Wire, str]:
        if params.round is not None:
            result = await rounds.rounds(service, params)
            return result, "" if call.as_json else await _round_text(service, result)
        if lists_runs:
            runs = await history.runs(service, params)
            return runs, wording.of_runs(runs)
        current = await service.status(params)
        if call.as_json or current.run_id is None:
            return current, f"Idle: no run in {current.workspace}"
        return current, wording.of_status(current, await rounds.rounds(service, params))

    result, text = call.request(work, rq.RoundsParams)
    call.show(result, inert(text))


@command(*WHICH)
def report(call: CommandCall) -> None:
    """Print a run's result as Markdown."""
    result = call.request(make_report, rq.RunParams)
    call.show(result, result.markdown.rstrip())


@command(*WHICH, _FOLLOW)
def log(call: CommandCall) -> None:
    """Print a run's events so far or, with --follow, until it ends."""
    follow = call.fields.pop("follow", False)

    async def work(service: Service, params: rq.EventsParams) -> None:
        while True:
            active = follow and (await service.status(params)).state == "active"
            page = await history.events(service, params)
            for event in page.events:
                if call.as_json:
                    call.show(event, "")
                else:
                    display.log(log_lines.describe(event, "terminal"))
                params = rq.EventsParams(run_id=page.run_id, after=event.seq)
            if not (page.more or active):
                return
            await anyio.sleep(0 if page.more else _FOLLOW_SECONDS)

    with Display(sys.stdout) as display:
        call.request(work, rq.EventsParams)


@command(*WHICH, _ROUND, ITEM, _STAT)
def diff(call: CommandCall) -> None:
    """Print what changed: for reading on a terminal, and as an exact patch anywhere else."""
    if call.as_json or call.fields.get("stat"):
        result = call.request(make_diff, rq.DiffParams)
        call.show(result, wording.of_diff_stat(result))
    elif sys.stdout.isatty():
        files = call.request(make_diff, rq.DiffParams).files
        print(inert("".join(file.patch for file in files)) or "No file changed.\n", end="")
    else:
        sys.stdout.buffer.write(call.request(exact_patch, rq.DiffParams))


@command(*WHICH, *_UNDO)
def undo(call: CommandCall) -> int:
    """Take rounds back. A user at a terminal is shown the files and asked first."""
    agreed = call.fields.pop("yes", False)

    async def work(service: Service, params: rq.UndoParams) -> rq.Undo:
        if call.terminal.can_ask and not (agreed or params.preview):
            preview = await undo_rounds(service, params.model_copy(update={"preview": True}))
            question = f"{wording.of_undo(preview)}\nUndo?"
            if preview.restored and await call.terminal.choose(question, ["yes", "no"]) != "yes":
                raise Refusal("Nothing was undone.")
        return await undo_rounds(service, params)

    result = call.request(work, rq.UndoParams)
    call.show(result, inert(wording.of_undo(result)))
    return 1 if result.blocking else 0


async def _round_text(service: Service, result: rq.Rounds) -> str:
    info, outputs = result.rounds[0], []
    for index in range(len(info.checks)):
        params = rq.OutputParams(run_id=result.run_id, round=info.round, check=index)
        outputs.append(await rounds.output(service, params))
    return wording.of_round(info, outputs)
