"""Which items of a Markdown plan wait for which."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ralph_server.core.base.text import listing, one_line
from ralph_server.core.run.names import Names
from ralph_server.core.run.plan import Item
from ralph_server.host.taskfiles import dependencies
from ralph_server.host.taskfiles.markdown.after import Clause
from ralph_server.host.taskfiles.markdown.outline import MarkdownOutline, Section
from ralph_server.host.taskfiles.markdown.tasks import MarkdownTask
from ralph_server.host.taskfiles.source import Source
from ralph_server.host.taskfiles.words import NOTHING

# Each is tried only on what names no item as it stands, since a title may hold a comma or "and".
_SEPARATORS = (
    re.compile(r"[,;，、]"),
    re.compile(r"(?:^|\s)and\s|[&+]", re.IGNORECASE),
    re.compile(r"(?<=\d)[`*]*\s+(?=[`*#]*[a-z]{0,4}-?\d)", re.IGNORECASE),
)
_RANGE = re.compile(r"(.*?\d[a-z]?)\s?(?:[-–—]|\.{2,3}|\sto\s|\sthrough\s)\s?(\D*\d.*)", re.I)
_PLURAL = re.compile(r"^(task|item|step|phase)s\b", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"\W*?(\d+)[.)]")


@dataclass(eq=False)
class _Target:
    """What a name may stand for: an item, a heading or a parent of several, or a step of one."""

    rank: int
    """Of those that a name fits, the lowest is meant."""
    line: int
    section: Section
    places: Sequence[int]
    """Of its items, in the plan."""


def linked(
    source: Source, outline: MarkdownOutline, tasks: Sequence[MarkdownTask], items: Sequence[Item]
) -> list[Item]:
    """Return the tasks' items with their dependencies. Only those of open work must be sound."""
    links = _Links(source, outline, tasks, items)
    for clause in outline.clauses:
        links.add(clause)
    links.put_criteria_last()
    result = [
        replace(item, depends_on=tuple(items[place].id for place in needs)) if needs else item
        for item, needs in zip(items, links.needs, strict=True)
    ]
    dependencies.report_dead_ends(source, result, links.lines, _quoted)
    return result


