"""A plan: the items of a prd.json or a checklist, and which to work on next."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Item:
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


@dataclass(frozen=True)
class Plan:
    items: tuple[Item, ...]

    @property
    def required(self) -> list[Item]:
        return [item for item in self.items if not item.optional]

    def find(self, item_id: str) -> Item | None:
        return next((item for item in self.items if item.id == item_id), None)

    def next_item(self, blocked: Collection[str] = ()) -> Item | None:
        """The most urgent open item whose dependencies are done."""
        done = {item.id for item in self.items if item.done}
        ready = [
            item
            for item in self.required
            if not item.done and item.id not in blocked and done.issuperset(item.depends_on)
        ]
        return min(ready, key=lambda i: (i.priority is None, i.priority or 0), default=None)
