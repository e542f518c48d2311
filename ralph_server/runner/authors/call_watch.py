"""Noting what a long call has written so far.

After a crash, nothing else tells the call's work from what the user has done since.
"""

import contextlib
import time

import anyio
import anyio.to_thread

from ralph_server.core.run import events as ev
from ralph_server.host.snapshots import git
from ralph_server.host.snapshots.contents import SnapshotError, entry_at
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.run import Run

_LEAST_SECONDS = 1
_REST_PER_SECOND = 50
_MOST_FILES = 1_000


async def watch(run: Run, store: SnapshotStore) -> None:
    """Look at the files now and then during each call that lasts, until cancelled."""
    state, rest = run.state, float(_LEAST_SECONDS)
    while True:
        number = state.round
        await run.rest(rest)
        if state.work.call_is_open and state.round == number:
            began = time.monotonic()
            with contextlib.suppress(SnapshotError):
                await _look(run, store)
            rest = max(_LEAST_SECONDS, _REST_PER_SECOND * (time.monotonic() - began))


async def _look(run: Run, store: SnapshotStore) -> None:
    """It takes no snapshot: that would keep files which the call has yet to ignore."""
    state, number = run.state, run.state.round
    ours = git.for_store(store.folder, store.workdir)
    names = (await ours.names("ls-files", "-zom", "--exclude-standard"))[:_MOST_FILES]
    found = await anyio.to_thread.run_sync(
        lambda: {name: entry_at(store.workdir / name) for name in names}
    )
    blobs = {name: entry.blob if entry else None for name, entry in found.items()}
    new = {name: blob for name, blob in blobs.items() if (name, blob) not in state.files.written}
    if new and state.work.call_is_open and state.round == number:
        run.emit(ev.FilesWritten(blobs=new))
