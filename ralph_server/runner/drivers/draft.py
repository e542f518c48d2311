"""A run whose whole work is to write a plan for the user to read."""

from collections.abc import Sequence
from pathlib import Path

import anyio
import anyio.to_thread

from ralph_server.core.base import advice
from ralph_server.core.base.errors import Refusal
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.view.next_steps import Steps
from ralph_server.runner import outer_loop
from ralph_server.runner.plan import aside
from ralph_server.runner.round import InnerLoop
from ralph_server.service.input import resolve

_TASK = """\
Write a plan for this goal:

{objective}

Read the project first. Then write the plan to the new file {name}, and change no other file: any \
other change is taken back. Do none of the work itself.

Each item will be done by an agent that sees only that item, the titles of the others, and what \
stands above the list. So make each one small enough for one sitting, whole in itself, and in an \
order in which it can be done. Write Markdown of this form:

# Title

What every item needs to know.

- [ ] A short title verify: `a shell command that passes only once this item is done`
  What to do, in which files, and how to tell that it is right.

Give each item a check where you can, and leave "verify:" out where you cannot. Tick nothing.\
{checks}"""


def objective(goal: str, name: str, checks: Sequence[str]) -> str:
    known = "".join(f"\n- `{command}`" for command in checks)
    return _TASK.format(
        objective=goal, name=name, checks=f"\n\nThe project's own checks:{known}" * bool(checks)
    )


async def pursue(loop: InnerLoop) -> Ending:
    run, state = loop.run, loop.state
    name = state.started.drafts or ""
    path = run.workdir / name

    async def after_call(answer: str) -> bool:
        problem = await _problem(path)
        if problem != state.plan.doubt.problem:
            run.emit(ev.PlanDoubted(ticked=[], problem=problem))
        return not problem

    loop.hooks.after_call = after_call
    try:
        ending = await outer_loop.pursue(loop)
    finally:
        with anyio.CancelScope(shield=True):
            if state.work.call_is_open:
                await loop.close_call()
            if any(set(past.call.files) - {name} for past in state.work.rounds if past.call):
                await aside.put_away(loop.tracker, None, [name])
    if ending.state != "complete":
        return ending
    task = await resolve.read_task_file(path)
    start = f"Read it, {advice.START_PLAN(Steps(state).start_plan(name).command)}"
    return Ending("complete", None, "\n".join([f"{task.reading}.", *task.warnings, start]))


async def _problem(path: Path) -> str:
    try:
        plan = (await resolve.read_task_file(path)).plan
    except Refusal as refusal:
        return str(refusal)
    return (
        "" if plan and plan.next_item() else f"{path.name} has no open item such as `- [ ] Title`."
    )
