"""Values with their places in the text: what JSON and YAML are both read into."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ralph_server.host.taskfiles.source import fold


@dataclass(frozen=True, eq=False)
class Node:
    value: Any
    start: int
    end: int
    inside: Callable[[], Iterable["Node"]] = tuple
    """A list's values, or an object's keys and values by turns."""

    @cached_property
    def members(self) -> list[tuple["Node", "Node"]]:
        nodes = list(self.inside()) if isinstance(self.value, dict) else []
        return list(zip(nodes[::2], nodes[1::2], strict=True))

    @cached_property
    def elements(self) -> list["Node"]:
        """The values of a list or an object."""
        if isinstance(self.value, list):
            return list(self.inside())
        return [value for _, value in self.members]

    @cached_property
    def fields(self) -> dict[str, tuple["Node", "Node"]]:
        """The members, by their folded keys."""
        return {fold(str(key.value)): (key, value) for key, value in self.members}

    def get(self, name: str) -> Any:
        return self.fields[name][1].value if name in self.fields else None

    def word(self, *names: str) -> str:
        """The first of these members that holds a string or a number."""
        return next(filter(None, (word_of(self.get(name)) for name in names)), "")


def word_of(value: Any) -> str | None:
    return valid(str(value).strip()) if type(value) in (str, int, float) else None


def valid(text: str) -> str:
    """JSON can spell half a surrogate pair, which cannot be sent on as UTF-8."""
    return text.encode(errors="replace").decode()
