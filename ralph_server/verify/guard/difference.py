"""How today's files differ from those that hold the starting tests."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from ralph_server.core.results.changes import Change
from ralph_server.host.snapshots.base import Store
from ralph_server.host.snapshots.gitstore import GitStore
from ralph_server.runner.files.tracker import Tracker
from ralph_server.verify.guard.protection import Protection


@dataclass
class Difference:
    store: Store
    start: str
    changes: dict[str, Change]
    at_start: set[str] = field(default_factory=set)
    """Every starting file. Empty if nothing has changed."""
    links: dict[str, str] = field(default_factory=dict)
    """The starting links, and the paths that they lead to."""
    old: dict[str, bytes] = field(default_factory=dict)
    """The starting contents of what has been `read`. Without git, only of unchanged files."""
    new: dict[str, bytes] = field(default_factory=dict)
    """Today's contents of those among them that have changed."""

    @classmethod
    async def of(cls, tracker: Tracker, protection: Protection) -> Self:
        state, store = tracker.run.state, tracker.store
        start = state.starting_tests.tree or ""
        (changes,) = await store.changes([(start, state.files.tree or "")])
        rules_changed = any(posixpath.basename(c.path) == ".gitignore" for c in changes)
        if isinstance(store, GitStore) and rules_changed:
            # The marks let the store tell a newly ignored environment from hidden tests.
            hidden = [
                path
                for path in await store.hidden()
                if protection.role(path) or store.coverage.is_cache_mark(path)
            ]
            await store.take(also=sorted(set(hidden) - await store.ignored_at(start, hidden)))
            await tracker.mark()
            (changes,) = await store.changes([(start, state.files.tree or "")])
        found = cls(store, start, {c.path: c for c in changes if c.path != tracker.run.plan_path})
        if found.changes or state.starting_tests.saved:
            paths, links = await store.listing(start)
            found.at_start = set(paths)
            for path, target in links.items():
                found.links[path] = _led_to(path, target, f"{store.workdir}/")
        return found

    @property
    def added(self) -> set[str]:
        return {path for path, change in self.changes.items() if change.before is None}

    def restart(self, change: Change, before: bytes) -> None:
        """Give a file another starting version."""
        self.at_start.add(change.path)
        self.changes.pop(change.path, None)
        if change.before == change.after:
            self.old[change.path] = before
        else:
            self.changes[change.path] = change

    async def read(self, paths: Iterable[str]) -> bool:
        """Returns whether any of them had not been read before."""
        wanted = {p for p in paths if p in self.at_start or p in self.changes}
        wanted -= {*self.old, *self.new}
        before = len(self.old) + len(self.new)
        changed = [self.changes[path] for path in wanted if path in self.changes]
        if isinstance(self.store, GitStore):
            same = [path for path in wanted if path not in self.changes]
            self.old |= await self.store.read_at(self.start, same)
            blobs = await self.store.read({c.before.blob for c in changed if c.before})
            self.old |= {c.path: blobs[c.before.blob] for c in changed if c.before}
            blobs = await self.store.read({c.after.blob for c in changed if c.after})
            self.new |= {c.path: blobs[c.after.blob] for c in changed if c.after}
        else:
            for path in wanted:
                if (self.store.workdir / path).is_file():
                    side = self.new if path in self.changes else self.old
                    side[path] = (self.store.workdir / path).read_bytes()
        return len(self.old) + len(self.new) > before

    def old_text(self, path: str) -> str:
        return self.old.get(path, b"").decode(errors="replace")

    def new_text(self, path: str) -> str:
        return self.new.get(path, b"").decode(errors="replace")


def _led_to(link: str, target: str, workdir: str) -> str:
    if target.startswith(workdir):
        return posixpath.normpath(target.removeprefix(workdir))
    return posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
