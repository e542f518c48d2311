"""Finding the tasks in JSON or YAML by their shape: objects with a title and a tick."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from ralph_server.core.base.text import one_line, plural
from ralph_server.host.taskfiles.source import Source, fold
from ralph_server.host.taskfiles.structured import sprint
from ralph_server.host.taskfiles.structured.nodes import Node
from ralph_server.host.taskfiles.structured.ticks import flags_of, is_done, status_of
from ralph_server.host.taskfiles.words import state_of

TITLES = ("title", "name", "description", "summary", "subject", "task", "story", "feature", "desc")
# Names only decide what the shape leaves open: a list with no ticks yet, or several lists.
_WORK = re.compile(r"(?:stories|tasks|features|todos|issues|tickets)$")
_STEPS = re.compile(r"^sub|steps|criteria|acceptance|check|test|children|verif")
_TOP_NAMES = ("userstories", "tasks")


@dataclass(frozen=True)
class TaskList:
    """A list or an object that may hold tasks, and where it is."""

    name: str
    """The key, as written. Empty for a file that is one list."""
    line: int
    node: Node
    owners: tuple[tuple[str, Node], ...] = ()
    """The phases, epics or tags around the list, outermost first, each with its key."""
    top: bool = False
    """It is `userStories` or `tasks`, at the top of the file."""

    @cached_property
    def flagged(self) -> bool:
        """Whether any element has a tick that says true or false."""
        return any(map(flags_of, self.node.elements))

    @cached_property
    def rank(self) -> tuple[bool, int, bool]:
        """Higher for a list that is more likely the plan."""
        named = bool(_WORK.search(fold(self.name)))
        return self.top, 2 * named + (3 if self.flagged else _has_ticks(self.node)), named


def find(source: Source, root: Node) -> list[TaskList]:
    """Return the lists to work through, in the file's order, and warn of every other."""
    candidates = list(_lists(source, TaskList("", source.line_at(root.start), root)))
    if not candidates:
        _require_filled(source, root)
        return []
    highest = max(tasks.rank for tasks in candidates)
    best = [tasks for tasks in candidates if tasks.rank == highest]
    if best[0].top and len(best) > 1:
        cause = f"a second list of items; the first is on line {best[0].line}. Keep one."
        raise source.fault(best[1].line, cause)
    kinds = {fold(tasks.name) for tasks in best}
    chosen = _one_tag(best if best[0].top else [t for t in candidates if fold(t.name) in kinds])
    kept = {tasks.node for tasks in chosen}
    for tasks in candidates:
        if tasks.node not in kept:
            name = one_line(".".join([*(key for key, _ in tasks.owners), tasks.name]), 60)
            cause = f"{name} ({plural(len(tasks.node.value), 'item')}) is not worked"
            source.warn(tasks.line, f"{cause}: the plan is the list on line {chosen[0].line}.")
    return chosen


def steps_of(item: Node) -> Iterator[Node]:
    """Yield the subtasks and criteria inside an item, at any depth."""
    for node in item.elements:
        if _lists_objects(node):
            for step in (step for step in node.elements if isinstance(step.value, dict)):
                yield step
                yield from steps_of(step)


def holds_tasks(source: Source, key: str, node: Node) -> bool:
    """Return whether a member has a list of tasks in it. It gives no warning."""
    quiet = Source(source.name, source.text)
    quiet.starts = source.starts
    return any(_lists(quiet, TaskList(key, 1, node, top=fold(key) in _TOP_NAMES)))


def is_prd(source: Source) -> bool:
    """Return whether the file is a prd.json, which is always a plan."""
    return PurePath(source.name).name.lower() == "prd.json"


def _lists(source: Source, here: TaskList) -> Iterator[TaskList]:
    node, name = here.node, fold(here.name)
    if sprint.is_sprint(name, node):
        yield from _epics(source, here)
        return
    if _lists_objects(node):
        source.require_room(len(node.value), here.line)
    elif not isinstance(node.value, dict):
        return
    is_tasks = _is_tasks(source, here)
    if is_tasks and (here.top or name.endswith(("stories", "tasks"))) and _has_ticks(node):
        yield here
        return
    inner = [tasks for place in _places(source, here) for tasks in _lists(source, place)]
    if not is_tasks:
        yield from inner
        if _lists_objects(node) and inner:
            _warn_of_empty_groups(source, here, inner)
    elif here.top or not any(_are_items(here, tasks) for tasks in inner):
        yield here
    else:
        yield from (tasks for tasks in inner if not _is_steps(tasks))
        _warn_of_empty_groups(source, here, inner)


