"""A run round by round: what each changed, and what its checks said."""

import sys
from collections.abc import Container, Sequence
from typing import Any

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import inert, one_line, plural
from ralph_server.core.results.checks import Finding, count_failing
from ralph_server.core.results.proof import Flag
from ralph_server.core.run import answers
from ralph_server.core.run import events as ev
from ralph_server.core.state.items import items_of
from ralph_server.core.state.run import RunState
from ralph_server.core.view import requests as rq
from ralph_server.core.view.log_lines import check_label
from ralph_server.ecosystems.output.findings import located
from ralph_server.host.storage import journal, outputs
from ralph_server.host.threads import computed
from ralph_server.service.service import Service
from ralph_server.service.stored_runs import folder_of

DETAILED_ROUNDS = 50
_GONE = "The rest of the output is no longer stored."


async def rounds(service: Service, params: rq.RoundsParams) -> rq.Rounds:
    """Return a run's rounds, or one of them, and its plan's items."""
    state, only = (await service.view(params)).state, params.round
    _require(state, only)
    latest = range(state.round + 1 - DETAILED_ROUNDS, sys.maxsize)
    infos = await computed(_read, state, latest if only is None else [only])
    wanted = [info for info in infos if only in (None, info.round)]
    shown = await computed(lambda: [_shown(info, state) for info in wanted])
    return rq.Rounds(run_id=state.run_id, rounds=shown, items=items(state))


def items(state: RunState) -> list[rq.ItemInfo]:
    """Return a plan's items, in the order of its file."""
    pairs = items_of(state).items()
    return [rq.ItemInfo(id=item, title=title, state=stage) for item, (title, stage) in pairs]


async def output(service: Service, params: rq.OutputParams) -> rq.Output:
    """Return all that is stored of what a check printed."""
    state = (await service.view(params)).state
    _require(state, params.round)
    checks = (await computed(_read, state, [params.round]))[params.round].checks
    if params.check >= len(checks):
        has = plural(len(checks), "check")
        raise Refusal(f"check: there is no check {params.check}. Round {params.round} has {has}.")
    check = checks[params.check]
    name = check.stored_output
    printed = await computed(outputs.load, folder_of(state), name) if name else check.output
    text = f"{check.output}\n\n{_GONE}" if printed is None else printed or "It printed nothing."
    head = f"$ {check.command}\n{check.verdict().capitalize()}, in {check.seconds:g} s."
    return rq.Output(
        run_id=state.run_id, command=check.command, text=inert(f"{head}\n\n{text.strip()}\n")
    )


async def current_round(state: RunState) -> rq.RoundInfo:
    """Return the latest round that was checked, of those whose work the files hold."""
    last = _last_held(state)
    infos = await computed(_read, state, range(last - DETAILED_ROUNDS, last + 1))
    return next(info for info in infos if info.current)


def objections(tests: Sequence[Finding], flags: Sequence[Flag]) -> list[Finding]:
    """Return starting tests that did not pass, and flags, as one list. A flag has no name."""
    flagged = [Finding(message=f"This line {f.why}.", path=f.path, line=f.line) for f in flags]
    return [*tests, *flagged]


def objections_of(guard: ev.GuardFinished) -> list[Finding]:
    """Return what the guard held against checks that passed."""
    flags = guard.proof.flags if guard.proof else []
    return [] if guard.is_fine else objections(guard.tests, flags)


def _require(state: RunState, number: int | None) -> None:
    if number is not None and number > state.round:
        raise Refusal(f"round: there is no round {number}. The last is round {state.round}.")


def _last_held(state: RunState) -> int:
    return state.round if state.files.back_at is None else state.files.back_at


