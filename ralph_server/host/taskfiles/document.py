"""A plan's text, cut at its ticks, so that a tick changes the text and the plan with no parsing."""

from collections.abc import Sequence
from dataclasses import replace

from ralph_server.core.base.text import clip
from ralph_server.core.run.plan import Plan
from ralph_server.host.taskfiles.entries import Group, Mark, ParsedPlan
from ralph_server.host.taskfiles.source import Source

MAX_CONTEXT_CHARS = 6000


class Document:
    def __init__(self, source: Source, reading: ParsedPlan) -> None:
        self._source = source
        self._entries = reading.entries
        self._index = {entry.item.id: n for n, entry in enumerate(reading.entries)}
        self._groups: dict[str, list[Group]] = {}
        for group in reading.groups:
            for member in group.members:
                self._groups.setdefault(member, []).append(group)
        marks = [mark for entry in reading.entries for mark in entry.marks]
        marks += [mark for group in reading.groups for mark in group.marks]
        self._pieces: list[str] = []
        self._slots: dict[Mark, int] = {}
        offset = 0
        for mark in sorted(marks, key=lambda mark: mark.start):
            self._pieces += [source.text[offset : mark.start], self._as_read(mark)]
            self._slots[mark], offset = len(self._pieces) - 1, mark.end
        self._pieces.append(source.text[offset:])
        self.plan = Plan(
            tuple(entry.item for entry in reading.entries),
            clip(reading.context.strip(), MAX_CONTEXT_CHARS),
            source.warnings(),
        )

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def set_done(self, item_id: str, done: bool, earlier: "Document | None") -> None:
        """A state that the item had in `earlier`, or when it was read, is spelled as then."""
        index = self._index[item_id]
        entry = self._entries[index]
        words = self._spell(entry.marks, done, entry.item.done)
        if earlier and (old := earlier.plan.find(item_id)) and old.done == done:
            marks = earlier._entries[earlier._index[item_id]].marks
            if list(map(_kind, marks)) == list(map(_kind, entry.marks)):
                words = [earlier._pieces[earlier._slots[mark]] for mark in marks]
        items = list(self.plan.items)
        text = entry.text_with(words) if entry.text_with else entry.item.text
        items[index] = replace(items[index], done=done, text=text)
        added = self._put(entry.marks, words)
        for group in self._groups.get(item_id, ()):
            places = [self._index[member] for member in group.members]
            now = all(items[n].done for n in places)
            as_read = all(self._entries[n].item.done for n in places)
            self._put(group.marks, self._spell(group.marks, now, as_read))
        if added:
            below = items[index].line
            items[index + 1 :] = [replace(i, line=i.line + added) for i in items[index + 1 :]]
            self._source.doubts = [(n + added * (n > below), why) for n, why in self._source.doubts]
        self.plan = Plan(tuple(items), self.plan.context, self._source.warnings())

    def _as_read(self, mark: Mark) -> str:
        return self._source.text[mark.start : mark.end]

    def _spell(self, marks: Sequence[Mark], done: bool, done_as_read: bool) -> list[str]:
        if done == done_as_read:
            return [self._as_read(mark) for mark in marks]
        return [mark.done if done else mark.open for mark in marks]

    def _put(self, marks: Sequence[Mark], words: Sequence[str]) -> int:
        """How many lines that adds: a tick that was missing may need one."""
        added = 0
        for mark, word in zip(marks, words, strict=True):
            slot = self._slots[mark]
            added += len(f"{word}.".splitlines()) - len(f"{self._pieces[slot]}.".splitlines())
            self._pieces[slot] = word
        return added


def _kind(mark: Mark) -> tuple[str, bool]:
    """A value that was missing is written with its key or a space, so it fits only its like."""
    return mark.key, bool(mark.key) and mark.start == mark.end
