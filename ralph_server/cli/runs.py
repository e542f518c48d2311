"""The commands that drive a run: `run`, `resume`, `recheck`, `plan` and `verify`."""

import os
import sys
from collections.abc import Awaitable, Callable

from ralph_server.cli import wording
from ralph_server.cli.arguments import JSON, RUN_ID, WHICH, CommandCall, command
from ralph_server.cli.display import Display
from ralph_server.cli.terminal import with_service
from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.text import inert
from ralph_server.core.base.wire import validate
from ralph_server.core.settings.spec import MAX_TEXT_BYTES
from ralph_server.core.view import requests as rq
from ralph_server.core.view.status import Status
from ralph_server.host.taskfiles.file_text import text_of
from ralph_server.service.input.flags import (
    FLAGS,
    INIT_FLAGS,
    PLAN_FLAGS,
    RESUME_FLAGS,
    VERIFY_FLAGS,
    CommandFlag,
)
from ralph_server.service.requests import draft, proposals, rounds
from ralph_server.service.requests.verify import verify as verify_branch
from ralph_server.service.service import Service

TRUST = CommandFlag(("--trust",), "trust", "", "confirm what the workspace's own files ask to run")


@command(*FLAGS, TRUST, JSON, operand="objective")
def run(call: CommandCall) -> int:
    """Start a goal or a plan, and follow it to its end."""
    fields = call.fields
    if fields.get("file") == "-":
        del fields["file"]
        text = text_of("stdin", sys.stdin.buffer.read(2 * MAX_TEXT_BYTES + 3))
        fields["objective"] = "\n\n".join(filter(None, (fields.get("objective"), text)))
    elif fields.get("file"):
        fields["file"] = os.path.abspath(os.path.expanduser(fields["file"]))
    return follow(call, lambda service: proposals.start(service, fields))


@command(*RESUME_FLAGS, TRUST, RUN_ID, JSON)
def resume(call: CommandCall) -> int:
    """Resume a run, and follow it to its end."""
    params = validate(rq.ResumeParams, call.fields)
    return follow(call, lambda service: service.resume(params))


@command(*WHICH)
def recheck(call: CommandCall) -> int:
    """Judge a stopped run's files again, and show the verdict."""
    from ralph_server.service.requests.recheck import begin

    params = validate(rq.RunParams, call.fields)

    async def work(service: Service) -> Status:
        return (await begin(service, params)).run.status()

    return follow(call, work)


@command(*PLAN_FLAGS, TRUST, JSON, operand="objective")
def plan(call: CommandCall) -> int:
    """Have the agent write a plan."""
    return follow(call, lambda service: draft.plan(service, call.fields))


@command(*VERIFY_FLAGS, TRUST, JSON)
def verify(call: CommandCall) -> int:
    """Judge a branch, and print the report."""

    async def work(service: Service) -> rq.Report:
        call.pause_on_signal(service, Fact("Run verify again."))
        return await verify_branch(service, call.fields)

    with Display(sys.stderr) as call.terminal.display:
        report = with_service(call.terminal, work)
    call.show(report, report.markdown.rstrip())
    return call.exit_code(report.status)


@command(*INIT_FLAGS, TRUST, JSON)
def init(call: CommandCall) -> None:
    """Write the workspace's settings file, and say what it holds."""
    from ralph_server.service.requests import init as initialising

    written = with_service(call.terminal, lambda service: initialising.init(service, call.fields))
    call.show(written, inert(written.summary))


def follow(call: CommandCall, begin: Callable[[Service], Awaitable[Status]]) -> int:
    """Begin a run, show its log until it ends, and return the exit code."""

    async def work(service: Service) -> tuple[Status, list[rq.ItemInfo]]:
        started = await begin(service)
        call.pause_on_signal(service, Fact("", Advice.RESUME()))
        await service.finished()
        await service.notifier.finished()
        view = await service.view(rq.RunParams(run_id=started.run_id))
        return view.status(), rounds.items(view.state)

    with Display(sys.stderr) as display:
        call.terminal.display = display
        status, items = with_service(call.terminal, work)
        if status.review and not status.blocked_items:
            display.log(inert(status.review.patch))
        if status.undelivered and status.state != "active":
            display.log("Your last message was not delivered. Resume, and the agent gets it.\n")
        if items:
            display.log(f"{wording.progress(items)}\n")
    call.conclude(status)
    return call.exit_code(status)
