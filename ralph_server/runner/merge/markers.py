"""Conflict markers: writing them into uncommitted files, and finding those that are left."""

import contextlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ralph_server.core.results.changes import LINK, Change, Entry
from ralph_server.core.results.merge import Conflict
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots.contents import UNSTORABLE
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.writing import folders, merge
from ralph_server.runner.plan.plan_merge import rebase_with_plan


async def merge_marking(
    store: SnapshotStore, work: Sequence[Change], source: RunState
) -> tuple[list[Change], dict[str, Conflict]]:
    """Return the changes that bring a run's work into the store's workdir, and its conflicts.

    No line of the user's is dropped. No file is written.
    """
    changes, paths = await rebase_with_plan(store, work, source)
    conflicts: dict[str, Conflict] = dict.fromkeys(paths, "unmergeable")
    for change in (change for change in work if change.path in conflicts):
        found = folders.entry(store.workdir, change.path)
        if change.after is None:
            conflicts[change.path] = "deleted_by_work"
        elif found is None:
            back = Change(path=change.path, before=None, after=change.after)
            if not folders.conflicts(store.workdir, [back]):
                conflicts[change.path] = "deleted_by_base"
                changes.append(back)
        elif marked := await _marked(store, change, found):
            conflicts[change.path] = "markers"
            changes.append(marked)
    return changes, conflicts


async def _marked(store: SnapshotStore, change: Change, found: Entry) -> Change | None:
    assert change.after is not None
    if {LINK, UNSTORABLE.mode} & {found.mode, change.after.mode}:
        return None
    users = (store.workdir / change.path).read_bytes()
    texts = await store.read({side.blob for side in (change.before, change.after) if side})
    base = texts[change.before.blob] if change.before else b""
    if (data := await merge.with_markers(base, users, texts[change.after.blob])) is None:
        return None
    before, after = [Entry(mode=found.mode, blob=await store.write(one)) for one in (users, data)]
    return Change(path=change.path, before=before, after=after)


def left_in(workdir: Path, paths: Iterable[str], label: str) -> list[str]:
    """Return the files that still have a marker of the merge whose conflicts end on `label`."""
    return [path for path in paths if _has_marker(workdir / path, label)]


def _has_marker(file: Path, label: str) -> bool:
    """A file may show whole conflicts on purpose, as a manual does."""
    with contextlib.suppress(FileNotFoundError, IsADirectoryError):
        text = file.read_bytes()
        ends = re.findall(rb"(?m)^>{7,} (.*)", text)
        is_ours = any(end.startswith(label.encode()) for end in ends)
        return is_ours or len(re.findall(rb"(?m)^<{7,} ", text)) > len(ends)
    return False
