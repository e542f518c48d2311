"""Holding a branch to the rule, with no agent: its merge base is the start, and the working tree
the end."""

from collections.abc import Mapping
from typing import Any

from ralph_server.core.base.errors import Mend, Refusal
from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import one_line
from ralph_server.core.base.wire import validate
from ralph_server.core.run import events as ev
from ralph_server.core.run.kind import RunKind
from ralph_server.core.settings.spec import overlay
from ralph_server.core.view import requests as rq
from ralph_server.host.snapshots import branch
from ralph_server.runner.agent import preflight
from ralph_server.service.input import resolve
from ralph_server.service.requests import report
from ralph_server.service.service import Service

NO_AGENT = "none"


async def verify(service: Service, request: Mapping[str, Any]) -> rq.Report:
    """Hold a branch to the tests that it started with. Answers when that is done."""
    params = validate(rq.VerifyParams, overlay(request))
    fields = {key: value for key, value in request.items() if key != "base"}
    objective = f"The changes since {one_line(params.base, 80)}"
    fixed = {"objective": objective, "agent": NO_AGENT, "flow": "stateful_ralph"} | resolve.IN_PLACE
    once = {"maxTurns": 1, "maxIterations": 1, "verify": {"runOnEachIteration": True}}
    resolved = await resolve.resolve(service.frontend, overlay(fields, fixed, once), 1)
    spec = resolved.spec
    if not spec.verify.commands:
        raise Refusal(
            "verify: there is no check.", hint=Advice.GIVE_CHECK(), mend=Mend("verify.commands")
        )
    backends = preflight.without_agent(spec)
    base = await branch.merge_base(spec.project, params.base)
    await resolve.confirm(service.frontend, resolved)
    message = f"Base: {base[:12]}.\nChecks: {'; '.join(spec.verify.commands)}."
    started = ev.RunStarted(kind=RunKind.VERIFY, spec=spec, message=message, base=base)
    active = await service.launch(started, backends)
    await active.done.wait()
    return await report.report(service, rq.RunParams(run_id=active.run.state.run_id))
