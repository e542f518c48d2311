"""Conflict markers: writing them into uncommitted files, and finding those that are left."""

import contextlib
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.results.changes import LINK, Change, Entry
from ralph_server.core.results.merge import USERS_LABEL, WORK_LABEL, Conflict
from ralph_server.core.rules import merging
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


def unsettled(state: RunState) -> list[str]:
    """Return the files of a merge that still have its markers, or a name that git made up."""
    merge, conflicts = state.started.merge, state.branch.conflicts or {}
    assert merge is not None
    marked = [path for path, how in conflicts.items() if how == "markers"]
    displaced = [path for path, how in conflicts.items() if how == "displaced"]
    there = [path for path in displaced if os.path.lexists(state.workdir / path)]
    return [*(p for p in marked if _has_marker(state.workdir / p, merge.last_marker)), *there]


def require_settled(state: RunState) -> None:
    """Refuse a merge whose files hold a conflict that is not settled."""
    if paths := unsettled(state):
        what = merging.unsettled(state.branch.conflicts or {}, paths)
        way_on = f"Settle that in {state.workdir}, or resume to have the agent do so."
        raise Refusal(f"{what} {way_on}", Code.WRONG_STATE)


def left_by_user(workdir: Path, paths: Iterable[str]) -> list[str]:
    """Return those of the user's files that still have a marker which an apply wrote."""
    own = {f"<<<<<<< {USERS_LABEL}".encode(), f">>>>>>> {WORK_LABEL}".encode()}
    files = {path: workdir / path for path in paths if (workdir / path).is_file()}
    return [path for path in files if not own.isdisjoint(files[path].read_bytes().splitlines())]


def _has_marker(file: Path, label: str) -> bool:
    """The merge's own conflicts end on `label`. A manual may show others on purpose."""
    with contextlib.suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
        text = file.read_bytes()
        ends = re.findall(rb"(?m)^>{7,} (.*)", text)
        # .gitattributes can make markers shorter.
        is_ours = bool(re.search(rb"(?m)^>{2,} " + re.escape(label.encode()), text))
        return is_ours or len(re.findall(rb"(?m)^<{7,} ", text)) > len(ends)
    return False
