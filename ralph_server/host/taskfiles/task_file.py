"""Reading a task file as a plan, or else as a prompt."""

from dataclasses import dataclass
from pathlib import Path

from ralph_server.core.base.text import plural
from ralph_server.core.run.plan import Plan
from ralph_server.host.taskfiles.file_text import read_text
from ralph_server.host.taskfiles.plans import parse_task_file
from ralph_server.host.threads import computed


@dataclass(frozen=True)
class TaskFile:
    """What a task file asks for."""

    plan: Plan | None
    objective: str
    item_checks: dict[str, str] | None
    """Not None for a plan."""
    concerns: list[str]
    reading: str
    warnings: list[str]


async def read(path: Path, typed: str = "", *, plain: bool = False) -> TaskFile:
    """Read a task file. `typed` is the objective that the user gave beside it."""
    text, name = await computed(read_text, path), path.name
    plan, warnings = (None, ()) if plain else await computed(parse_task_file, name, text)
    if plan is None:
        objective = "\n\n".join(filter(None, (typed, text)))
        return TaskFile(None, objective, None, [], f"{name} is a prompt", list(warnings))
    checks = {item.id: item.check for item in plan.items if item.check}
    still_open = sum(not item.done for item in plan.required)
    return TaskFile(
        plan,
        typed or f"Work through {name}.",
        checks,
        sorted(f"{name} runs `{check}`" for check in set(checks.values())),
        f"{name} is a plan of {plural(len(plan.required), 'item')}, {still_open} open",
        list(warnings),
    )
