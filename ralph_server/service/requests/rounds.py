"""A run round by round: what each changed, and what its checks said."""

import sys
from collections.abc import Container, Sequence
from pathlib import Path

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import inert, one_line, plural
from ralph_server.core.results.checks import CheckResult, Finding, count_failing
from ralph_server.core.results.flag import Flag
from ralph_server.core.run import events as ev
from ralph_server.core.state.items import items_of
from ralph_server.core.state.run import RunState
from ralph_server.core.view import requests as rq
from ralph_server.ecosystems.output.locations import located
from ralph_server.host.storage import journal, outputs, run_folders
from ralph_server.host.threads import computed
from ralph_server.service.service import GoalService

DETAILED_ROUNDS = 50
_GONE = "The rest of the output is no longer stored."


async def rounds(goals: GoalService, params: rq.RoundsParams) -> rq.Rounds:
    state, only = (await goals.view(params)).state, params.round
    _require(state, only)
    latest = range(state.round + 1 - DETAILED_ROUNDS, sys.maxsize)
    found = await computed(_read, state, latest if only is None else [only])
    wanted = [info for info in found if only in (None, info.round)]
    shown = await computed(lambda: [_shown(info, state) for info in wanted])
    return rq.Rounds(run_id=state.run_id, rounds=shown, items=items(state))


def items(state: RunState) -> list[rq.ItemInfo]:
    found = items_of(state).items()
    return [rq.ItemInfo(id=item, title=title, state=stands) for item, (title, stands) in found]


async def output(goals: GoalService, params: rq.OutputParams) -> rq.Output:
    state = (await goals.view(params)).state
    _require(state, params.round)
    checks = (await at_round(state, params.round)).checks
    if params.check >= len(checks):
        has = plural(len(checks), "check")
        raise Refusal(f"check: there is no check {params.check}. Round {params.round} has {has}.")
    check = checks[params.check]
    name = check.stored_output
    printed = await computed(outputs.load, _folder(state), name) if name else check.output
    text = f"{check.output}\n\n{_GONE}" if printed is None else printed or "It printed nothing."
    head = f"$ {check.command}\n{check.verdict().capitalize()}, in {check.seconds:g} s."
    return rq.Output(
        run_id=state.run_id, command=check.command, text=inert(f"{head}\n\n{text.strip()}\n")
    )


async def at_round(state: RunState, number: int) -> rq.RoundInfo:
    return (await computed(_read, state, [number]))[number]


async def standing(state: RunState) -> rq.RoundInfo:
    """The latest round that was checked, of those whose work the files hold."""
    last = state.round if state.files.back_at is None else state.files.back_at
    found = await computed(_read, state, range(last - DETAILED_ROUNDS, last + 1))
    checked = (info for info in reversed(found[: last + 1]) if info.checks and not info.undone)
    return next(checked, found[0])


def objections(tests: Sequence[Finding], flags: Sequence[Flag]) -> list[Finding]:
    """A flag is a finding with no name."""
    flagged = [Finding(message=f"This line {f.why}.", path=f.path, line=f.line) for f in flags]
    return [*tests, *flagged]


def objections_of(guard: ev.GuardFinished) -> list[Finding]:
    return (
        [] if guard.is_fine else objections(guard.tests, guard.proof.flags if guard.proof else [])
    )


def _require(state: RunState, number: int | None) -> None:
    if number is not None and number > state.round:
        raise Refusal(f"round: there is no round {number}. The last is round {state.round}.")


def _folder(state: RunState) -> Path:
    return run_folders.of(state.project, state.run_id)


def _shown(info: rq.RoundInfo, state: RunState) -> rq.RoundInfo:
    def placed(check: CheckResult) -> CheckResult:
        findings = located(state.workdir, check.command, check.findings)
        return check.model_copy(update={"findings": findings})

    commands = " ; ".join(check.command for check in info.checks)
    update = {
        "best": info.round == state.work.best_round,
        "summary": _summary(info, is_going=state.ending is None and info.round == state.round),
        "checks": [*map(placed, info.checks)],
        "objections": located(state.workdir, commands, info.objections),
    }
    return info.model_copy(update=update)


def _summary(info: rq.RoundInfo, *, is_going: bool) -> str:
    if info.failing is None:
        verdict = "working" if is_going else "not checked"
    elif info.objections or (info.failing and not count_failing(info.checks)):
        verdict = "checks pass, the guard objects"
    else:
        verdict = f"failing {info.failing}" if info.failing else "checks pass"
    files = plural(info.file_count, "file") if info.file_count else ""
    excused = sum(check.report.tolerated_count for check in info.checks if check.report)
    tolerated = f"{excused} tolerated" if excused else ""
    return ", ".join(filter(None, (verdict, tolerated, files, "undone" * info.undone)))


def _read(state: RunState, detailed: Container[int]) -> Sequence[rq.RoundInfo]:
    found, in_round, item = [rq.RoundInfo(round=0)], True, None
    judged_again: dict[str, object] = {}
    for event in journal.Reader(_folder(state)).read():
        update: dict[str, object] = {}
        match event:
            case ev.RunStarted():
                update = {"at": event.at}
            case ev.RoundStarted():
                found.append(rq.RoundInfo(round=event.round, item=item, at=event.at))
                in_round, judged_again = True, {}
            case ev.ChangesSubmitted():
                changed = {"files": event.files, "file_count": event.file_count}
                found.append(rq.RoundInfo(round=1, at=event.at).model_copy(update=changed))
            case ev.RunResumed() | ev.ItemStarted():
                in_round = len(found) == 1  # The checks that follow are a new baseline.
                item = event.id if isinstance(event, ev.ItemStarted) else item
            case ev.PlanRead() if new := event.renamed:
                item = new.get(item or "", item)
                found = [
                    r.model_copy(update={"item": new.get(r.item or "", r.item)}) for r in found
                ]
            case ev.AgentFinished():
                update = {
                    "answer": one_line(event.error or event.answer, 200),
                    "files": event.files,
                    "file_count": event.file_count,
                }
            case ev.ChecksFinished():
                whole = found[-1].round in detailed
                brief = {} if whole else {"findings": [], "output": ""}
                checks = [result.model_copy(update=dict(brief)) for result in event.results]
                update = {"checks": checks, "detailed": whole, "failing": count_failing(checks)}
                if not in_round:
                    update, judged_again = {}, update | {"objections": []}
            case ev.RunEnded(state="complete", evidence=str()) if item is None:
                # After a resume, other terms may pass the last round's work as it is.
                update, judged_again = judged_again, {}
            case ev.GuardFinished() if in_round:
                update = {"objections": objections_of(event) if found[-1].round in detailed else []}
                update |= {"failing": event.failing} if event.outcome == "failed" else {}
        if update:
            found[-1] = found[-1].model_copy(update=update)
    undone = state.files.undone_rounds
    return [r.model_copy(update={"undone": True}) if r.round in undone else r for r in found]
