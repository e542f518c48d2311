"""`apply` and `discard`: what becomes of a worktree."""

import json
from collections.abc import Sequence

from ralph_server.cli import arguments
from ralph_server.cli.runs import exit_code, stop_on_signals
from ralph_server.cli.terminal import Terminal, with_goals
from ralph_server.core.base.hints import Fact
from ralph_server.core.base.wire import validate
from ralph_server.core.view import requests as rq
from ralph_server.service.input.flags import Flag
from ralph_server.service.requests import apply as applying
from ralph_server.service.requests import discard as discarding
from ralph_server.service.service import GoalService

_FORCE = Flag(("--force",), "force", "", "do not keep work that is on no branch")


def apply(words: Sequence[str]) -> int:
    fields = arguments.read("apply", words, arguments.WHICH)
    as_json, heard = fields.pop("json", False), list[int]()
    params = validate(rq.RunParams, fields)

    async def work(goals: GoalService) -> rq.Apply:
        stop_on_signals(goals, heard, Fact("Apply again to run the checks, or undo."))
        return await applying.apply(goals, params)

    done = with_goals(Terminal(), work)
    print(json.dumps(done.to_json()) if as_json else done.status.detail)
    return exit_code(done.status, heard)


def discard(words: Sequence[str]) -> int:
    fields = arguments.read("discard", words, [*arguments.WHICH, _FORCE])
    as_json = fields.pop("json", False)
    params = validate(rq.DiscardParams, fields)
    done = with_goals(Terminal(), lambda goals: discarding.discard(goals, params))
    said = f"The worktree is removed. The branch {done.status.branch} stays."
    if done.unfinished_branch:
        said += f"\nWork that was not committed is on the branch {done.unfinished_branch}."
    print(json.dumps(done.to_json()) if as_json else said)
    return 0
