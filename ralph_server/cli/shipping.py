"""The commands that take a run's work home: `sync`, `apply` and `discard`."""

import sys

from ralph_server.cli import runs, wording
from ralph_server.cli.arguments import JSON, RUN_ID, WHICH, CommandCall, command
from ralph_server.cli.display import Display
from ralph_server.core.base.hints import Fact
from ralph_server.core.base.wire import validate
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.service.input.flags import ITEM, RESUME_FLAGS, CommandFlag
from ralph_server.service.requests import merging
from ralph_server.service.requests.apply import apply as apply_work
from ralph_server.service.requests.discard import discard as discard_worktree
from ralph_server.service.service import Service

_BASE = CommandFlag(("--base",), "base", "REF", "what to merge; by default the run's first branch")
_SYNC = [flag for flag in RESUME_FLAGS if flag is not ITEM and flag.field != "fresh"]
_RESOLVE = CommandFlag(("--resolve",), "resolve", "WHO", "who settles conflicts: agent or hand")
_FORCE = CommandFlag(("--force",), "force", "", "do not keep work that is on no branch")


@command(_BASE, *_SYNC, runs.TRUST, RUN_ID, JSON)
def sync(call: CommandCall) -> int:
    """Merge newer commits into a run's branch, and follow that to its end."""
    params = validate(rq.SyncParams, call.fields)

    async def begin(service: Service) -> Status:
        status = await merging.sync(service, params)
        if status.state != "active":
            print(f"There is nothing to merge into {status.branch}.", file=sys.stderr)
        return status

    return runs.follow(call, begin)


@command(*WHICH, _RESOLVE)
def apply(call: CommandCall) -> int:
    """Merge a worktree's work into the workspace, and check it there."""

    async def work(service: Service, params: rq.ApplyParams) -> rq.Apply:
        call.pause_on_signal(service, Fact("Apply again to run the checks, or undo."))
        if params.resolve != "agent":
            return await apply_work(service, params)
        with Display(sys.stderr) as call.terminal.display:
            return await apply_work(service, params)

    result = call.request(work, rq.ApplyParams)
    call.show(result, result.status.detail)
    if result.conflicts and (what_next := wording.what_next(result.status)):
        print(what_next, file=sys.stderr)
    return call.exit_code(result.status)


@command(*WHICH, _FORCE)
def discard(call: CommandCall) -> None:
    """Remove a worktree, and say which branches hold its work."""
    result = call.request(discard_worktree, rq.DiscardParams)
    text = f"The worktree is removed. The branch {result.status.branch} stays."
    if result.unfinished_branch:
        text += f"\nWork that was not committed is on the branch {result.unfinished_branch}."
    call.show(result, text if result.removed else result.summary)
