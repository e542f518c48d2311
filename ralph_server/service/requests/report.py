"""A run's report: its status, and what each item took."""

import contextlib

from ralph_server.core.base.text import clip, inert, one_line
from ralph_server.core.results.changes import LISTED_FILES, compose
from ralph_server.core.rules import explanations, goal
from ralph_server.core.run import answers
from ralph_server.core.run.ending import shows_goal
from ralph_server.core.state.items import is_current, item_state, parked_items
from ralph_server.core.state.run import RunState
from ralph_server.core.state.work import Effort, ItemResult
from ralph_server.core.view import markdown
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.threads import computed
from ralph_server.runner.files import workdir
from ralph_server.runner.files.sole_copies import SpanChanges
from ralph_server.service.service import Service

_SUMMARY_CHARS = 2_000
_FINAL_CHECKS = "Final checks"


async def report(service: Service, params: rq.RunParams) -> rq.Report:
    """Return a run's report."""
    view = await service.view(params)
    state, status = view.state, view.status()
    efforts = {item: work.effort for item, work in state.works.items()}
    titles: dict[str | None, str] = {None: one_line(state.spec.objective, 100)}
    if state.is_plan:
        worked = {
            item: effort.title or _FINAL_CHECKS
            for item, effort in efforts.items()
            if item or effort.rounds
        }
        titles = dict([*state.plan.required.items(), *worked.items()])
    steps, parked = await _steps(state), parked_items(state)

    def item_report(item: str | None, title: str) -> rq.ItemReport:
        effort = efforts.get(item, Effort())
        files, stands = _files(state, effort, steps), item_state(item, state)
        result = _result(state, item) if stands == "done" else None
        is_reviewed = status.reason == "accepted" or status.state == "needs_review"
        work = state.works.get(item) if is_reviewed else None
        said = (work and explanations.account(state, work)) or answers.without_tags(effort.answer)
        return rq.ItemReport(
            id=item,
            title=title,
            state=stands,
            goal_shown=bool(result and shows_goal(result.evidence, result.goal)),
            goal=result.goal if result else None,
            why=result.why if result else None,
            question=parked[item].question if item in parked else _question(item, state, status),
            summary=clip(inert(said), _SUMMARY_CHARS),
            files=files[:LISTED_FILES],
            file_count=len(files),
            commit=state.branch.commits.get(item),
            rounds=effort.calls,
            spend=effort.spend.model_copy(update={"seconds": round(effort.seconds, 3)}),
        )

    items = await computed(lambda: [item_report(item, title) for item, title in titles.items()])
    text = await computed(markdown.report, state, status, items)
    return rq.Report(status=status, items=items, markdown=text)


def _result(state: RunState, item: str | None) -> ItemResult | None:
    """How an item was finished. A goal's result is the run's, and final checks have none."""
    if state.is_plan:
        return state.works[item].result if item and item in state.works else None
    evidence, work = state.ending.evidence if state.ending else None, state.work
    return ItemResult(state.title, state.files.tree, False, evidence, goal.of_work(work), work.why)


def _question(item: str | None, state: RunState, status: Status) -> str | None:
    return status.question if is_current(item, state) and not state.plan.parked else None


async def _steps(state: RunState) -> dict[int | None, SpanChanges]:
    """What each round changed. Empty without the snapshots."""
    store, by_round = workdir.existing_store(state), dict[int | None, SpanChanges]()
    spans = [span for span in state.files.spans if not span.is_move]
    with contextlib.suppress(SnapshotError):
        for span, changes in await store.changes_in(spans) if store and spans else ():
            by_round.setdefault(span.round, []).append((span, changes))
    return by_round


def _files(state: RunState, effort: Effort, steps: dict[int | None, SpanChanges]) -> list[str]:
    """The net change of its rounds, or without the snapshots, what those rounds touched."""
    if not any(number in steps for number in effort.rounds):
        return sorted(effort.files)
    kept = (number for number in effort.rounds if number not in state.files.undone_rounds)
    own = [step for number in kept for step in steps.get(number, ())]
    ticked = {state.task_file} if state.is_plan else set()
    return [c.path for c in compose(own)[0] if state.workdir / c.path not in ticked]
