"""Turning the lists of tasks in JSON or YAML into a plan's items."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from ralph_server.core.base.errors import FileProblem
from ralph_server.core.base.text import clip, one_line
from ralph_server.core.run.plan import Item
from ralph_server.host.taskfiles import dependencies
from ralph_server.host.taskfiles.document import Document, Group, Ids, ParsedItem
from ralph_server.host.taskfiles.source import MAX_SECTION_CHARS, Source, fold
from ralph_server.host.taskfiles.structured import shapes, ticks
from ralph_server.host.taskfiles.structured.nodes import Node, parse_json, parse_yaml
from ralph_server.host.taskfiles.structured.records import NEEDS, Record, describe
from ralph_server.host.taskfiles.structured.shapes import TaskList

_PLAN_WORD = re.compile(
    r"""(?<![\w-])(?:(?:user.?)?stories|tasks|pass(?:es|ing)|completed?|done|status)["']?\s*:""",
    re.IGNORECASE,
)
_JSON_OPENING = re.compile(r'[\s\ufeff]*+(?:\[\s*+)?\{\s*+"')
_LATER = re.compile(r"optional|future|deferred|cancell?ed|outofscope|nicetohave")
_IN_ORDER = re.compile(r"phase|milestone|sprint|stage|wave|iteration")


def read(source: Source) -> Document | None:
    """Return the plan in a file of JSON or YAML, or None if the file is in neither."""
    opens_as_plan = _JSON_OPENING.match(source.text) and _PLAN_WORD.search(source.text)
    if re.search(r"\.ya?ml(?:\.(?!md$)\w+)?$", source.name, re.IGNORECASE):
        parse, quote = parse_yaml, ""
    elif opens_as_plan or source.name.lower().endswith((".json", ".jsonl", ".ndjson")):
        parse, quote = parse_json, '"'
    else:
        return None
    try:
        root = parse(source)
    except FileProblem as problem:
        if shapes.is_prd(source) or _PLAN_WORD.search(source.text):
            raise
        source.warn(problem.line, f"{problem.cause} The file is read as a prompt.")
        return Document(source)
    lists = shapes.find(source, root)
    if not lists:
        cause = "no list of tasks was found, so the file is read as a prompt. For a plan, give each"
        source.warn(source.line_at(root.start), f"{cause} task a title and a status.")
        return Document(source)
    return _Plan(source, lists, quote).document(root)


@dataclass(eq=False)
class _Task:
    """An item, or a parent of items."""

    record: Record
    scope: str = ""
    """Which phase it is in, as ids may start again in each."""
    parents: list["_Task"] = field(default_factory=list)
    dropped: str = ""
    members: list["_Task"] = field(default_factory=list)
    """The items of a parent that is no work of its own."""
    subtasks: list["_Task"] = field(default_factory=list)
    """The items of a parent that is worked after them."""
    stage: int = 0
    alone: bool = False
    id: str = ""

    @cached_property
    def below(self) -> set[str]:
        """The ids of a parent's items."""
        return {task.id for task in (*self.members, *self.subtasks)}


