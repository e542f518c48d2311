"""What the readers of plans share: items with their ticks, made-up ids, and the limits."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import one_line
from ralph_server.core.run.plan import Item
from ralph_server.host.taskfiles.source import Source

MAX_ITEMS = 10_000
MAX_SECTION_CHARS = 1500
_SLUG_CHARS = 48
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
    item: Item
    marks: tuple[Mark, ...]
    text_with: Callable[[Sequence[str]], str] | None = None
    """The item's text for other contents of its marks, if the text shows them."""


@dataclass(frozen=True)
class Group:
    """A parent of items with a tick of its own, which follows theirs."""

    marks: tuple[Mark, ...]
    members: tuple[str, ...]


@dataclass(frozen=True)
class ParsedPlan:
    entries: Sequence[ParsedItem] = ()
    """Empty for a prompt."""
    groups: Sequence[Group] = ()
    context: str = ""


class Ids:
    """Ids for items that have none. They come from the words, as positions change in mid-run."""

    def __init__(self, taken: Sequence[str] = ()) -> None:
        self._uses = Counter(taken)

    def make(self, title: str, section: str = "") -> str:
        return self.take(_slug(title), section)

    def take(self, name: str, section: str = "") -> str:
        if self._uses[name] and section:
            name = f"{name}@{_slug(section)}"
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}.{self._uses[name]}"


def _slug(title: str) -> str:
    words = unicodedata.normalize("NFKC", one_line(title, 400)).casefold()
    words = _DONE_NOTE.sub("", re.sub("[*`~'\"‘’“”]", "", re.sub("[–—]", "-", words)))
    words = " ".join(words.rstrip(" .:").split())
    slug = "-".join(re.findall(r"\w+", words))[:_SLUG_CHARS].rstrip("-")
    if slug and slug == words.replace(" ", "-"):
        return slug
    # "Support C" and "Support C++" must not trade ids when one is put above the other.
    digest = hashlib.sha256(words.encode(errors="replace")).hexdigest()[:4]
    return f"{slug or 'item'}-{digest}"


def all_of(commands: Sequence[str]) -> str | None:
    """One check that passes when each of these does."""
    if len(commands) > 1:
        return " && ".join(f"({command})" for command in commands)
    return commands[0] if commands else None


def require_room(source: Source, count: int, line: int) -> None:
    if count > MAX_ITEMS:
        raise source.fault(line, f"a plan may have up to {MAX_ITEMS:,} items.", Advice.SPLIT_PLAN())
