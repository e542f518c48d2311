"""Putting other versions of files in place for a while, so that no stop, crash or save loses any.

Both versions are in the snapshot store, and the journal has the swap before any file moves.
"""

import contextlib
from collections.abc import AsyncIterator, Sequence

import anyio
import anyio.to_thread

from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import Change
from ralph_server.core.run import events as ev
from ralph_server.host.snapshots import stores, surroundings
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.writing import folders
from ralph_server.host.writing.writer import WorkdirWriter
from ralph_server.verify import backups
from ralph_server.verify.recorder import Recorder


@contextlib.asynccontextmanager
async def swapped(
    recorder: Recorder, store: SnapshotStore, changes: Sequence[Change], purpose: ev.SwapPurpose
) -> AsyncIterator[dict[str, bytes | None]]:
    """Make the changes in the workdir for the length of the block.

    Yields the files that someone else changed, and after the block what each then held. One that
    changed before the swap is not touched.
    """
    swap, changed_before = await _prepare(store, changes, purpose)
    disturbed: dict[str, bytes | None] = dict.fromkeys(changed_before)
    stores.mark_swapping(store, store.workdir)
    try:
        recorder.emit(swap)
        recorder.flush(to_disk=True)
        with backups.recording(recorder) as shelf:
            missed = {
                change.path for change in await WorkdirWriter(store, shelf).apply(swap.changes)
            }
            if missed:
                made = [change for change in swap.changes if change.path not in missed]
                recorder.emit(swap := swap.model_copy(update={"changes": made}))
                disturbed.update(dict.fromkeys(sorted(missed)))
        yield disturbed
    finally:
        disturbed.update(await _swap_back(recorder, store, swap))


async def recover(recorder: Recorder, store: SnapshotStore, swap: ev.SwapStarted) -> list[str]:
    """Finish a swap that a kill cut short, and return what was done in words.

    Time has passed, so a file that the user has changed since stays as it is.
    """
    back = [change.reversed() for change in swap.changes]
    with anyio.CancelScope(shield=True), backups.recording(recorder) as shelf:
        writer = WorkdirWriter(store, shelf, swap.traits, swap.traits.__contains__)
        await anyio.to_thread.run_sync(writer.recover, back)
        pending = await anyio.to_thread.run_sync(folders.pending, store.workdir, back)
        head_moved = swap.head is not None and swap.head != await surroundings.head(store.workdir)
        refused = pending if head_moved else await writer.apply(pending)
        await writer.back_up(refused)
    _close(recorder, store)
    refused_paths = {change.path for change in refused}
    messages = []
    if returned := [change.path for change in pending if change.path not in refused_paths]:
        messages.append(f"These files were swapped out, and are back now: {listing(returned)}.")
    if refused:
        why = "HEAD has moved" if head_moved else "they have changed"
        messages.append(
            f"These files were swapped out, and are not put back, as {why} since: "
            f"{listing(sorted(refused_paths))}. What they held is in {shelf.folder}."
        )
    for message in messages:
        recorder.emit(ev.Notice(message=message))
    return messages


async def _prepare(
    store: SnapshotStore, changes: Sequence[Change], purpose: ev.SwapPurpose
) -> tuple[ev.SwapStarted, list[str]]:
    """Return the swap's record, and the files left out of it as they differ from the snapshot."""

    def compare() -> tuple[list[Change], list[str]]:
        now = {change.path: folders.entry(store.workdir, change.path) for change in changes}
        differing = [c.path for c in changes if now[c.path] not in (c.before, c.after)]
        return [change for change in changes if now[change.path] == change.before], differing

    moving, differing = await anyio.to_thread.run_sync(compare)
    await store.keep(moving)
    paths = [change.path for change in moving]
    swap = ev.SwapStarted(
        changes=moving,
        store=store.folder.name,
        purpose=purpose,
        traits=await anyio.to_thread.run_sync(folders.traits_around, store.workdir, paths),
        head=await surroundings.head(store.workdir),
    )
    return swap, differing


async def _swap_back(
    recorder: Recorder, store: SnapshotStore, swap: ev.SwapStarted
) -> dict[str, bytes | None]:
    """Put the files back, and return what was found in those that changed meanwhile."""
    found = {}
    with anyio.CancelScope(shield=True), backups.recording(recorder) as shelf:
        writer = WorkdirWriter(store, shelf, swap.traits, swap.traits.__contains__)
        for change in await writer.apply([change.reversed() for change in swap.changes]):
            found[change.path] = await anyio.to_thread.run_sync(writer.current_content, change.path)
            if not await writer.merge_in(change):
                recorder.emit(ev.Notice(message=f"Something is in the way of {change.path}."))
    _close(recorder, store)
    return found


def _close(recorder: Recorder, store: SnapshotStore) -> None:
    recorder.emit(ev.SwapFinished())
    stores.mark_swapping(store, None)
