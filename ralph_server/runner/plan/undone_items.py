"""Opening the items of a plan whose work has been undone."""

from collections.abc import Collection

import anyio.to_thread

from ralph_server.core.run import events as ev
from ralph_server.host.taskfiles.plans import PlanFile
from ralph_server.runner.run import Run
from ralph_server.verify import backups


async def reopen(run: Run, items: Collection[str]) -> None:
    """Untick these items. Undo leaves a plan file alone if it is ignored, or the user edited it."""
    file = PlanFile(run.state.task_file)
    for item in (await anyio.to_thread.run_sync(file.read)).items if items else ():
        if item.done and item.id in items:
            with backups.recording(run) as shelf:
                await anyio.to_thread.run_sync(file.set_done, item.id, False, shelf)
            run.emit(ev.Notice(message=f"Open again, as its work was undone: {item.title}"))
