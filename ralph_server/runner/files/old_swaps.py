"""Bringing back the files of a run that an earlier version left killed in mid-swap.

Those versions ran the starting tests by putting them in the workdir for a while.
"""

import anyio
import anyio.to_thread

from ralph_server.core.base.text import listing
from ralph_server.core.run import events as ev
from ralph_server.host.snapshots import head, stores
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.writing import folders
from ralph_server.host.writing.writer import WorkdirWriter
from ralph_server.runner.files import backups
from ralph_server.runner.run import Run


async def recover(run: Run, store: SnapshotStore, swap: ev.SwapStarted) -> list[str]:
    """Finish a swap that a kill cut short, and return what was done in words.

    Time has passed, so a file that the user has changed since stays as it is.
    """
    back = [change.reversed() for change in swap.changes]
    with anyio.CancelScope(shield=True), backups.recording(run) as shelf:
        writer = WorkdirWriter(store, shelf, swap.traits, swap.traits.__contains__)
        await anyio.to_thread.run_sync(writer.recover, back)
        pending = await anyio.to_thread.run_sync(folders.pending, store.workdir, back)
        head_moved = swap.head is not None and swap.head != await head.position(store.workdir)
        refused = pending if head_moved else await writer.apply(pending)
        await writer.back_up(refused)
    run.emit(ev.SwapFinished())
    stores.mark_swapping(store, None)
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
        run.emit(ev.Notice(message=message))
    return messages
