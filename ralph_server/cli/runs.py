"""`run`, `resume` and `verify`: the outer loop, tied to a terminal."""

import contextlib
import json
import os
import sys
from collections.abc import Awaitable, Callable, Sequence

from ralph_server.cli import arguments, endings
from ralph_server.cli.display import Display
from ralph_server.cli.terminal import Terminal, with_goals
from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.text import inert
from ralph_server.core.base.wire import validate
from ralph_server.core.run.ending import Ending, State
from ralph_server.core.settings.spec import GOAL_TURNS, MAX_TEXT_BYTES
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.host.processes import signals
from ralph_server.host.taskfiles.file_text import text_of
from ralph_server.service.input.flags import FLAGS, PLAN_FLAGS, RESUME_FLAGS, VERIFY_FLAGS, Flag
from ralph_server.service.requests import draft, rounds
from ralph_server.service.requests import verify as verifying
from ralph_server.service.service import GoalService

EXIT_CODES: dict[State, int] = {
    "idle": 0,
    "active": 0,
    "complete": 0,
    "failed": 1,
    "budget_limited": 3,
    "stalled": 4,
    "needs_review": 5,
    "paused": 6,
}
_TRUST = Flag(("--trust",), "trust", "", "confirm what the workspace's own files ask to run")


def run(words: Sequence[str]) -> int:
    fields = arguments.read("run", words, [*FLAGS, _TRUST, arguments.JSON], "objective")
    if fields.get("file") == "-":
        del fields["file"]
        text = text_of("stdin", sys.stdin.buffer.read(2 * MAX_TEXT_BYTES + 3))
        fields["objective"] = "\n\n".join(filter(None, (fields.get("objective"), text)))
    elif fields.get("file"):
        fields["file"] = os.path.abspath(os.path.expanduser(fields["file"]))
    terminal, as_json = Terminal(trust=fields.pop("trust", False)), fields.pop("json", False)
    return _follow(terminal, lambda goals: goals.start(fields, GOAL_TURNS), as_json=as_json)


def resume(words: Sequence[str]) -> int:
    fields = arguments.read(
        "resume", words, [*RESUME_FLAGS, _TRUST, arguments.RUN_ID, arguments.JSON]
    )
    terminal, as_json = Terminal(trust=fields.pop("trust", False)), fields.pop("json", False)
    params = validate(rq.ResumeParams, fields)
    return _follow(terminal, lambda goals: goals.resume(params), as_json=as_json)


def plan(words: Sequence[str]) -> int:
    fields = arguments.read("plan", words, [*PLAN_FLAGS, _TRUST, arguments.JSON], "objective")
    terminal, as_json = Terminal(trust=fields.pop("trust", False)), fields.pop("json", False)
    return _follow(terminal, lambda goals: draft.plan(goals, fields), as_json=as_json)


def verify(words: Sequence[str]) -> int:
    fields = arguments.read("verify", words, [*VERIFY_FLAGS, _TRUST, arguments.JSON])
    terminal, as_json = Terminal(trust=fields.pop("trust", False)), fields.pop("json", False)
    heard: list[int] = []

    async def work(goals: GoalService) -> rq.Report:
        stop_on_signals(goals, heard, Fact("Run verify again."))
        return await verifying.verify(goals, fields)

    terminal.display = Display(sys.stderr)
    with contextlib.closing(terminal.display):
        found = with_goals(terminal, work)
    print(json.dumps(found.to_json()) if as_json else found.markdown.rstrip(), flush=True)
    return exit_code(found.status, heard)


def stop_on_signals(goals: GoalService, heard: list[int], what_next: Fact) -> None:
    def stop(number: int) -> None:
        if heard:
            os._exit(128 + number)  # The watcher ends whatever the run has started.
        heard.append(number)
        goals.stop_all(Ending.of("paused", "user", what_next))

    signals.on_stop(stop)


def exit_code(status: Status, heard: Sequence[int]) -> int:
    return 128 + heard[0] if heard and status.state == "paused" else EXIT_CODES[status.state]


def _follow(
    terminal: Terminal, begin: Callable[[GoalService], Awaitable[Status]], *, as_json: bool
) -> int:
    heard: list[int] = []

    async def work(goals: GoalService) -> tuple[Status, list[rq.ItemInfo]]:
        started = await begin(goals)
        stop_on_signals(goals, heard, Fact("", Advice.RESUME()))
        await goals.finished()
        await goals.notifier.finished()
        view = await goals.view(rq.RunParams(run_id=started.run_id))
        return view.status(), rounds.items(view.state)

    terminal.display = Display(sys.stderr)
    with contextlib.closing(terminal.display):
        status, items = with_goals(terminal, work)
        terminal.display.log(
            inert(status.review.patch) if status.review and not status.blocked_items else ""
        )
        if status.undelivered:
            terminal.display.log(
                "Your last message was not delivered. Resume, and the agent gets it.\n"
            )
        terminal.display.log(f"{endings.progress(items)}\n" if items else "")
    with contextlib.suppress(OSError):
        print(json.dumps(status.to_json()) if as_json else status.summary, flush=True)
        if what_next := endings.what_next(status):
            print(what_next, file=sys.stderr)
    return exit_code(status, heard)
