"""`ralph/init`: writing the checks and the old failures into the workspace's settings file."""

from collections.abc import Mapping, Sequence
from typing import Any

from ralph_server.core.base.errors import Code, Mend, Refusal
from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.text import listing, spelled_out
from ralph_server.core.base.wire import validate
from ralph_server.core.settings.spec import GOAL_TURNS, MAX_LIST, RunSpec, Settings, Verify, overlay
from ralph_server.core.view import requests as rq
from ralph_server.ecosystems.commands.suggestions import suggest_checks
from ralph_server.host.settings import config_edits, trust
from ralph_server.host.storage import places
from ralph_server.host.threads import computed
from ralph_server.runner import recovery
from ralph_server.runner.checks import old_failures
from ralph_server.runner.checks.survey import survey
from ralph_server.service.frontend import Frontend
from ralph_server.service.input import resolve
from ralph_server.service.requests.proposals import CANCEL, OTHERS
from ralph_server.service.requests.verify import NO_AGENT
from ralph_server.service.service import Service
from ralph_server.verify.checks.check_run import CheckRun

_NO_GOAL = {"objective": "Set up", "agent": NO_AGENT, **resolve.IN_PLACE}


async def init(service: Service, request: Mapping[str, Any]) -> rq.Init:
    """Choose the checks, run them once if that is agreed, and write them with the old failures."""
    frontend, params = service.frontend, validate(rq.InitParams, overlay(request))
    resolved = await resolve.resolve(frontend, overlay(request, _NO_GOAL), GOAL_TURNS)
    before = await _concerns_now(frontend, resolved.spec)
    checks, may_run = await _checks(frontend, resolved, is_told_to_run=params.tolerate_failing)
    spec = resolved.spec.changed({"verify": {"commands": checks}})
    takes_back = "tolerate_failing" in params.model_fields_set and not params.tolerate_failing
    runs, chosen = [], []
    if may_run:
        async with recovery.locking(spec.project, frontend.who) as lock:
            runs = await survey(spec)
            lock.close()
    if (failing := old_failures.untolerated(runs, spec.tolerate)) and not takes_back:
        chosen = await _tolerated(frontend, failing, wants_all=params.tolerate_failing)
    tolerate, file = [*spec.tolerate, *chosen], spec.project / places.WORKSPACE_FILE
    config_edits.write(file, checks, tolerate, ["tolerateFailing"] if takes_back else [])
    # What the file held before is the user's own only if the user has agreed to it.
    agreed = resolved.concerns if may_run or not resolve.unconfirmed(resolved) else []
    written = set(await _concerns_now(frontend, spec)).difference(before)
    given = Settings(verify=Verify(commands=params.verify.commands), tolerate=params.tolerate)
    typed = resolve.concerns_of(given, Settings())
    for concern in written.union(agreed, typed):
        trust.remember_as_own(spec.project, concern)
    lines = [
        f"Wrote {file.name}.",
        f"Checks: {'; '.join(map(spelled_out, checks))}.",
        *([f"May go on failing: {listing(tolerate)}."] if tolerate else []),
        *_remarks(frontend, runs, [test for test in failing if test not in chosen]),
    ]
    summary = "\n".join(lines)
    return rq.Init(file=str(file), checks=checks, tolerate=tolerate, ran=may_run, summary=summary)


async def _concerns_now(frontend: Frontend, spec: RunSpec) -> list[str]:
    """Return what a goal with no flags would have the user confirm of the workspace's file."""
    request = {"workspace": spec.workspace, **_NO_GOAL}
    return (await resolve.resolve(frontend, request, GOAL_TURNS)).concerns


async def _checks(
    frontend: Frontend, resolved: resolve.Resolved, *, is_told_to_run: bool
) -> tuple[list[str], bool]:
    """Return the checks to write, and whether the user lets them run."""
    spec, concerns = resolved.spec, resolve.unconfirmed(resolved)
    suggested = [] if spec.verify.commands else await computed(suggest_checks, spec.project)
    if not (checks := spec.verify.commands or suggested[:1]):
        message = "verify: no check was found in this project."
        raise Refusal(message, hint=Advice.GIVE_CHECK(), mend=Mend("verify.commands"))
    if not suggested and not concerns and (frontend.can_ask or is_told_to_run):
        return checks, True
    choices = [resolve.ALLOW, *([OTHERS] if suggested[1:] else []), CANCEL]
    while True:
        lines = [
            *(f"Check: {spelled_out(check)}" for check in checks),
            *([f"Also allowed by this: {concerns}."] if concerns else []),
            f"Run it once, to find the tests that already fail, and write {places.WORKSPACE_FILE}?",
        ]
        choice = await frontend.choose("\n".join(lines), choices, "Set up?", default=resolve.ALLOW)
        if choice != OTHERS:
            break
        checks = await frontend.pick("Which checks should pass?", suggested) or checks
    if choice == resolve.ALLOW:
        return checks, True
    if frontend.can_ask:
        raise _cancelled()
    if is_told_to_run:
        await resolve.confirm(frontend, resolved)
    return checks, is_told_to_run


async def _tolerated(frontend: Frontend, failing: Sequence[str], *, wants_all: bool) -> list[str]:
    if len(failing) > MAX_LIST:
        raise Refusal(f"{len(failing)} tests fail, which is too many to list. Name their files.")
    if wants_all or not frontend.can_ask:
        return list(failing) if wants_all else []
    if (picked := await frontend.pick(old_failures.question(len(failing)), failing)) is None:
        raise _cancelled()
    return picked


def _remarks(frontend: Frontend, runs: Sequence[CheckRun], owed: Sequence[str]) -> list[str]:
    """Return what a goal would still have to mend, or that this is unknown."""
    if not runs:
        unknown = "The checks were not run, so tests that already fail are unknown."
        return [Fact(unknown, Advice.TOLERATE_ALL()).worded(frontend.front)]
    unnamed = [r.result for r in runs if not (r.result.passed or any(r.ledger.having("failed")))]
    return [
        *([f"Failing, and not tolerated: {listing(owed)}."] if owed else []),
        *(f"`{spelled_out(r.command)}` fails, with no test to tolerate." for r in unnamed),
    ]


def _cancelled() -> Refusal:
    return Refusal("Cancelled, and nothing was written.", Code.UNTRUSTED)