def _epics(source: Source, here: TaskList) -> list[TaskList]:
    epics = list(sprint.epics_in(here.node))
    for epic in epics:
        if not (epic.stories.value or is_done(epic.node)):
            cause = f"{epic.node.word('title')} is not worked: it lists no stories."
            source.warn(source.line_at(epic.node.start), cause)
    return [
        TaskList("stories", here.line, epic.stories, (("sprint", epic.node),))
        for epic in epics
        if epic.stories.value
    ]


def _lists_objects(node: Node) -> bool:
    return isinstance(node.value, list) and any(isinstance(value, dict) for value in node.value)


def _places(source: Source, here: TaskList) -> Iterator[TaskList]:
    """Yield the lists and objects that are members of this object, or of this list's objects."""
    in_list = isinstance(here.node.value, list)
    at_root = not (in_list or here.name)
    for owner in here.node.elements if in_list else [here.node]:
        owners = () if at_root else (*here.owners, (here.name, owner))
        for key, node in owner.members:
            if isinstance(node.value, list | dict):
                name = str(key.value)
                top = at_root and isinstance(node.value, list) and fold(name) in _TOP_NAMES
                yield TaskList(name, source.line_at(key.start), node, owners, top)


def _is_tasks(source: Source, here: TaskList) -> bool:
    node, name = here.node, fold(here.name)
    objects = [element for element in node.elements if isinstance(element.value, dict)]
    if isinstance(node.value, dict):
        # Objects under their ids. One member with a status is more likely a file's metadata.
        ticked = sum(_has_tick(item) and bool(item.word(*TITLES)) for item in objects)
        enough = ticked > (0 if _WORK.search(name) else 1)
        return enough and len(objects) == len(node.value) < 2 * ticked
    if not objects:
        return False
    if here.top and (name == "userstories" or is_prd(source)):
        return True
    if not _WORK.search(name):
        # A `status` here and there, or on things with no title, is data.
        ticked = sum(_has_tick(item) and bool(item.word(*TITLES)) for item in objects)
        return here.flagged or 2 * ticked > len(objects)
    # Build tools have `tasks` too, with a name or a label and nothing else of a plan's.
    return _has_ticks(node) or any(
        item.word("title") or (item.word("id") and item.word(*TITLES)) for item in objects
    )


def _has_tick(item: Node) -> bool:
    status = status_of(item)
    return bool(flags_of(item) or (status and state_of(status.value)))


def _has_ticks(node: Node) -> bool:
    return any(map(_has_tick, node.elements))


def _is_steps(tasks: TaskList) -> bool:
    return bool(_STEPS.search(fold(tasks.name)))


def _are_items(outer: TaskList, inner: TaskList) -> bool:
    """Tasks in a phase are items; subtasks and criteria belong to the item that holds them."""
    return not _is_steps(inner) and (_has_ticks(inner.node) or not outer.flagged)


def _warn_of_empty_groups(source: Source, groups: TaskList, inner: list[TaskList]) -> None:
    filled = {owner for tasks in inner if not _is_steps(tasks) for _, owner in tasks.owners}
    for group in groups.node.elements:
        status = status_of(group)
        if group not in filled and not (status and state_of(status.value) == "done"):
            name = one_line(group.word(*TITLES, "id") or "this", 60)
            source.warn(source.line_at(group.start), f"{name} is not worked: it lists no tasks.")


def _one_tag(lists: list[TaskList]) -> list[TaskList]:
    """Lists that each have their own metadata are plans of their own, and `master` is the main."""
    tags = [tasks for tasks in lists if len(tasks.owners) == 1]
    main = [tasks for tasks in tags if fold(tasks.owners[0][0]) == "master"]
    apart = [t for t in tags if t.owners[0][1].fields.keys() == {fold(t.name), "metadata"}]
    return main[:1] or (apart[:1] if len(apart) == len(lists) else lists)


def _require_filled(source: Source, root: Node) -> None:
    for name in _TOP_NAMES if is_prd(source) else _TOP_NAMES[:1]:
        if name in root.fields:
            key = root.fields[name][0]
            example = '[{"title": "Add a login page"}]'
            cause = f"{key.value} should be a list of items, like {example}."
            raise source.fault(source.line_at(key.start), cause)
