"""How today's files differ from those that hold the starting tests."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from ralph_server.core.results.changes import Change
from ralph_server.host.snapshots.gitstore import GitStore
from ralph_server.verify.guard.submission import Submission


@dataclass
class Difference:
    store: GitStore
    start: str
    changes: dict[str, Change]
    at_start: set[str] = field(default_factory=set)
    """Every starting file. Empty if nothing has changed."""
    links: dict[str, str] = field(default_factory=dict)
    """The starting links, and the paths that they lead to."""
    old: dict[str, bytes] = field(default_factory=dict)
    """The starting contents of what has been `read`."""
    new: dict[str, bytes] = field(default_factory=dict)
    """Today's contents of those among them that have changed."""

    @classmethod
    async def of(cls, submission: Submission) -> Self:
        """Return the difference, with the starting paths and links if anything has changed."""
        store = submission.store
        found = cls(store, submission.start, {change.path: change for change in submission.changes})
        if found.changes or submission.saved:
            paths, links = await store.listing(submission.start)
            found.at_start = set(paths)
            for path, target in links.items():
                found.links[path] = _led_to(path, target, f"{store.workdir}/")
        return found

    @property
    def added(self) -> set[str]:
        return {path for path, change in self.changes.items() if change.before is None}

    async def read(self, paths: Iterable[str]) -> bool:
        """Returns whether any of them had not been read before."""
        wanted = {p for p in paths if p in self.at_start or p in self.changes}
        wanted -= {*self.old, *self.new}
        before = len(self.old) + len(self.new)
        changed = [self.changes[path] for path in wanted if path in self.changes]
        same = [path for path in wanted if path not in self.changes]
        self.old |= await self.store.read_at(self.start, same)
        blobs = await self.store.read({c.before.blob for c in changed if c.before})
        self.old |= {c.path: blobs[c.before.blob] for c in changed if c.before}
        blobs = await self.store.read({c.after.blob for c in changed if c.after})
        self.new |= {c.path: blobs[c.after.blob] for c in changed if c.after}
        return len(self.old) + len(self.new) > before

    def old_text(self, path: str) -> str:
        return self.old.get(path, b"").decode(errors="replace")

    def new_text(self, path: str) -> str:
        return self.new.get(path, b"").decode(errors="replace")


def _led_to(link: str, target: str, workdir: str) -> str:
    if target.startswith(workdir):
        return posixpath.normpath(target.removeprefix(workdir))
    return posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
