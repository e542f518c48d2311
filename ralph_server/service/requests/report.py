"""A run's report: its status, and what each item took."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from ralph_server.core.base.text import clip, inert, one_line
from ralph_server.core.results.changes import LISTED_FILES, compose
from ralph_server.core.rules import claims
from ralph_server.core.run import events as ev
from ralph_server.core.run.spend import Spend
from ralph_server.core.state.items import is_current, parked_items, standing
from ralph_server.core.state.run import RunState
from ralph_server.core.view import markdown
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.host.snapshots.base import SnapshotError, changes_in
from ralph_server.host.storage import journal, run_folders
from ralph_server.host.threads import computed
from ralph_server.runner.files import workdir
from ralph_server.runner.files.sole_copies import Steps
from ralph_server.service.service import GoalService

_SUMMARY_CHARS = 2_000
_FINAL_CHECKS = "Final checks"


@dataclass
class _Effort:
    """What the journal tells of one item."""

    title: str = ""
    rounds: list[int] = field(default_factory=list)
    spend: Spend = field(default_factory=Spend)
    seconds: float = 0
    answer: str = ""
    files: set[str] = field(default_factory=set)


async def report(goals: GoalService, params: rq.RunParams) -> rq.Report:
    view = await goals.view(params)
    state, status = view.state, goals.frontend.worded(view.status())
    efforts = await computed(_efforts, run_folders.of(state.project, state.run_id))
    titles: dict[str | None, str] = {None: one_line(state.spec.objective, 100)}
    if state.is_plan:
        worked = {item: effort.title for item, effort in efforts.items() if item or effort.rounds}
        titles = dict([*state.plan.required.items(), *worked.items()])
    steps, parked = await _steps(state), parked_items(state)

    def item_report(item: str | None, title: str) -> rq.ItemReport:
        effort = efforts.get(item, _Effort())
        files = _files(state, effort, steps)
        return rq.ItemReport(
            id=item,
            title=title,
            state=standing(item, state),
            question=parked[item].question if item in parked else _question(item, state, status),
            summary=clip(inert(claims.without_tags(effort.answer)), _SUMMARY_CHARS),
            files=files[:LISTED_FILES],
            file_count=len(files),
            commit=state.branch.commits.get(item),
            rounds=len(effort.rounds),
            spend=effort.spend.model_copy(update={"seconds": round(effort.seconds, 3)}),
        )

    items = await computed(lambda: [item_report(item, title) for item, title in titles.items()])
    text = await computed(markdown.report, status, items, state.is_plan, state.branch.notes)
    return rq.Report(status=status, items=items, markdown=text)


def _efforts(folder: Path) -> dict[str | None, _Effort]:
    """By item. None is the goal itself, or the checks that gate a plan's end."""
    efforts: dict[str | None, _Effort] = {None: _Effort(_FINAL_CHECKS)}
    effort, clock = efforts[None], 0.0
    for event in journal.Reader(folder).read():
        effort.seconds += max(event.seconds - clock, 0)
        clock = max(clock, event.seconds)
        match event:
            case ev.ItemStarted():
                effort = efforts.setdefault(event.id, _Effort(event.title))
            case ev.PlanRead():
                efforts = {event.renamed.get(item or "", item): e for item, e in efforts.items()}
            case ev.RoundStarted():
                effort.rounds.append(event.round)
            case ev.Spent():
                effort.spend = effort.spend.plus(event.usage)
            case ev.AgentFinished():
                effort.answer = event.answer if claims.without_tags(event.answer) else effort.answer
                effort.files.update(event.files)
    return efforts


def _question(item: str | None, state: RunState, status: Status) -> str | None:
    return status.question if is_current(item, state) and not state.plan.parked else None


async def _steps(state: RunState) -> dict[int | None, Steps]:
    """What each round changed. Empty without the snapshots."""
    store, found = workdir.existing_store(state), dict[int | None, Steps]()
    spans = [span for span in state.files.spans if not span.is_move]
    with contextlib.suppress(SnapshotError):
        for span, changes in await changes_in(store, spans) if store and spans else ():
            found.setdefault(span.round, []).append((span, changes))
    return found


def _files(state: RunState, effort: _Effort, steps: dict[int | None, Steps]) -> list[str]:
    """The net change of its rounds, or without the snapshots, what those rounds touched."""
    if not any(number in steps for number in effort.rounds):
        return sorted(effort.files)
    kept = (number for number in effort.rounds if number not in state.files.undone_rounds)
    own = [step for number in kept for step in steps.get(number, ())]
    ticked = {state.task_file} if state.is_plan else set()
    return [c.path for c in compose(own)[0] if state.workdir / c.path not in ticked]
