"""The commands by which the user steps in, and those that end a worktree's life."""

import sys

from ralph_server.cli import wording
from ralph_server.cli.arguments import WHICH, CommandCall, command
from ralph_server.cli.terminal import Terminal
from ralph_server.core.base.hints import Fact
from ralph_server.core.run import events as ev
from ralph_server.core.view import log_lines
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.service.frontend import View
from ralph_server.service.input.flags import ITEM, CommandFlag
from ralph_server.service.service import Service

_FORCE = CommandFlag(("--force",), "force", "", "do not keep work that is on no branch")


class _DecisionTerminal(Terminal):
    """Says which files and items a decision has moved."""

    def observe(self, view: View, event: ev.Event) -> None:
        moves = ev.Undone | ev.Notice | ev.ItemFinished | ev.ItemSkipped | ev.Committed
        if isinstance(event, moves):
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
def accept(call: CommandCall) -> None:
    """Accept a run or an item, and say what is left."""
    call.terminal = _DecisionTerminal()
    _show_what_is_left(call, call.request(Service.accept, rq.ItemParams))


@command(*WHICH, ITEM)
def skip(call: CommandCall) -> None:
    """Drop an item, and say what is left."""
    call.terminal = _DecisionTerminal()
    _show_what_is_left(call, call.request(Service.skip, rq.SkipParams))


@command(*WHICH)
def apply(call: CommandCall) -> int:
    """Merge a worktree's work into the workspace, and check it there."""
    from ralph_server.service.requests.apply import apply as apply_work

    async def work(service: Service, params: rq.RunParams) -> rq.Apply:
        call.pause_on_signal(service, Fact("Apply again to run the checks, or undo."))
        return await apply_work(service, params)

    result = call.request(work, rq.RunParams)
    call.show(result, result.status.detail)
    return call.exit_code(result.status)


@command(*WHICH, _FORCE)
def discard(call: CommandCall) -> None:
    """Remove a worktree, and say which branches hold its work."""
    from ralph_server.service.requests.discard import discard as discard_worktree

    result = call.request(discard_worktree, rq.DiscardParams)
    text = f"The worktree is removed. The branch {result.status.branch} stays."
    if result.unfinished_branch:
        text += f"\nWork that was not committed is on the branch {result.unfinished_branch}."
    call.show(result, text if result.removed else result.summary)


def _show_what_is_left(call: CommandCall, status: Status) -> None:
    call.show(status, wording.joined(status.summary, status.detail, wording.what_next(status)))
