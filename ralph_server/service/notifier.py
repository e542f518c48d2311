"""Running the user's `--notify` command. Whatever it does, the run is not affected."""

import json
import logging

import anyio
from anyio.abc import TaskGroup

from ralph_server.core.base.text import one_line
from ralph_server.core.run import events as ev
from ralph_server.core.view.status import Status
from ralph_server.host.processes.capture import Capture
from ralph_server.host.processes.environment import LocalEnvironment
from ralph_server.runner.run import Run

SECONDS = 10
log = logging.getLogger(__name__)


class Notifier:
    """Runs the `--notify` command when a run ends, asks for a permission or parks a job's item."""

    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        self._running: set[anyio.Event] = set()

    def observe(self, run: Run, event: ev.Event) -> None:
        """Start the command if the event calls for it."""
        command = run.state.spec.notify
        has_jobs = run.state.spec.jobs > 1
        is_parked = has_jobs and isinstance(event, ev.JobEnded | ev.ItemFinished) and event.parked
        if command and (is_parked or isinstance(event, ev.RunEnded | ev.PermissionAsked)):
            self._running.add(done := anyio.Event())
            self._tasks.start_soon(
                self._notify, run.redact.restore(command), run, run.status(), done
            )

    async def finished(self) -> None:
        """Wait for the commands that are running."""
        for done in list(self._running):
            await done.wait()

    async def _notify(self, command: str, run: Run, status: Status, done: anyio.Event) -> None:
        said, given = Capture(2_000), json.dumps(status.to_json()).encode()
        environment = LocalEnvironment(run.state.project)
        try:
            code = await environment.run(command, input=given, stdout=said.feed, timeout=SECONDS)
        except OSError as error:
            log.warning("The notify command could not start: %s", error.strerror)
            return
        finally:
            self._running.remove(done)
            done.set()
        if code != 0:
            ended = f"was ended after {SECONDS} seconds"
            how = ended if code is None else f"exited with code {code}"
            log.warning("The notify command %s. %s", how, one_line(run.redact(said.text()), 300))
