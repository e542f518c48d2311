"""Bringing a worktree's plan home. Its ticks are set item by item, and so never conflict."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ralph_server.core.base.errors import Refusal
from ralph_server.core.results.changes import LINK, Change, Entry
from ralph_server.core.run.plan import Plan
from ralph_server.core.state.items import finished_items
from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots.contents import UNSTORABLE, blobs_of
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.taskfiles import task_file
from ralph_server.host.taskfiles.file_text import read_bytes
from ralph_server.host.threads import computed
from ralph_server.host.writing import folders, merge
from ralph_server.runner.files import rebase
from ralph_server.runner.plan.ticks import follow_renames


class _Versions(NamedTuple):
    """The three sides of a merge."""

    base: bytes
    users: bytes
    runs: bytes


async def rebase_with_plan(
    store: SnapshotStore, changes: Sequence[Change], source: RunState
) -> tuple[list[Change], list[str]]:
    """Return what `rebase_changes` does for the work of the run `source`, with the items that the
    run finished ticked in the user's plan, also where git ignores that file."""
    if path := source.plan_path:
        own = next((change for change in changes if change.path == path), None)
        with contextlib.suppress(Refusal):  # What is no plan any more merges like any file.
            if ticked := await _merge_plan(store, path, own, source):
                others = [change for change in changes if change is not own]
                changes = others if ticked.before == ticked.after else [*others, ticked]
    return await rebase.rebase_changes(store, changes)


async def merge_texts(source: RunState, base: bytes, users: bytes, runs: bytes) -> bytes | None:
    """Return the merge of two versions of a run's plan, or None if their words conflict."""
    versions = _Versions(base, users, runs)
    return await merge.by_git(*await computed(_ticked_alike, source, versions))


async def _merge_plan(
    store: SnapshotStore, path: str, change: Change | None, source: RunState
) -> Change | None:
    """Return the change to the user's plan as it is now, or None if the texts do not merge."""
    found = folders.entry(store.workdir, path)
    if found is None or found.mode in (LINK, UNSTORABLE.mode):
        return None
    users = read_bytes(store.workdir / path)
    if change is None:
        versions = _Versions(users, users, users)
    elif change.before and change.after:
        contents = await store.read(blobs_of([change]))
        versions = _Versions(contents[change.before.blob], users, contents[change.after.blob])
    else:
        return None
    merged = await merge_texts(source, *versions)
    if merged is None:
        return None
    before, after = await store.write(users), await store.write(merged)
    return Change(
        path=path,
        before=Entry(mode=found.mode, blob=before),
        after=Entry(mode=found.mode, blob=after),
    )


def _ticked_alike(source: RunState, versions: _Versions) -> _Versions:
    """Return the versions with the same ticks in each, so that only their words differ."""
    name = source.task_file.name
    base, users, runs = (task_file.plan_of(name, data) for data in versions)
    in_users, in_runs = _new_ids(base, users), _new_ids(base, runs)
    finished = finished_items(source)
    ticks: tuple[dict[str, bool], ...] = ({}, {}, {})
    for item in base.items:
        ids = item.id, in_users.get(item.id, item.id), in_runs.get(item.id, item.id)
        by_user, by_run = users.find(ids[1]), runs.find(ids[2])
        is_flipped = any(side and side.done != item.done for side in (by_user, by_run))
        is_done = ids[2] in finished or item.done != is_flipped
        for side, item_id in zip(ticks, ids, strict=True):
            side[item_id] = is_done
    pairs = zip(versions, ticks, strict=True)
    return _Versions(*(task_file.with_ticks(name, data, side) for data, side in pairs))


def _new_ids(before: Plan, after: Plan) -> Mapping[str, str]:
    return follow_renames(before, {}, after)[0]
