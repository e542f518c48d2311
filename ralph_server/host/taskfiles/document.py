"""A parsed plan: its items, where their ticks are, and how to change one with no new parse."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ralph_server.core.base.text import clip, one_line
from ralph_server.core.run.plan import Item, Plan
from ralph_server.host.secrets.values import looks_random
from ralph_server.host.taskfiles.source import MAX_CONTEXT_CHARS, Source

_SLUG_CHARS = 48
_LONG_WORD = re.compile(r"[\w-]{16,}")
# What agents add to a line as they tick it.
_DONE_NOTE = re.compile(r"(?:[✅✓✔]\ufe0f?|[(\[](?:done|completed?)\b[^()]*[)\]]| - done\W*$)")


@dataclass(frozen=True)
class Mark:
    """A place in the text that holds a tick, or would, and how this file spells the two states."""

    start: int
    end: int
    done: str
    open: str
    key: str = ""
    """Marks with the same key can take each other's contents. Empty for a box."""


@dataclass(frozen=True)
class ParsedItem:
    """An item, with the places of its ticks."""

    item: Item
    marks: tuple[Mark, ...]
    text_with: Callable[[Sequence[str]], str] | None = None
    """The item's text for other contents of its marks, if the text shows them."""


@dataclass(frozen=True)
class Group:
    """A parent of items with a tick of its own, which follows theirs."""

    marks: tuple[Mark, ...]
    members: tuple[str, ...]


class Ids:
    """Ids for items that have none. They come from the words, as positions change in mid-run."""

    def __init__(self, taken: Sequence[str] = ()) -> None:
        self._uses = Counter(taken)

    def make(self, title: str, section: str = "") -> str:
        """Return an unused id made from a title."""
        return self.take(_slug(title), section)

    def take(self, name: str, section: str = "") -> str:
        """Return `name`, with the section or a number added if it is in use."""
        if self._uses[name] and section:
            name = f"{name}@{_slug(section)}"
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}.{self._uses[name]}"


def _slug(title: str) -> str:
    """An id cannot be masked, so it leaves out what looks like a key."""
    title = _LONG_WORD.sub(_unless_key, one_line(title, 400))
    words = unicodedata.normalize("NFKC", title).casefold()
    words = _DONE_NOTE.sub("", re.sub("[*`~'\"‘’“”]", "", re.sub("[–—]", "-", words)))
    words = " ".join(words.rstrip(" .:").split())
    slug = "-".join(re.findall(r"\w+", words))[:_SLUG_CHARS].rstrip("-")
    if slug and slug == words.replace(" ", "-"):
        return slug
    # "Support C" and "Support C++" must not trade ids when one is put above the other.
    digest = hashlib.sha256(words.encode(errors="replace")).hexdigest()[:4]
    return f"{slug or 'item'}-{digest}"


def _unless_key(word: re.Match[str]) -> str:
    if re.search(r"\d", word[0]) and looks_random(word[0]):
        return hashlib.sha256(word[0].encode()).hexdigest()[:4]
    return word[0]


def all_of(commands: Sequence[str]) -> str | None:
    """Return one check that passes when each of these does."""
    if len(commands) > 1:
        return " && ".join(f"({command})" for command in commands)
    return commands[0] if commands else None


class Document:
    """A plan's text, cut at its ticks. The reader of every format returns one."""

    def __init__(
        self,
        source: Source,
        entries: Sequence[ParsedItem] = (),
        groups: Sequence[Group] = (),
        context: str = "",
    ) -> None:
        """A prompt has no entries."""
        self._source = source
        self._entries = entries
        self._index = {entry.item.id: n for n, entry in enumerate(entries)}
        self._groups: dict[str, list[Group]] = {}
        for group in groups:
            for member in group.members:
                self._groups.setdefault(member, []).append(group)
        marks = [mark for entry in entries for mark in entry.marks]
        marks += [mark for group in groups for mark in group.marks]
        self._pieces: list[str] = []
        self._slots: dict[Mark, int] = {}
        offset = 0
        for mark in sorted(marks, key=lambda mark: mark.start):
            self._pieces += [source.text[offset : mark.start], self._as_read(mark)]
            self._slots[mark], offset = len(self._pieces) - 1, mark.end
        self._pieces.append(source.text[offset:])
        items = tuple(entry.item for entry in entries)
        self.plan = Plan(items, clip(context.strip(), MAX_CONTEXT_CHARS), source.warnings())

    @property
    def text(self) -> str:
        """The text with the ticks as they are now."""
        return "".join(self._pieces)

    def set_done(self, item_id: str, done: bool, earlier: "Document | None") -> None:
        """Tick or untick an item. A state that the item had in `earlier`, or when it was read, is
        spelled as then."""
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
        """Write words into marks, and return how many lines that adds, as a new tick may."""
        added = 0
        for mark, word in zip(marks, words, strict=True):
            slot = self._slots[mark]
            added += len(f"{word}.".splitlines()) - len(f"{self._pieces[slot]}.".splitlines())
            self._pieces[slot] = word
        return added


def _kind(mark: Mark) -> tuple[str, bool]:
    """A value that was missing is written with its key or a space, so it fits only its like."""
    return mark.key, bool(mark.key) and mark.start == mark.end
