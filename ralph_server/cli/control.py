"""The commands by which the user steps in: `pause`, `steer`, `accept` and `skip`."""

import json
import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from ralph_server.cli import arguments, endings
from ralph_server.cli.terminal import Terminal, with_goals
from ralph_server.core.base.wire import validate
from ralph_server.core.run import events as ev
from ralph_server.core.view import log_lines
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.service.frontend import View
from ralph_server.service.input.flags import ITEM
from ralph_server.service.service import GoalService

Params = TypeVar("Params", bound=rq.RunParams)


class _Telling(Terminal):
    """Says which files and items a decision has moved."""

    def observe(self, view: View, event: ev.Event) -> None:
        moves = ev.Undone | ev.Notice | ev.ItemFinished | ev.ItemSkipped | ev.Committed
        if isinstance(event, moves):
            print(log_lines.describe(event, "terminal"), end="", file=sys.stderr)


def pause(words: Sequence[str]) -> int:
    fields = arguments.read("pause", words, arguments.WHICH)
    return _ask(GoalService.pause, rq.RunParams, fields, lambda status: status.summary)


def steer(words: Sequence[str]) -> int:
    def told(status: Status) -> str:
        if status.state == "active":
            return "The agent gets the message in its next prompt."
        return "Not delivered yet, as the run has stopped. Resume, and the agent gets it."

    fields = arguments.read("steer", words, arguments.WHICH, "message")
    return _ask(GoalService.steer, rq.SteerParams, fields, told)


def accept(words: Sequence[str]) -> int:
    fields = arguments.read("accept", words, [*arguments.WHICH, ITEM])
    return _ask(GoalService.accept, rq.ItemParams, fields, _what_is_left)


def skip(words: Sequence[str]) -> int:
    fields = arguments.read("skip", words, [*arguments.WHICH, ITEM])
    return _ask(GoalService.skip, rq.SkipParams, fields, _what_is_left)


def _what_is_left(status: Status) -> str:
    return "\n".join(filter(None, (status.summary, status.detail, endings.what_next(status))))


def _ask(
    serve: Callable[[GoalService, Params], Awaitable[Status]],
    model: type[Params],
    fields: dict[str, Any],
    told: Callable[[Status], str],
) -> int:
    as_json = fields.pop("json", False)
    params, terminal = validate(model, fields), _Telling()
    status = with_goals(terminal, lambda goals: serve(goals, params))
    print(json.dumps(status.to_json()) if as_json else told(status))
    return 0
