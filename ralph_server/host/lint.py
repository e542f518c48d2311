"""Everything that is wrong with a file being edited, for diagnostics."""

from collections.abc import Callable

from ralph_server.core.base.errors import FileProblem
from ralph_server.host.settings import settings_toml
from ralph_server.host.taskfiles import slips
from ralph_server.host.taskfiles.plans import parse_task_file
from ralph_server.host.taskfiles.source import Source
from ralph_server.host.taskfiles.structured import reader


def _budget(source: Source) -> None:
    from ralph_server.host.settings import budget_yaml

    budget_yaml.read(source)


def _prd(source: Source) -> None:
    reader.read_json(source)
    slips.report(source)


_READERS: dict[str, Callable[[Source], object]] = {
    "budget.yaml": _budget,
    "budget.yml": _budget,
    "ralph-server.toml": settings_toml.read_workspace,
    "prd.json": _prd,
}


def doubts(name: str, text: str) -> list[FileProblem]:
    """What looks like a task in a plan and would not be worked, or why the plan cannot be read."""
    try:
        _, warnings = parse_task_file(name, text)
    except FileProblem as problem:
        return [problem]
    places = (warning.removeprefix(f"{name}:").partition(": ") for warning in warnings)
    return [FileProblem(name, int(line), cause) for line, _, cause in places]


def problems(name: str, text: str) -> list[FileProblem]:
    """In line order. `name` is a base name; other files, and blank ones, have no problems."""
    read = _READERS.get(name.lower())
    if read is None or not text.strip():
        return []
    source = Source(name, text)
    try:
        read(source)
    except FileProblem as problem:
        if problem not in source.problems:
            source.problems.append(problem)
    return sorted(source.problems, key=lambda problem: problem.line)
