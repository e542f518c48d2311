"""The sandbox's policy: which places a program may read, and which it may write."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

Access = Literal["write", "read", "none"]
Places = Mapping[Path, Access]
"""By real path. A folder's access holds for all below it that has no entry of its own."""


@dataclass(frozen=True)
class Policy:
    """Everything can be read and nothing written, except as `places` says."""

    places: Places = field(default_factory=dict)
    forbidden: frozenset[Path] = frozenset()
    """Files that must not come to exist. Only an existing file can be closed, so each of these is
    deleted when a program ends."""
    needed: frozenset[Path] = frozenset()
    """Open folders that the user may tidy away. No program could make them again, so each is made
    before a program starts."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """What tools must be told, so that they work as they do outside."""

    def with_places(self, places: Places) -> Self:
        """Return it with more places. They replace its entries for the same paths."""
        return replace(self, places={**self.places, **places})

    def place_of(self, path: Path) -> Path | None:
        """Return the entry that decides about a real path: the nearest one at or above it."""
        return next((place for place in (path, *path.parents) if place in self.places), None)

    def access(self, path: Path) -> Access:
        """Return what a program may do at a real path."""
        place = self.place_of(path)
        return self.places[place] if place else "read"
