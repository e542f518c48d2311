"""Putting the starting test parts back into a build script, and leaving the rest as it is written.

A script is read as a tree of parts. Those that are the same in both versions are paired. Of the
others, today's test parts go and the starting ones come back.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field


@dataclass
class Part:
    """A statement or a block of a build script."""

    key: str
    """What tells it from its siblings, without comments or layout. For a block, only its head."""
    text: str
    """With the space and comments before it. For a block, up to its first inner part."""
    tests: bool = False
    """It controls tests: it goes if it is new, and comes back whole if it is gone."""
    inner: list["Part"] = field(default_factory=list)
    tail: str = ""

    def walk(self) -> Iterator["Part"]:
        """Yields it and every part inside it."""
        yield self
        for part in self.inner:
            yield from part.walk()

    def whole(self) -> str:
        """Returns its full text."""
        return self.text + "".join(part.whole() for part in self.inner) + self.tail


def put_back(old: Part, new: Part, separator: str = "\n") -> str:
    """Returns the new script with the old test parts, each set apart by `separator`."""
    pairs = _pairs(old.inner, new.inner)
    starting = {now: old.inner[then] for then, now in pairs.items()}
    unpaired = (part for at, part in enumerate(new.inner) if at not in starting)
    moved = {part.key for top in unpaired for part in top.walk()}
    # As late as it can, a part comes back after all that it may depend on.
    returning: dict[int, str] = defaultdict(str)
    later = deque(sorted(starting))
    for at, part in enumerate(old.inner):
        while later and later[0] <= pairs.get(at, -1):
            later.popleft()
        if at not in pairs and _holds_tests(part):
            text = _restored(part, moved)
            opening = "" if text.startswith(("\n", "\r\n")) else separator
            returning[later[0] if later else len(new.inner)] += opening + text
    pieces = [new.text]
    for at, part in enumerate(new.inner):
        text = put_back(starting[at], part, separator) if at in starting else _stripped(part)
        pieces.append(_joined(returning[at], text, separator))
    return "".join([*pieces, _joined(returning[len(new.inner)], new.tail, separator)])


def _pairs(old: Sequence[Part], new: Sequence[Part]) -> dict[int, int]:
    """Of several blocks with one head, those with the same content are paired first."""
    pairs: dict[int, int] = {}
    for likeness in (_content, lambda part: part.key):
        free: dict[str, deque[int]] = defaultdict(deque)
        for at in sorted(set(range(len(new))) - set(pairs.values())):
            free[likeness(new[at])].append(at)
        for at, part in enumerate(old):
            if at not in pairs and (same := free[likeness(part)]):
                pairs[at] = same.popleft()
    return pairs


def _content(part: Part) -> str:
    return "\n".join(inner.key for inner in part.walk())


def _holds_tests(part: Part) -> bool:
    return any(inner.tests for inner in part.walk())


def _stripped(part: Part) -> str:
    return "" if part.tests else part.text + "".join(map(_stripped, part.inner)) + part.tail


def _restored(part: Part, moved: set[str]) -> str:
    """A block whose head was edited must not bring a second copy of what the new one holds."""
    if part.tests:
        return part.whole()
    inner = (one for one in part.inner if _holds_tests(one) or one.key not in moved)
    return part.text + "".join(_restored(one, moved) for one in inner) + part.tail


def _joined(returning: str, text: str, separator: str) -> str:
    apart = not returning or text.startswith(("\n", "\r\n"))
    return returning + ("" if apart else separator) + text
