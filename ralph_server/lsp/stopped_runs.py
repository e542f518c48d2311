"""Noticing what other clients do with a detached run that has stopped, such as answering it."""

import contextlib
from collections.abc import Callable

from anyio.abc import TaskGroup

from ralph_server.core.base.errors import Refusal
from ralph_server.core.run import events as ev
from ralph_server.core.state.run import RunState
from ralph_server.core.view.requests import RunParams
from ralph_server.host.storage import run_folders
from ralph_server.host.storage.inbox import Inbox
from ralph_server.service.frontend import View
from ralph_server.service.service import Service
from ralph_server.service.stored_runs import LOOK_SECONDS, folder_of


class StoppedRuns:
    """Watches each run that the editor has seen detached, while that is stopped with work left."""

    def __init__(self, service: Service, tasks: TaskGroup, show: Callable[[View], None]) -> None:
        """`show` is called with a run that has changed."""
        self._service = service
        self._tasks = tasks
        self._show = show
        self._once_detached: set[str] = set()
        self._watched: set[str] = set()

    def observe(self, view: View, event: ev.Event | None = None) -> None:
        """Begin to watch a run, if it has stopped."""
        state = view.state
        if state.detached:
            self._once_detached.add(state.run_id)
        if state.run_id in self._once_detached - self._watched and _awaits_user(state):
            self._watched.add(state.run_id)
            self._tasks.start_soon(self._watch, state, state.last.seq)

    async def _watch(self, state: RunState, shown: int) -> None:
        """Return once the run is active again. Having looked at it, the service follows it."""
        folder, which, size = folder_of(state), RunParams(run_id=state.run_id), 0
        bell = Inbox(folder).follow()
        with contextlib.closing(bell), contextlib.suppress(Refusal, OSError):
            while True:
                before, size = size, (folder / run_folders.JOURNAL).stat().st_size
                if size != before:
                    view = await self._service.view(which)
                    if view.state.last.seq != shown:
                        shown = view.state.last.seq
                        self._show(view)
                    if not _awaits_user(view.state):
                        break
                await bell.wait(LOOK_SECONDS)
        self._watched.remove(state.run_id)


def _awaits_user(state: RunState) -> bool:
    return state.ending is not None and state.ending.state != "complete" and not state.cleared
