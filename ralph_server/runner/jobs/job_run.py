"""A job as the loops see it: a run with one piece of work, whose events go to the run's journal."""

from typing import cast

from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.state.run import RunState
from ralph_server.host.storage import places
from ralph_server.runner.run import Recorded, Run


class JobRun(Run):
    """One of a run's open jobs. It shares the run's journal, clock, budget and stop."""

    def __init__(self, parent: Run, name: str) -> None:
        self.parent = parent
        self.name = name
        self.state = parent.state.jobs.open[name].state
        self.workdir = self.state.workdir
        self.agent_folder = places.make_private(places.home_of(self.workdir))
        self.front, self.folder, self.redact = parent.front, parent.folder, parent.redact
        self.shared, self.variables, self.policy = parent.shared, {}, None

    @property
    def whole_state(self) -> RunState:
        """The state of the run that this is a job of."""
        return self.parent.state

    def seconds(self) -> float:
        """Return the whole run's active time."""
        return self.parent.seconds()

    def stop(self, ending: Ending) -> None:
        """Stop the whole run."""
        self.parent.stop(ending)

    def record(self, event: Recorded) -> Recorded:
        """Append an event as this job's. One that comes after the job's end is dropped."""
        job = self.parent.state.jobs.open.get(self.name)
        if job is None or job.state is not self.state:
            return event
        return self.parent.record(cast(Recorded, event.model_copy(update={"job": self.name})))

    def announce(self, event: ev.Event) -> None:
        """Tell the run's observers."""
        if event.job:
            self.parent.announce(event)

    def flush(self, *, to_disk: bool = False) -> None:
        """Raises OSError unless every event is in the journal."""
        self.parent.flush(to_disk=to_disk)
