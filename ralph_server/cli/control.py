"""The commands by which the user steps in."""

import sys
from collections.abc import Awaitable, Callable

from ralph_server.cli import wording
from ralph_server.cli.arguments import WHICH, CommandCall, command
from ralph_server.cli.display import Display
from ralph_server.cli.terminal import Terminal
from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.wire import Model
from ralph_server.core.run import events as ev
from ralph_server.core.view import log_lines
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.service.frontend import View
from ralph_server.service.input.flags import ITEM, CommandFlag
from ralph_server.service.service import Service

_PROMPT = CommandFlag(("--id",), "id", "ID", "the prompt, as `status` names it")
_WITH = CommandFlag(("--with",), "answer", "ANSWER", "once, run or deny")


class _DecisionTerminal(Terminal):
    """Says which files and items a decision has moved."""

    def observe(self, view: View, event: ev.Event) -> None:
        moves = ev.Undone | ev.Notice | ev.ItemFinished | ev.ItemSkipped | ev.Committed
        if self.display:
            super().observe(view, event)
        elif isinstance(event, moves):
            print(log_lines.describe(event, "terminal"), end="", file=sys.stderr)


@command(*WHICH)
def pause(call: CommandCall) -> None:
    """Pause a run, wherever it was started."""
    call.terminal = _DecisionTerminal()
    status = call.request(Service.pause, rq.RunParams)
    call.show(status, status.summary)


@command(*WHICH, operand="message")
def steer(call: CommandCall) -> None:
    """Send the agent a message, and say when it gets it."""
    call.terminal = _DecisionTerminal()
    status = call.request(Service.steer, rq.SteerParams)
    soon = "The agent gets the message in its next prompt."
    later = "Not delivered yet, as the run has stopped. Resume, and the agent gets it."
    call.show(status, soon if status.state == "active" else later)


@command(*WHICH, ITEM)
def accept(call: CommandCall) -> int:
    """Accept a run or an item, and say what is left."""
    return _decide(call, Service.accept, rq.ItemParams)


@command(*WHICH, ITEM)
def skip(call: CommandCall) -> int:
    """Drop an item, and say what is left."""
    return _decide(call, Service.skip, rq.SkipParams)


@command(*WHICH, _PROMPT, _WITH)
def answer(call: CommandCall) -> None:
    """Answer a permission prompt, wherever the run was started."""
    status = call.request(Service.answer, rq.AnswerParams)
    call.show(status, status.summary)


def _decide(
    call: CommandCall, handler: Callable[[Service, Model], Awaitable[Status]], model: type[Model]
) -> int:
    """Make a decision, and follow the run to its end if that has it go on."""

    async def work(service: Service, params: Model) -> tuple[Status, int]:
        status = await handler(service, params)
        if status.state != "active" or status.holder:
            return status, 0
        call.pause_on_signal(service, Fact("", Advice.RESUME()))
        with Display(sys.stderr) as call.terminal.display:
            await service.finished()
        await service.notifier.finished()
        status = await service.status(rq.RunParams(run_id=status.run_id))
        return status, call.exit_code(status)

    call.terminal = _DecisionTerminal()
    status, code = call.request(work, model)
    call.show(status, wording.joined(status.summary, status.detail, wording.what_next(status)))
    return code