class _Links:
    def __init__(
        self,
        source: Source,
        outline: MarkdownOutline,
        tasks: Sequence[MarkdownTask],
        items: Sequence[Item],
    ) -> None:
        self._source = source
        self._tasks = tasks
        self._items = items
        self._count = 0
        self.needs: list[dict[int, None]] = [{} for _ in tasks]
        self.lines = [item.line for item in items]
        self._work: dict[Section | MarkdownTask, list[int]] = {}
        """The work under each heading and each numbered parent."""
        for place, task in enumerate(tasks):
            headings = task.section.above if task.is_section else task.section.path
            groups: list[Section | MarkdownTask] = [*headings, *task.parents]
            for group in () if task.optional or task.is_criterion else groups:
                self._work.setdefault(group, []).append(place)
        self._owners = self._owners_by_line() if outline.clauses else {}

    def add(self, clause: Clause) -> None:
        """Have the items that a clause is about wait for what it names."""
        owners = self._owners.get(clause.line, ())
        if not owners:
            return
        first = self._tasks[owners[0]]
        for name, targets in self._resolved(_PLURAL.sub(r"\1", clause.names), owners, _SEPARATORS):
            if len(targets) != 1:
                self._object_to(clause, name, targets, owners)
                continue
            # An item's steps may wait for each other, and an item for the rest of its section.
            is_own_title = targets[0].line == clause.line == first.start and clause.is_sure
            for place in owners:
                self._link(place, [p for p in targets[0].places if p not in owners or is_own_title])
                self.lines[place] = clause.line + 1

    def put_criteria_last(self) -> None:
        """Have criteria wait for the work of their phase: that above them, or else all of it."""
        named = {place for needs in self.needs for place in needs}
        for place, task in enumerate(self._tasks):
            if task.is_criterion and place not in named:
                phases = (self._work.get(section) for section in reversed(task.section.path))
                work = next(filter(None, phases), [])
                self._link(place, work[: bisect_left(work, place)] or work)

    def _link(self, place: int, needs: Sequence[int]) -> None:
        self._count += len(needs)
        dependencies.require_few(self._source, self._count, self.lines[place])
        self.needs[place] |= dict.fromkeys(needs)

    def _owners_by_line(self) -> dict[int, Sequence[int]]:
        """A clause is about the item whose lines hold it, or all those under its heading."""
        owners: dict[int, Sequence[int]] = {}
        for group, places in self._work.items():
            if isinstance(group, MarkdownTask):
                owners |= dict.fromkeys(range(group.start, group.end), places)
            elif group.depth > 1:
                first = min(self._tasks[places[0]].start, group.body_end)
                owners |= dict.fromkeys(range(group.start, first), places)
        for place, task in enumerate(self._tasks):
            owners |= dict.fromkeys(range(task.start, task.end), (place,))
            if task.details:
                owners |= dict.fromkeys(range(task.details.start, task.details.end), (place,))
        return owners

    @cached_property
    def _by_id(self) -> dict[str, _Target]:
        return {
            self._items[place].id: _Target(0, task.start, task.section, [place])
            for place, task in enumerate(self._tasks)
        }

    @cached_property
    def _names(self) -> Names[_Target]:
        return Names(self._titled())

    def _titled(self) -> Iterator[tuple[str, _Target]]:
        for place, (task, item) in enumerate(zip(self._tasks, self._items, strict=True)):
            yield from ((name, self._by_id[item.id]) for name in (item.title, *_list_number(task)))
            for step in (*task.boxes, *task.steps) if task.is_section else task.steps:
                yield step.title, _Target(2, step.start, task.section, [place])
        for group, places in self._work.items():
            section = group.section if isinstance(group, MarkdownTask) else group
            yield group.title, _Target(1, group.start, section, places)

    def _resolved(
        self, text: str, owners: Sequence[int], separators: Sequence[re.Pattern[str]]
    ) -> Iterator[tuple[str, list[_Target]]]:
        """Yield each name in a list of them, with all that it fits."""
        name = text.strip(" .`*_\"'“”")
        if name.lower() in NOTHING:
            return
        if (targets := self._find(name, owners)) or not separators:
            yield name, targets or self._range(name, owners)
            return
        for part in separators[0].split(name):
            yield from self._resolved(part, owners, separators[1:])

    def _find(self, name: str, owners: Sequence[int]) -> list[_Target]:
        """Of several, one that is another item comes first, and then one in the same section."""
        if name in self._by_id:
            return [self._by_id[name]]
        found, section = self._names.find(name), self._tasks[owners[0]].section

        def distance(target: _Target) -> tuple[int, bool, bool]:
            return target.rank, target.places[0] in owners, target.section is not section

        nearest = min(map(distance, found), default=None)
        return [target for target in found if distance(target) == nearest]

    def _range(self, name: str, owners: Sequence[int]) -> list[_Target]:
        """Return what `T2-T5` stands for."""
        match = _RANGE.fullmatch(name[:100])
        ends = [self._find(end, owners) for end in match.groups()] if match else []
        if [len(end) for end in ends] != [1, 1]:
            return []
        (first,), (last,) = ends
        between = range(first.places[0], last.places[-1] + 1)
        places = [place for place in between if not self._tasks[place].optional]
        return [_Target(1, -1, first.section, places)] if places else []

    def _object_to(
        self, clause: Clause, name: str, targets: Sequence[_Target], owners: Sequence[int]
    ) -> None:
        to_do = (self._items[place] for place in owners)
        item = next((item for item in to_do if not (item.done or item.optional)), None)
        if item is None:
            return
        cause = f"{_quoted(item)} comes after “{one_line(name, 60)}”"
        if not clause.is_sure:
            self._source.warn(clause.line + 1, f"{cause}, which is no one item, and so is ignored.")
        elif targets:
            lines = listing([str(target.line + 1) for target in targets])
            advice = "Give more of the title, or start the title with a number such as T1."
            self._source.report(clause.line + 1, f"{cause}, which fits lines {lines}. {advice}")
        else:
            advice = "Name one by the number that starts its title, or by its first words."
            self._source.report(clause.line + 1, f"{cause}, but there is no such item. {advice}")


def _list_number(task: MarkdownTask) -> list[str]:
    """Return the 2 of `2. [ ] Title`."""
    number = None if task.is_section else _LIST_NUMBER.match(task.boxes[0].match[0])
    return [number[1]] if number else []


def _quoted(item: Item) -> str:
    return f"“{one_line(item.title, 60)}”"
