"""The commands `attach` and `detach`."""

import sys
from typing import Any

import anyio

from ralph_server.cli import wording
from ralph_server.cli.arguments import WHICH, CommandCall, command
from ralph_server.cli.display import Display
from ralph_server.cli.terminal import Terminal, log_text
from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import inert
from ralph_server.core.run import events as ev
from ralph_server.core.settings.spec import overlay
from ralph_server.core.view import requests as rq
from ralph_server.core.view.needs import Need
from ralph_server.core.view.status import Status
from ralph_server.core.view.step import Step
from ralph_server.host.concurrency import Signal, task_group
from ralph_server.host.processes import signals
from ralph_server.host.storage import journal
from ralph_server.service.active_run import PROMPT_IS_CLOSED
from ralph_server.service.frontend import View
from ralph_server.service.input.flags import number
from ralph_server.service.methods import METHODS
from ralph_server.service.service import Service
from ralph_server.service.stored_runs import LOOK_SECONDS, folder_of

_EARLIER_EVENTS = 200
_DETACHED = (
    "The run no longer needs its editor or terminal. A call under way ends there first, unless "
    "that closes."
)
_LATER = "Not now"


@command(*WHICH)
def detach(call: CommandCall) -> None:
    """Let go of an active run, wherever it was started."""
    status = call.request(Service.detach, rq.RunParams)
    said = _DETACHED if status.detached else ""  # It may have ended meanwhile.
    call.show(status, wording.joined(status.summary, said, wording.what_next(status)))


@command(*WHICH)
def attach(call: CommandCall) -> int:
    """Follow a run and answer its prompts, until it ends or the user leaves."""
    call.terminal = terminal = _WatchingTerminal()

    async def work(service: Service, params: rq.RunParams) -> Status:
        which = rq.RunParams(run_id=(await service.attach(params)).run_id)
        with anyio.CancelScope() as scope:
            signals.on_stop(lambda number: scope.cancel())
            await _Follower(service, terminal, display, await service.view(which)).follow()
        return await service.status(which)

    with Display(sys.stderr) as display:
        terminal.display = display
        status = call.request(work, rq.RunParams)
    call.conclude(status)
    return call.exit_code(status)


class _WatchingTerminal(Terminal):
    """Only says when there is news. The log is read from the journal, which misses nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.news = Signal()

    def observe(self, view: View, event: ev.Event) -> None:
        self.news.fire()


class _Follower:
    """Shows one run's log, and puts each of its needs to the user once."""

    def __init__(
        self, service: Service, terminal: _WatchingTerminal, display: Display, view: View
    ) -> None:
        self._service, self._terminal, self._display = service, terminal, display
        self._view = view
        self._which = rq.RunParams(run_id=view.state.run_id)
        self._reader = journal.Reader(folder_of(view.state))
        self._skipped = max(view.state.last.seq - _EARLIER_EVENTS, 0)
        self._declined: list[Need] = []
        self._news = terminal.news.next()

    async def follow(self) -> None:
        """Return once the run has ended, and the user has nothing more to tell it."""
        while True:
            view = await self._look()
            status = view.status()
            # What a stopped run needs would have it go on here, unless it was detached.
            can_settle = self._terminal.can_ask and (view.state.detached or status.holder)
            needs = [need for need in status.needs_you if not self._is_declined(need)]
            if can_settle and needs:
                await self._settle(view, needs[0])
            elif status.state != "active":
                return
            else:
                self._display.status(status.summary, map(wording.of_job, status.jobs))
                await self._wait_for_news()

    async def _look(self) -> View:
        self._news = self._terminal.news.next()
        self._log()
        if not self._view.status().holder:  # Otherwise the service keeps it up to date.
            self._view = await self._service.view(self._which)
            self._log()
        return self._view

    def _log(self) -> None:
        for event in self._reader.read(self._skipped):
            self._display.log(log_text(event))

    async def _wait_for_news(self) -> None:
        with anyio.move_on_after(LOOK_SECONDS):  # A stopped run is not watched.
            await self._news.wait()

    def _is_declined(self, need: Need) -> bool:
        return any(_is_same(need, other) for other in self._declined)

    async def _is_open(self, need: Need) -> bool:
        return any(_is_same(need, other) for other in (await self._look()).status().needs_you)

    async def _settle(self, view: View, need: Need) -> None:
        """Ask, and send the answer. The question is withdrawn if another client answers first."""
        chosen: list[Step | None] = []
        async with task_group() as tasks:

            async def ask() -> None:
                chosen.append(await self._ask(view, need))
                tasks.cancel_scope.cancel()

            tasks.start_soon(ask)
            while await self._is_open(need):
                await self._wait_for_news()
            tasks.cancel_scope.cancel()
        if not (chosen and await self._is_open(need)):
            self._display.log(f"{PROMPT_IS_CLOSED}\n")
        elif (step := chosen[0]) is None:
            self._declined.append(need)
        else:
            try:
                with anyio.CancelScope(shield=True):  # A resume must get as far as detaching.
                    await METHODS[step.request or ""].serve(self._service, step.params)
            except Refusal as refusal:
                self._display.log(f"{inert(str(refusal))}\n")

    async def _ask(self, view: View, need: Need) -> Step | None:
        """Return the step that the user takes, with all that it asks for filled in."""
        steps = {step.title: step for step in need.steps if step.request}
        if need.item is None and (asked := view.state.permissions.asked):
            answer = await self._terminal.ask(asked)
            return next((s for s in steps.values() if s.params["answer"] == answer), None)
        looks = [f"To look: {step.command}" for step in need.steps if not step.request]
        lead = f"{need.title}: {need.why}" if need.item else need.why
        question = wording.joined(need.review.patch if need.review else "", lead, *looks)
        step = steps.get(await self._terminal.choose(question, [*steps, _LATER]) or "")
        if step is None:
            return None
        params = step.params
        for ask in step.asks:
            if (text := await self._terminal.text(ask.prompt, *ask.proposed[:1])) is None:
                return None
            params = overlay(params, _at(ask.field, number(text) if ask.kind == "number" else text))
        return step.model_copy(update={"params": params})


def _is_same(one: Need, other: Need) -> bool:
    """A parked item's review and steps are filled in as its run ends, and it is the same need."""
    if one.item is None:
        return one == other
    return (one.item, one.kind, one.why) == (other.item, other.kind, other.why)


def _at(field: str, value: object) -> dict[str, Any]:
    group, _, name = field.rpartition(".")
    return {group: {name: value}} if group else {name: value}