class _Plan:
    def __init__(self, source: Source, lists: list[TaskList], quote: str) -> None:
        self._source = source
        self._lists = lists
        self._owners: dict[Node, _Task] = {}
        self._tasks: list[_Task] = []
        for number, tasks in enumerate(lists):
            self._add(tasks, number)
        default = "completed" if fold(lists[0].name) == "tasks" else "passes"
        nodes = [task.record.node for task in self._tasks]
        self._spelling = ticks.Spelling(source, nodes, default, quote)
        self._assign_ids()
        self._join_parents()
        self._items = [task for task in self._tasks if not task.members]
        for task in self._items:
            task.dropped = next(filter(None, (t.dropped for t in (task, *task.parents))), "")
        self._report_repeated_ids()
        if len(lists) == 1:
            self._follow_parallel_groups()

    def document(self, root: Node) -> Document:
        entries = [self._entry(task) for task in self._items]
        items = self._link([entry.item for entry in entries])
        groups = [
            Group(tuple(marks), members)
            for parent in (*self._owners.values(), *self._tasks)
            if (members := tuple(task.id for task in parent.members if not task.dropped))
            and (marks := self._spelling.marks(parent.record.node))
        ]
        entries = [replace(entry, item=item) for entry, item in zip(entries, items, strict=True)]
        return Document(self._source, entries, groups, self._context(root))

    def _add(self, tasks: TaskList, number: int) -> None:
        source = self._source
        parents = [self._owner(key, node) for key, node in tasks.owners]
        scope = (parents[-1].id if parents else "") or str(number + 1)
        stage = number if any(_IN_ORDER.search(fold(key)) for key, _ in tasks.owners) else 0
        later = tasks.name if _LATER.search(fold(tasks.name)) else ""
        keys = {value: str(key.value) for key, value in tasks.node.members}
        for node in tasks.node.elements:
            line = source.line_at(node.start)
            source.require_room(len(self._tasks) + 1, line)
            if source.text.startswith("*", node.start):
                source.report(line, "this item is an alias, so it cannot be ticked. Write it out.")
                continue
            if not node.members:
                source.report(line, 'an item should be an object, like {"title": "Add a page"}.')
                continue
            record = Record(source, node, keys.get(node, ""))
            record.report_faults()
            dropped = ticks.dropped_as(node) or later
            self._tasks.append(_Task(record, scope, list(parents), dropped, stage=stage))
            for parent in parents:
                parent.members.append(self._tasks[-1])

    def _owner(self, key: str, node: Node) -> _Task:
        if node not in self._owners:
            record = Record(self._source, node)
            dropped = ticks.dropped_as(node) or (key if _LATER.search(fold(key)) else "")
            self._owners[node] = _Task(record, dropped=dropped, id=record.id)
        return self._owners[node]

    def _assign_ids(self) -> None:
        # Stored runs name the items of these two shapes by their titles.
        by_title = self._lists[0].top or not self._lists[0].name
        for task in self._tasks:
            task.id = task.record.id or ("" if by_title else task.record.other_id)
        scopes = Counter(name for name, _ in {(task.id, task.scope) for task in self._tasks})
        for task in self._tasks:
            if task.id and scopes[task.id] > 1:
                task.id = f"{task.scope}.{task.id}"
        ids = Ids([task.id for task in self._tasks if task.id])
        for task in self._tasks:
            task.id = task.id or ids.make(task.record.title)

    def _join_parents(self) -> None:
        """In a flat list, an epic is no work of its own while it has tasks. Any other parent is."""
        by_id = {task.id: task for task in self._tasks}
        above = {task: by_id.get(task.record.parent()) for task in self._tasks if not task.dropped}
        epics = {parent for parent in above.values() if parent and parent.record.may_be_epic()}
        for task in (task for task in above if task not in epics):
            parent = above[task]
            while parent and parent not in task.parents and len(task.parents) < 20:
                task.parents.insert(0, parent)
                (parent.members if parent in epics else parent.subtasks).append(task)
                parent = above.get(parent)

    def _follow_parallel_groups(self) -> None:
        """The groups go by their numbers. An item in none runs alone, before them."""
        groups = [task.record.parallel_group() for task in self._items]
        for task, group in zip(self._items, groups, strict=True) if any(groups) else ():
            task.stage, task.alone = group, not group

    def _entry(self, task: _Task) -> ParsedItem:
        record, node, spelling = task.record, task.record.node, self._spelling
        done = ticks.is_done(node)
        if task.dropped and not done:
            cause = f"{one_line(record.title, 60)} is not worked: {one_line(task.dropped, 40)}."
            self._source.warn(record.line_of(), cause)
        marks = spelling.marks(node) or [spelling.missing(node)]
        for step in shapes.steps_of(node):
            if step.word(*shapes.TITLES, "text", "criterion", "id") and not ticks.dropped_as(step):
                marks += spelling.marks(step)
        item = Item(
            id=task.id,
            title=one_line(record.title, 200),
            text="\n".join([record.text(), *self._part_of(task)]),
            done=done,
            line=record.line_of(),
            priority=record.priority(),
            check=record.check(),
            optional=bool(task.dropped),
            stage=task.stage,
            alone=task.alone,
        )
        return ParsedItem(item, tuple(marks))

    def _part_of(self, task: _Task) -> Iterator[str]:
        for parent in task.parents:
            words = (
                parent.record.node.get(key) for key in ("title", "name", "goal", "description")
            )
            about = [clip(word, MAX_SECTION_CHARS) for word in words if isinstance(word, str)]
            if about:
                yield f"Part of: {one_line(' - '.join(about), MAX_SECTION_CHARS)}"

    def _link(self, items: list[Item]) -> list[Item]:
        """Return the items with their dependencies. Only the links of open work must be sound."""
        source, names, linked, count = self._source, self._names(), [], 0
        lines = [task.record.line_of(*NEEDS) for task in self._items]
        for item, task, line in zip(items, self._items, lines, strict=True):
            needs = [subtask.id for subtask in task.subtasks if not subtask.dropped]
            for owner in (task, *task.parents):
                for name in owner.record.needs():
                    meant = _meant(name, task, names)
                    if meant is None and not (item.done or item.optional):
                        cause = f"{_name(item)} depends on {one_line(name)}, but no item has that"
                        source.report(line, f"{cause} id. Correct it, or remove it.")
                    # A parent may be said to wait for its own tasks. They do not inherit that.
                    needs += (n for n in meant or () if owner is task or n not in owner.below)
                    count += len(meant or ())
                    dependencies.require_few(source, count, line)
            linked.append(replace(item, depends_on=tuple(dict.fromkeys(needs))))
        dependencies.report_dead_ends(source, linked, lines, _name)
        return linked

    def _report_repeated_ids(self) -> None:
        first: dict[str, _Task] = {}
        for task in self._items:
            if (other := first.setdefault(task.id, task)) is not task:
                line = other.record.line_of("id")
                cause = f"the id {one_line(task.id)} is already used on line {line}."
                self._source.report(task.record.line_of("id"), f"{cause} Give each item its own.")

    def _names(self) -> dict[str, list[str]]:
        """Return all that a dependency may name, with the items that it then means."""
        loose: dict[str, list[str]] = {}
        exact: dict[str, list[str]] = {}
        for task in (*self._owners.values(), *self._tasks):
            members = [member.id for member in task.members if not member.dropped]
            exact[task.id] = meant = members if task.members else [task.id]
            loose |= dict.fromkeys((task.record.title, task.record.other_id), meant)
            for step in () if task.members else shapes.steps_of(task.record.node):
                step_id = step.word("id")
                loose[step_id if "." in step_id else f"{task.id}.{step_id}"] = meant
        return loose | exact

    def _context(self, root: Node) -> str:
        """The members beside the lists, short ones first. Other lists of tasks are left out."""
        shared = [
            node for node, owner in self._owners.items() if len(owner.members) == len(self._tasks)
        ]
        members = [
            (key, value)
            for node in (root, *shared)
            for key, value in node.members
            if not shapes.holds_tasks(self._source, str(key.value), value)
        ]
        return describe(sorted(members, key=lambda pair: not isinstance(pair[1].value, str)))


def _meant(name: str, task: _Task, names: dict[str, list[str]]) -> list[str] | None:
    """Return the ids that a task's dependency means. One in the task's own phase comes first."""
    local = names.get(f"{task.scope}.{name}") if task.id.startswith(f"{task.scope}.") else None
    return names.get(name) if local is None or local == [task.id] else local


def _name(item: Item) -> str:
    return one_line(item.id)
