"""Everything that is wrong with a file being edited, for diagnostics."""

import difflib

from ralph_server.core.base.errors import FileProblem
from ralph_server.core.base.text import one_line
from ralph_server.host.settings import budget_yaml, config_files
from ralph_server.host.taskfiles.source import Source, fold
from ralph_server.host.taskfiles.structured import reader, shapes
from ralph_server.host.taskfiles.structured.nodes import parse_json
from ralph_server.host.taskfiles.structured.ticks import FLAGS, flags_of
from ralph_server.host.taskfiles.task_file import parse_task_file

_PLAN_KEYS = ("userStories", "tasks", "project", "name", "branchName", "description", "metadata")
_ITEM_KEYS = (
    *("id", "title", "name", "description", *FLAGS, "status", "priority", "dependsOn", "verify"),
    *("dependencies", "acceptanceCriteria", "notes", "completionNotes", "labels", "parallel_group"),
)
_MAX_GUESSES = 500


def doubts(name: str, text: str) -> list[FileProblem]:
    """Return what looks like a task in a plan and would not be worked, or why it is unreadable."""
    try:
        _, warnings = parse_task_file(name, text)
    except FileProblem as problem:
        return [problem]
    places = (warning.removeprefix(f"{name}:").partition(": ") for warning in warnings)
    return [FileProblem(name, int(line), cause) for line, _, cause in places]


def problems(name: str, text: str) -> list[FileProblem]:
    """Return the faults in line order. `name` is a base name; other or blank files have none."""
    read = {
        "budget.yaml": budget_yaml.read,
        "budget.yml": budget_yaml.read,
        "ralph-server.toml": config_files.read_workspace,
        "prd.json": _prd,
    }.get(name.lower())
    if read is None or not text.strip():
        return []
    source = Source(name, text)
    try:
        read(source)
    except FileProblem as problem:
        if problem not in source.problems:
            source.problems.append(problem)
    return sorted(source.problems, key=lambda problem: problem.line)


def _prd(source: Source) -> None:
    """Report a prd.json's faults. Other tools add keys, so only a near miss counts as mistyped."""
    reader.read(source)
    root = parse_json(source)
    lists = shapes.find(Source(source.name, source.text), root)
    items = [item for tasks in lists for item in tasks.node.elements]
    understood = {fold(tasks.name) for tasks in lists}
    guesses: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for node, known in [(root, _PLAN_KEYS), *((item, _ITEM_KEYS) for item in items)]:
        names = {fold(name): name for name in known}
        for word, (key, _) in node.fields.items():
            if len(guesses) > _MAX_GUESSES:
                return
            if (word, known) not in guesses:
                guesses[word, known] = difflib.get_close_matches(word[:40], names, n=1, cutoff=0.78)
            for meant in set(guesses[word, known]) - node.fields.keys():
                if word not in (*understood, *flags_of(node)):
                    cause = f"unknown key {one_line(key.value, 40)}. Did you mean {names[meant]}?"
                    source.report(source.line_at(key.start), cause)
