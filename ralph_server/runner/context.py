"""What the loops work with: the run's collaborators, and the driver for its kind."""

import abc
from pathlib import Path

from anyio.abc import TaskGroup

from ralph_server.core.rules import verdict
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.spend import exhausted
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.runner.agent import mirror
from ralph_server.runner.agent.caller import AgentCaller
from ralph_server.runner.agent.lineup import Lineup
from ralph_server.runner.agent.permissions.asking import Asker, Permissions
from ralph_server.runner.agent.preflight import Backends
from ralph_server.runner.checks.old_failures import Picker
from ralph_server.runner.checks.suite import CheckSuite
from ralph_server.runner.files import workdir
from ralph_server.runner.files.tracker import Tracker
from ralph_server.runner.run import Run


class Driver(abc.ABC):
    """What one kind of run does. The loops call it, and know no kind themselves."""

    max_errors = verdict.FAILED_CALLS
    """Failed agent calls in a row that end the work. 0 is no limit."""

    @abc.abstractmethod
    async def drive(self, context: "RunContext") -> Ending:
        """Take the run from where it stands to an ending."""

    async def before_round(self) -> Ending | None:
        """Return an ending if the work in hand needs no further round."""
        return None

    async def after_call(self, answer: str) -> bool:
        """See the agent's whole answer before the snapshot. Return True to claim for the agent."""
        return False

    async def conclude(self, ending: Ending) -> Ending:
        """Take the last step, once the agent has stopped and complete work is committed."""
        return ending

    def note_save(self, path: Path) -> None:  # noqa: B027
        """Hear that the user has saved a file in an editor."""


class RunContext:
    """The collaborators of a run while this process drives it."""

    def __init__(
        self,
        run: Run,
        driver: Driver,
        backends: Backends,
        asker: Asker | None,
        picker: Picker | None,
        background: TaskGroup,
        store: SnapshotStore | None = None,
    ) -> None:
        """A job has the `store` of its place."""
        self.run = run
        self.backends = backends
        self.asker = asker
        self.state = run.state
        self.driver = driver
        self.picker = picker
        self.background = background
        """For tasks that end with the run."""
        self.tracker = Tracker(run, store or workdir.open_store(run.state))
        self.suite = CheckSuite(self.tracker)
        self.worker: AgentCaller | None = None
        self.reviewer: AgentCaller | None = None
        permissions = Permissions(run, asker)
        if backends.worker:
            lineup = Lineup(run, backends.worker, backends.fallbacks)
            self.worker = AgentCaller(permissions, lineup, backends.given_caps)
        if backends.reviewer:
            lineup = Lineup(run, backends.reviewer)
            self.reviewer = AgentCaller(permissions, lineup, backends.given_caps, reviewer=True)

    def out_of_budget(self) -> Ending | None:
        """Return an ending if the budget allows no further call."""
        cap = exhausted(self.state.spec.budget, self.state.spent(self.run.seconds()))
        return (
            verdict.out_of_budget(self.state, cap) if cap and not self.state.only_judges else None
        )

    async def reset_conversation(self) -> None:
        """End the agent's conversation before work on another objective, unless one is to last."""
        if not self.state.spec.holds_one_conversation:
            await self.end_conversation()

    async def end_conversation(self) -> None:
        """Have the agent's next call begin a new conversation."""
        if self.worker:
            await self.worker.forget()

    async def aclose(self) -> None:
        """Stop the agent, and leave the run's memory in the workdir for the user to read."""
        self.suite.close()
        if self.worker:
            await self.worker.close()
            if not self.state.is_job:
                mirror.write(self.run)
            await self.tracker.ignored.at_stop()
