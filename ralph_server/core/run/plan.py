"""A plan: the items of a task file, and which to work on next."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from ralph_server.core.run.names import Names


@dataclass(frozen=True)
class Item:
    """One task of a plan."""

    id: str
    """Unique in the plan, and unchanged when other items are added, moved or ticked."""
    title: str
    text: str
    """All that the file says about the item, for the agent."""
    done: bool
    line: int
    """From 1."""
    priority: float | None = None
    """Lower goes first; items with none go last, in the file's order."""
    depends_on: tuple[str, ...] = ()
    check: str | None = None
    """The item's own check."""
    optional: bool = False
    """The plan can finish without it."""
    stage: int = 0
    """Which section or phase it is in. Stages go in order, and a stage's items may run together."""
    alone: bool = False
    """No other item may be under way beside it."""


@dataclass(frozen=True)
class Plan:
    """The items of a task file."""

    items: tuple[Item, ...]
    context: str = ""
    """What the file says outside its items, which every item's agent needs. Bounded."""
    warnings: tuple[str, ...] = ()
    """What looks like a task and is not worked, each with the file's name and line. Bounded."""

    @cached_property
    def required(self) -> list[Item]:
        """The items that are not optional."""
        return [item for item in self.items if not item.optional]

    @cached_property
    def _by_id(self) -> dict[str, Item]:
        return {item.id: item for item in self.items}

    @cached_property
    def _ready(self) -> list[Item]:
        done = {item.id for item in self.items if item.done}
        ready = [i for i in self.required if not i.done and done.issuperset(i.depends_on)]
        return sorted(ready, key=lambda i: (i.stage, i.priority is None, i.priority or 0))

    def find(self, item_id: str) -> Item | None:
        """Return the item with this id."""
        return self._by_id.get(item_id)

    def named(self, typed: str) -> list[Item]:
        """The items that a user may mean: by id, by title, by the number or the words that start a
        title, such as "T012", "1.2" or "Task 3", or by the start of an id."""
        if item := self.find(typed):
            return [item]
        word = typed.strip().casefold()
        return (
            [item for item in self.items if item.id.casefold() == word]
            or Names((item.title, item) for item in self.items).find(typed)
            or [item for item in self.items if _starts(item.id.casefold(), word)]
        )

    def startable(self, under_way: Collection[str], passed_over: Collection[str]) -> list[Item]:
        """Return the open items that may all start now beside those under way, most urgent first.

        They are in the first stage that has an item ready or under way. So an item that waits, for
        one that is passed over or for one further down, holds no stage back.
        """
        busy, left_out = set(under_way), {*under_way, *passed_over}
        running = [item for item in map(self.find, busy) if item]
        ready = [i for i in self._ready if i.id not in left_out and busy.isdisjoint(i.depends_on)]
        if not ready or any(item.alone for item in running):
            return []
        stage = min(item.stage for item in (ready[0], *running))
        ready = [item for item in ready if item.stage == stage]
        if ready and ready[0].alone:
            return [] if busy else ready[:1]
        return list(takewhile(lambda item: not item.alone, ready))

    def next_item(self, blocked: Collection[str] = ()) -> Item | None:
        """Return the item to start when none is under way."""
        return next(iter(self.startable((), blocked)), None)


def _starts(item_id: str, word: str) -> bool:
    """US-1 is not short for US-10."""
    return bool(word) and item_id.startswith(word) and not word[-1].isdigit()
