"""The test guard: do the checks still pass with the tests that the run started with?"""

import posixpath
from collections.abc import Sequence

import anyio.to_thread

from ralph_server.core import events as ev
from ralph_server.core.checks import CheckResult, all_pass
from ralph_server.core.guard import mixed
from ralph_server.core.guard.comparison import Comparison, compare
from ralph_server.core.guard.protection import Protection
from ralph_server.core.history import LINK, Change, Entry, compose
from ralph_server.core.text import listing
from ralph_server.host.snapshots import diffs
from ralph_server.host.snapshots.base import CACHE_MARKS, SnapshotError, blobs_of
from ralph_server.host.snapshots.gitstore import GitStore
from ralph_server.runner import checks, swap
from ralph_server.runner.tracking import Tracker

PATCH_CHARS = 20_000
_LISTED_FILES = 200


class Guard:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self.run = tracker.run
        self.store = tracker.store
        spec = self.run.state.spec
        self.protection = Protection(spec.protect, spec.unprotect, self.run.state.work.commands)

    async def examine(self) -> ev.GuardFinished:
        """Call this when the checks pass."""
        await self.tracker.mark()
        try:
            comparison = await self._compare()
        except SnapshotError as error:
            return _inconclusive(f"The tests cannot be compared with the starting ones: {error}.")
        fine: ev.GuardOutcome = "agent_tests" if comparison.agent_tests else "passed"
        if not comparison.protected or not (comparison.with_all or comparison.with_config):
            return ev.GuardFinished(outcome=fine)
        if isinstance(self.store, GitStore):
            return await self._retest(self.store, comparison, fine)
        # A new test file cannot weaken an old one; anything else would have to be put back.
        risky = [c.path for c in comparison.protected if c.before or not self._is_test(c.path)]
        note = f"Without git, the starting version of {listing(risky)} cannot be tested."
        return _inconclusive(note, risky) if risky else ev.GuardFinished(outcome=fine)

    def _is_test(self, path: str) -> bool:
        return self.protection.role(path) == "test"

    async def _compare(self) -> Comparison:
        state, store = self.run.state, self.store
        start, now = state.guard_tree or "", state.tree or ""
        (changes,) = await store.changes([(start, now)])
        rules_changed = any(posixpath.basename(c.path) == ".gitignore" for c in changes)
        if isinstance(store, GitStore) and rules_changed:
            # The marks let the store tell a newly ignored environment from hidden tests.
            hidden = [
                path
                for path in await store.hidden()
                if self.protection.role(path) or path.endswith(CACHE_MARKS)
            ]
            await store.take(also=sorted(set(hidden) - await store.ignored_at(start, hidden)))
            await self.tracker.mark()
            (changes,) = await store.changes([(start, state.tree or "")])
        at_start = await store.paths(start) if changes else []
        return await anyio.to_thread.run_sync(
            compare,
            changes,
            at_start,
            state.work.commands,
            self.protection,
            str(self.run.workspace),
        )

    async def _retest(
        self, store: GitStore, comparison: Comparison, fine: ev.GuardOutcome
    ) -> ev.GuardFinished:
        going_back, lost = await self._originals(store, comparison.protected)
        config = [change for change in going_back if self.protection.role(change.path) == "config"]
        results: list[CheckResult] = []
        disturbed: list[str] = []
        for commands, changes in (
            (comparison.with_all, going_back),
            (comparison.with_config, config),
        ):
            if not (commands and changes):
                continue
            self.run.emit(ev.PhaseChanged(phase="guard"))
            try:
                disturbed += await swap.begin(self.run, store, changes)
                results += await checks.run_all(self.run, commands)
            finally:
                disturbed += await swap.finish(self.run, store)
        disturbed = await self._not_check_output(disturbed)
        outcome, note = fine, ""
        if disturbed:
            outcome = "inconclusive"
            note = f"{listing(disturbed)} changed while the starting tests were being run."
        elif not all_pass(results):
            outcome = "failed"
        elif lost:
            outcome, note = "inconclusive", f"The tests inside {listing(lost)} went with the file."
        shown = [change.reversed() for change in going_back]
        return ev.GuardFinished(
            outcome=outcome,
            note=note,
            files=[*(change.path for change in shown), *lost][:_LISTED_FILES],
            results=results,
            patch="" if outcome == fine else await diffs.patch(store, shown, PATCH_CHARS),
        )

    async def _originals(
        self, store: GitStore, protected: Sequence[Change]
    ) -> tuple[list[Change], list[str]]:
        """The changes that bring the starting tests back, and files whose tests cannot be."""
        partial = {
            change.path: change
            for change in protected
            if mixed.is_mixed(change.path) and not self._is_wholly_protected(change)
        }
        contents = await store.read(blobs_of(partial.values()))
        going_back = [change.reversed() for change in protected if change.path not in partial]
        lost = []
        for path, change in partial.items():
            original = contents[change.before.blob] if change.before else b""
            if change.after is None:
                lost += [path] if mixed.has_inline_tests(path, original) else []
                continue
            current = contents[change.after.blob]
            merged = mixed.with_starting_tests(path, original, current)
            if merged != current:
                entry = Entry(mode=change.after.mode, blob=await store.write(merged))
                going_back.append(Change(path=path, before=change.after, after=entry))
        return going_back, lost

    def _is_wholly_protected(self, change: Change) -> bool:
        linked = any(entry and entry.mode == LINK for entry in (change.before, change.after))
        deleted_manifest = change.after is None and self.protection.role(change.path) == "config"
        return linked or deleted_manifest or self.protection.is_whole(change.path)

    async def _not_check_output(self, paths: list[str]) -> list[str]:
        """A file that neither the agent nor the editor ever touched is one that a check writes."""
        if not paths:
            return []
        spans = self.run.state.spans
        steps = await self.store.changes([(span.before, span.after) for span in spans])
        touched = {change.path for change in compose(zip(spans, steps, strict=True))[0]}
        return sorted(set(paths) & (touched | self.run.state.saved))


def _inconclusive(note: str, files: Sequence[str] = ()) -> ev.GuardFinished:
    return ev.GuardFinished(outcome="inconclusive", note=note, files=list(files[:_LISTED_FILES]))
