"""What a Markdown plan says of the order of its items."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_server.host.taskfiles.markdown.tasks import MarkdownTask

_PARALLEL = re.compile(r"(?<![^\W_])\[P\](?!\()")


class Stage(NamedTuple):
    """A run of items that may be worked at the same time."""

    number: int
    alone: bool


def stages(tasks: Sequence[MarkdownTask]) -> Iterator[Stage]:
    """Yield each task's stage. One starts at each heading that is not itself a task. If any task
    is marked `[P]`, each unmarked one is a stage of its own."""
    marked = [bool(_PARALLEL.search(task.title)) for task in tasks]
    has_marks, number, previous = any(marked), -1, None
    for task, is_marked in zip(tasks, marked, strict=True):
        alone = has_marks and not is_marked
        section = task.section.above[-1] if task.is_section else task.section
        group = task if alone else section
        if group is not previous:
            number, previous = number + 1, group
        yield Stage(number, alone)