def _shown(info: rq.RoundInfo, state: RunState) -> rq.RoundInfo:
    def placed(check: rq.RoundCheck) -> rq.RoundCheck:
        findings = located(state.workdir, check.command, check.findings)
        return check.model_copy(update={"findings": findings})

    commands = " ; ".join(check.command for check in info.checks)
    outcome, verdict = _outcome(info, is_going=state.ending is None and info.round == state.round)
    tolerated = sum(check.report.tolerated_count for check in info.checks if check.report)
    summary = [
        verdict,
        f"{tolerated} tolerated" if tolerated else "",
        plural(info.file_count, "file") if info.file_count else "",
        "undone" if info.undone else "",
    ]
    update = {
        "best": info.round == state.work.best_round,
        "outcome": "tolerated" if tolerated and outcome == "passed" else outcome,
        "summary": ", ".join(filter(None, summary)),
        "checks": [*map(placed, info.checks)],
        "objections": located(state.workdir, commands, info.objections),
    }
    return info.model_copy(update=update)


def _outcome(info: rq.RoundInfo, *, is_going: bool) -> tuple[str, str]:
    """Return how a round came out, by name and in words."""
    if info.failing is None:
        return "unchecked", "working" if is_going else "not checked"
    if info.objections or (info.failing and not count_failing(info.checks)):
        return "objected", "checks pass, the guard objects"
    if info.failing:
        return "failed", f"failing {info.failing}"
    return "passed", "checks pass"


def _read(state: RunState, detailed: Container[int]) -> Sequence[rq.RoundInfo]:
    infos, in_round, item = [rq.RoundInfo(round=0)], True, None
    judged_again: dict[str, object] = {}
    held, held_before, is_recheck = 0, 0, False  # The round that the files are at.
    for event in (one for one in journal.Reader(folder_of(state)).read() if one.job is None):
        update: dict[str, object] = {}
        match event:
            case ev.RunStarted():
                update = {"at": event.at}
            case ev.RoundStarted():
                infos.append(rq.RoundInfo(round=event.round, item=item, at=event.at))
                in_round, judged_again, held = True, {}, event.round
            case ev.ChangesSubmitted():
                changed = {"files": event.files, "file_count": event.file_count}
                infos.append(rq.RoundInfo(round=1, at=event.at).model_copy(update=changed))
            case ev.RunResumed() | ev.ItemStarted():
                in_round = len(infos) == 1  # The checks that follow are a new baseline.
                item = event.id if isinstance(event, ev.ItemStarted) else item
                is_recheck = event.recheck if isinstance(event, ev.RunResumed) else is_recheck
            case ev.Undone(purpose="undo"):
                held, held_before = held_before if event.to_round is None else event.to_round, held
            case ev.GuardFinished() if is_recheck:
                judged_again |= {"objections": objections_of(event)}
            case ev.RunEnded() if is_recheck:
                if held:
                    infos[held] = infos[held].model_copy(update=judged_again)
                judged_again = {}
            case ev.PlanRead() if new := event.renamed:
                item = new.get(item or "", item)
                infos = [
                    r.model_copy(update={"item": new.get(r.item or "", r.item)}) for r in infos
                ]
            case ev.AgentFinished():
                update = {
                    "answer": one_line(event.error or event.answer, 200),
                    "said": one_line(event.error or answers.without_tags(event.answer), 200),
                    "files": event.files,
                    "file_count": event.file_count,
                }
            case ev.ChecksFinished():
                whole = infos[-1].round in detailed
                brief: dict[str, Any] = {} if whole else {"findings": [], "output": ""}
                checks = [
                    rq.RoundCheck(**vars(result) | brief, label=check_label(result))
                    for result in event.results
                ]
                update = {"checks": checks, "detailed": whole, "failing": count_failing(checks)}
                if not in_round:
                    update, judged_again = {}, update | {"objections": []}
            case ev.RunEnded(state="complete", evidence=str()) if item is None:
                # After a resume, other terms may pass the last round's work as it is.
                update, judged_again = judged_again, {}
            case ev.GuardFinished() if in_round:
                update = {"objections": objections_of(event) if infos[-1].round in detailed else []}
                update |= {"failing": event.failing} if event.outcome == "failed" else {}
                update |= {"failing": 0} if event.is_fine else {}
        if update:
            infos[-1] = infos[-1].model_copy(update=update)
    undone = state.files.undone_rounds
    checked = (r.round for r in infos[: _last_held(state) + 1] if r.checks)
    current = max((number for number in checked if number not in undone), default=0)
    return [
        r.model_copy(update={"undone": r.round in undone, "current": r.round == current})
        for r in infos
    ]
