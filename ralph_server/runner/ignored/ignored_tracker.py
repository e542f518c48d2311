"""Recording what rounds do to ignored files, such as `.env`, and keeping copies for undo."""

import contextlib
import functools
import math
import time
from collections.abc import Iterable, Sequence

import anyio
import anyio.to_thread

from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.ecosystems.table import is_report
from ralph_server.host.snapshots.contents import MAX_FILE_BYTES, SnapshotError
from ralph_server.host.snapshots.ignored_copies import Version, Versions
from ralph_server.host.snapshots.ignored_listing import Listing, nearest_first
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.snapshots.withheld import Withheld
from ralph_server.runner import secrets
from ralph_server.runner.run import Run

NEW_FILES = 2_000
"""How many files one listing may add to those that are watched."""
_MOST_FILES = 10_000
_FEW_FILES = 100
# A listing starts git, which would be most of what an instant round costs.
_LISTING_SECONDS = 2
_LATEST = "latest"


class IgnoredTracker:
    """Scans the ignored files before and after each call, and records the differences."""

    def __init__(self, run: Run, store: SnapshotStore) -> None:
        self._run = run
        self._store = store
        self._copies = store.ignored_copies
        self._listing = Listing(store.coverage, is_report)
        self._known: Versions | None = None
        self._unwatched: set[str] = set()
        self._listed_at = -math.inf
        self._called_since_listing = False
        self._saves_at_listing = run.state.files.reported
        if run.state.round:
            secrets.watch_ignored_files(run.redact, store)

    async def before_call(self) -> None:
        """Record what the last round's checks changed. After a stop, only take stock."""
        if self._known is None:
            await self._take_stock()
        else:
            await self._record("checks", must_list=False)

    async def after_call(
        self, call: ev.AgentFinished, files: list[str], *, after_crash: bool
    ) -> None:
        """Record what a call changed besides the `files` of its snapshot.

        After a crash, that cannot be told from the user's edits.
        """
        if self._known is None and self._store.withheld.is_recorded:
            self._known = self._copies.load(_LATEST)
        if self._known:  # Those that are no longer ignored are the snapshots' to follow.
            self._known = {name: self._known[name] for name in self._known.keys() - set(files)}
        self._called_since_listing = True
        by: ev.IgnoredChanger = "unknown" if after_crash else "agent"
        with anyio.CancelScope(shield=True):  # The call is on record, so nothing would do it later.
            await self._record(by, must_list=call.claim or call.interrupted)

    async def after_checks(self) -> None:
        """Bring the record up to date, before a verdict."""
        await self._record("checks", must_list=True)

    async def at_stop(self) -> None:
        """Record what the last checks changed. A call that was cut short is recorded later."""
        if not self._run.state.work.call_is_open and self._run.workdir.is_dir():
            with anyio.CancelScope(shield=True), contextlib.suppress(SnapshotError):
                await self.after_checks()

    async def after_move(self, changes: Sequence[Change]) -> None:
        """Look again at the files that the server has moved, so that no round is blamed."""
        if self._known is not None and (names := {change.path for change in changes}):
            moved = await anyio.to_thread.run_sync(self._copies.scan, names, {})
            self._known = {name: self._known[name] for name in self._known.keys() - names} | moved
            self._copies.save(_LATEST, self._known)

    async def _take_stock(self) -> None:
        # What any run saw last spares reading the files that have not changed since.
        earlier = self._copies.load(_LATEST) or {}
        roots = await self._store.ignored()
        scan = functools.partial(self._scan, [], roots, earlier)
        self._known = await anyio.to_thread.run_sync(scan) if roots else {}
        self._listed_at = time.monotonic()
        self._copies.save(_LATEST, self._known)
        if not self._store.withheld.is_recorded:
            self._copies.save(self._run.state.run_id, self._known)
            self._store.withheld = Withheld(self._copies, self._run.state.run_id)
            self._say_what_has_no_copy(self._known)
        self._withhold(self._known, self._known.keys())
        secrets.watch_ignored_files(self._run.redact, self._store)

    async def _record(self, by: ev.IgnoredChanger, must_list: bool) -> None:
        if (before := self._known) is None:
            return
        roots = sorted(self._store.withheld.paths - before.keys())
        may_be_the_agents = False
        saves = self._run.state.files.reported
        is_due = time.monotonic() - self._listed_at > _LISTING_SECONDS
        if must_list or is_due or saves != self._saves_at_listing:
            self._saves_at_listing = saves
            roots += await self._store.ignored()
            may_be_the_agents, self._called_since_listing = self._called_since_listing, False
            self._listed_at = time.monotonic()
        scan = functools.partial(self._scan, before, roots, before)
        is_quick = len(before) <= _FEW_FILES and not roots
        self._known = now = scan() if is_quick else await anyio.to_thread.run_sync(scan)
        if now == before:
            return
        self._withhold(now, self._run.state.ignored.saved)
        changes = [change for change in _changes(before, now) if not self._is_saved(change)]
        if by == "checks" and may_be_the_agents:
            self._emit("agent", [change for change in changes if change.before is None])
            changes = [change for change in changes if change.before]
        self._emit(by, changes)
        with contextlib.suppress(OSError):  # It serves only a crash, and the next run's speed.
            self._copies.save(_LATEST, now)

    def _scan(self, watched: Iterable[str], roots: list[str], known: Versions) -> Versions:
        names = set(watched)
        most = min(len(names) + NEW_FILES, _MOST_FILES)
        for root in nearest_first(set(roots) - names - self._unwatched):
            found = set(self._listing.expand(root)) - names
            if len(names) + len(found) <= most:
                names |= found
            elif root.endswith("/") and len(names) < _MOST_FILES:
                names.add(root)
            else:
                self._unwatched.add(root)
        # The plan's ticks follow the journal.
        return self._copies.scan(names - {self._run.plan_path or ""}, known)

    def _withhold(self, versions: Versions, by_user: Iterable[str]) -> None:
        """A file that a round made stays that round's work, which it may yet stop ignoring."""
        net = self._run.state.ignored.net
        by_rounds = {name for name, change in net.items() if change.before is None}
        names = versions.keys() & (set(by_user) - by_rounds)
        self._store.withheld.add({name: versions[name] for name in names})

    def _is_saved(self, change: Change) -> bool:
        saved = self._run.state.ignored.saved
        return change.after is not None and change.after.blob == saved.get(change.path)

    def _emit(self, by: ev.IgnoredChanger, changes: list[Change]) -> None:
        if changes:
            self._run.emit(ev.IgnoredChanged(by=by, changes=changes))

    def _say_what_has_no_copy(self, versions: Versions) -> None:
        names = [name for name in nearest_first(versions) if not versions[name].mode]
        said = [f"{name} ({_why_no_copy(name, versions[name])})" for name in names]
        said += [f"{name} (too many files)" for name in nearest_first(self._unwatched)]
        if said:
            message = f"Ignored, with no copy for undo to bring back: {listing(said)}"
            self._run.emit(ev.Notice(message=message))


def _changes(before: Versions, after: Versions) -> list[Change]:
    changes = []
    for name in sorted(before.keys() | after.keys()):
        old, new = before.get(name), after.get(name)
        if old is None or new is None or (old.mode, old.blob) != (new.mode, new.blob):
            was, now = old.entry if old else None, new.entry if new else None
            changes.append(Change(path=name, before=was, after=now))
    return changes


def _why_no_copy(name: str, version: Version) -> str:
    if name.endswith("/"):
        return "too many files"
    return "over 20 MB" if version.size > MAX_FILE_BYTES else "no room, or unreadable"
