"""Following the user's stash. What comes out of it during a round is not that round's work."""

from ralph_server.host.snapshots import incoming, trees
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.authors import round_stashes
from ralph_server.runner.authors.authorship import Share
from ralph_server.runner.run import Run


class StashWatch:
    """Compares the stash with what it held at the latest snapshot."""

    def __init__(self, run: Run, store: SnapshotStore) -> None:
        self._run = run
        self._store = store
        self._entries: list[str] = []

    async def settle(
        self, entries: list[str], share: Share | None, tree: str, *, is_rounds: bool
    ) -> Share | None:
        """Return a round's share of the changes up to `tree`, less what was popped meanwhile.

        `entries` are the stash's commits now. `is_rounds` says that it was a round's time.
        """
        known, self._entries = self._entries, entries
        if is_rounds and (new := [entry for entry in entries if entry not in known]):
            round_stashes.add(self._run, new)
        for entry in (entry for entry in known if entry not in entries):
            if share and share.before != tree:
                is_doubtful = entry in round_stashes.read(self._run)
                share = await self._without(entry, is_doubtful, share, tree)
        return share

    async def _without(self, entry: str, is_doubtful: bool, share: Share, tree: str) -> Share:
        store = self._store
        changed = set(await store.changed_paths(share.before, tree))
        try:
            popped = [c for c in await incoming.stashed(store, tree, entry) if c.path in changed]
        except SnapshotError:
            return Share(share.before, sorted({*share.mixed, *changed}))
        # It may also have been dropped, or the round may have changed its lines since.
        with_it, unsure = await trees.merged(store, tree, popped)
        absent = set(await store.changed_paths(tree, with_it))
        arrived = [change for change in popped if change.path not in absent | unsure]
        if is_doubtful:
            unsure, arrived = unsure | {change.path for change in arrived}, []
        before, conflicts = await trees.merged(store, share.before, arrived)
        return Share(before, sorted({*share.mixed, *unsure, *conflicts}))
