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
from ralph_server.host.snapshots import repository, stores
from ralph_server.host.snapshots.base import Store
from ralph_server.host.writing import folders
from ralph_server.host.writing.writer import Writer
from ralph_server.runner.run import Run
from ralph_server.verify import backups


@contextlib.asynccontextmanager
async def swapped(
    run: Run, store: Store, changes: Sequence[Change], purpose: ev.SwapPurpose = "tests"
) -> AsyncIterator[dict[str, bytes | None]]:
    """Yields the files that someone else changed, and after the block what each then held. One that
    changed before the swap is not touched."""
    disturbed: dict[str, bytes | None] = {}
    try:
        disturbed.update(dict.fromkeys(await _begin(run, store, changes, purpose)))
        yield disturbed
    finally:
        disturbed.update(await finish(run, store))


async def _begin(
    run: Run, store: Store, changes: Sequence[Change], purpose: ev.SwapPurpose
) -> list[str]:
    # A file that is not as the snapshot says stays out of the record, so nothing goes "back" there.
    def look() -> tuple[list[Change], list[str]]:
        now = {change.path: folders.entry(run.workdir, change.path) for change in changes}
        left = [c.path for c in changes if now[c.path] not in (c.before, c.after)]
        return [change for change in changes if now[change.path] == change.before], left

    moving, left = await anyio.to_thread.run_sync(look)
    await store.keep(moving)
    traits = await anyio.to_thread.run_sync(
        folders.traits_around, run.workdir, [change.path for change in moving]
    )
    head = await repository.head(run.workdir)
    stores.mark_swapping(store, run.workdir)
    record = ev.SwapStarted(
        changes=moving, store=store.folder.name, purpose=purpose, traits=traits, head=head
    )
    run.emit(record)
    run.flush(to_disk=True)
    with backups.told(run) as shelf:
        missed = await Writer(store, shelf).apply(moving)
    if missed:
        paths = {change.path for change in missed}
        rest = [change for change in moving if change.path not in paths]
        run.emit(record.model_copy(update={"changes": rest}))
    return left + [change.path for change in missed]


async def finish(run: Run, store: Store) -> dict[str, bytes | None]:
    """Put back the files that are out. Returns what was found in those that changed meanwhile."""
    swap, found = run.state.files.swap, {}
    if swap is None:
        return {}
    with anyio.CancelScope(shield=True), backups.told(run) as shelf:
        writer = Writer(store, shelf, swap.traits, swap.traits.__contains__)
        for change in await writer.apply([change.reversed() for change in swap.changes]):
            found[change.path] = await anyio.to_thread.run_sync(writer.look_at, change.path)
            if not await writer.insist(change):
                run.emit(ev.Notice(message=f"Something is in the way of {change.path}."))
    _close(run, store)
    return found


async def recover(run: Run, store: Store) -> list[str]:
    """After a kill, time has passed: the user may have gone on. Returns what it did, in words."""
    swap = run.state.files.swap
    if swap is None:
        return []
    back = [change.reversed() for change in swap.changes]
    with anyio.CancelScope(shield=True), backups.told(run) as shelf:
        writer = Writer(store, shelf, swap.traits, swap.traits.__contains__)
        await anyio.to_thread.run_sync(writer.settle, back)
        pending = await anyio.to_thread.run_sync(folders.pending, run.workdir, back)
        head_moved = swap.head is not None and swap.head != await repository.head(run.workdir)
        held = pending if head_moved else await writer.apply(pending)
        await writer.shelve(held)
    _close(run, store)
    held_paths = {change.path for change in held}
    said = []
    if returned := [change.path for change in pending if change.path not in held_paths]:
        said.append(f"These files were swapped out, and are back now: {listing(returned)}.")
    if held:
        why = "HEAD has moved" if head_moved else "they have changed"
        said.append(
            f"These files were swapped out, and are not put back, as {why} since: "
            f"{listing(sorted(held_paths))}. What they held is in {shelf.folder}."
        )
    for message in said:
        run.emit(ev.Notice(message=message))
    return said


def _close(run: Run, store: Store) -> None:
    run.emit(ev.SwapFinished())
    stores.mark_swapping(store, None)
