"""An open run: the journal being written, and the state folded from it."""

import dataclasses
import functools
import logging
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar, cast

import anyio
import anyio.to_thread

from ralph_server.core.base.hints import Front
from ralph_server.core.base.policy import Policy
from ralph_server.core.results.merge import Standing
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.spend import Usage, total
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.core.state.run import RunState
from ralph_server.core.view.status import Status, status_of
from ralph_server.host.concurrency import Signal
from ralph_server.host.fs.files import write_noted
from ralph_server.host.processes.environment import LocalEnvironment
from ralph_server.host.secrets import commands
from ralph_server.host.secrets.redactor import Redactor
from ralph_server.host.storage import journal, places
from ralph_server.runner import secrets
from ralph_server.runner.files import workdir

if TYPE_CHECKING:
    from ralph_server.core.view.commit_style import Style
    from ralph_server.host.hooks.installed import Hooks

Observer = Callable[["Run", ev.Event], None]
Recorded = TypeVar("Recorded", bound=ev.Event)
HANDING_OVER = Ending("paused", "user")
"""Stops this process's work on a run. It is never recorded, as the run goes on elsewhere."""
log = logging.getLogger(__name__)


@dataclasses.dataclass
class Shared:
    """What a run and its jobs have in common while this process drives them."""

    check_turns: anyio.Semaphore | None = None
    prompting: anyio.Lock = dataclasses.field(default_factory=anyio.Lock)
    """Held while the user is asked for a permission."""
    limits: dict[AgentRef, tuple[float, str]] = dataclasses.field(default_factory=dict)
    """By agent: the Unix time until which a job has found it at a usage limit, and why."""
    estimates: dict[Path, Usage] = dataclasses.field(default_factory=dict)
    """By workdir: what the call in flight has probably used and not yet reported."""
    hooks: "Hooks | None" = None
    """The repository's git hooks, once they have been read."""
    has_tried_hooks: bool = False
    commit_style: "Style | None" = None
    recorded: Signal = dataclasses.field(default_factory=Signal)
    """Fires at each event."""
    has_successor: bool = False
    """Another process stands by to take the run over."""
    between_rounds: int = 0
    """How many jobs wait for that."""

    @property
    def unreported(self) -> Usage | None:
        """The sum of the estimates."""
        return total(self.estimates.values()) if self.estimates else None


class Run:
    """A run that this process may add events to. Whoever makes one holds the workdir's lock."""

    def __init__(
        self, replay: journal.Replay, front: Front, redact: Redactor | None = None
    ) -> None:
        self.front = front
        self.replay = replay
        self.state = replay.state
        self.folder = replay.folder
        self.workdir = self.state.workdir
        self.redact = secrets.redactor_of(self.state, redact)
        self.observers: list[Observer] = []
        self.scope = anyio.CancelScope()
        self.stopped_by: Ending | None = None
        self.variables: dict[str, str] = {}
        """A worktree's own, for every program that the run starts."""
        self.policy: Policy | None = None
        """For every program that the run starts. None without a sandbox."""
        self.agent_folder = self.folder
        """For the files of the agent's sessions."""
        self.standing: Standing | None = None
        """Of its branch, when that was last looked at."""
        self.shared = Shared()
        self.takes_answers = True
        """False once a plan's items are over, when an answer to one would come too late."""
        self._writer = journal.Appender(replay.reader)
        self._unwritten: deque[bytes] = deque()
        self._since: tuple[float, float] | None = None

    @classmethod
    def create(cls, started: ev.RunStarted, front: Front, api_key: str | None = None) -> Self:
        """Store a new run with its first event, and open it."""
        redact = secrets.redactor_for_start(started, api_key)
        folder = journal.create(secrets.mask_event(started, redact))
        if redact.commands:
            commands.save(folder, redact.commands)
        return cls(journal.Replay(folder), front, redact)

    @classmethod
    async def reopen(cls, folder: Path, front: Front) -> Self:
        """Open a stored run."""
        return cls(await anyio.to_thread.run_sync(journal.Replay, folder), front)

    @property
    def environment(self) -> LocalEnvironment:
        """Made anew each time, as the agent may have given the project tools of its own."""
        return dataclasses.replace(
            workdir.environment(self.workdir, self.variables),
            ended=self._ended,
            policy=self.policy,
            write_file=functools.partial(write_noted, run_folder=self.agent_folder),
        )

    def _ended(self, names: dict[int, str]) -> None:
        self.emit(ev.ProcessesEnded(names=[f"{name} ({pid})" for pid, name in names.items()]))

    @property
    def plan_path(self) -> str | None:
        """The plan's file, as snapshots name it."""
        return self.state.plan_path

    @property
    def whole_state(self) -> RunState:
        """The state of the run, of which this may be one job."""
        return self.state

    async def rest(self, seconds: float) -> None:
        """Sleep between two looks at the work. While the run only waits, the sleep does not begin
        before its next event, so that nothing wakes the machine."""
        if self.state.is_waiting:
            await self.shared.recorded.next().wait()
        await anyio.sleep(seconds)

    def start_clock(self, seconds: float = 0) -> None:
        """Count time as active from now on, starting at `seconds` if the journal has fewer."""
        self._since = (max(self.state.last.seconds, seconds), time.monotonic())

    def seconds(self) -> float:
        """Return the run's active time so far."""
        if self._since is None or self.state.ending:
            return self.state.last.seconds
        return round(self._since[0] + time.monotonic() - self._since[1], 3)

    def status(self) -> Status:
        """Return the run's status as of now."""
        return status_of(self.state, self.front, self.seconds(), standing=self.standing)

    def stop(self, ending: Ending) -> None:
        """Interrupt whatever the run is doing. The first reason to end the run stands, and a
        handover is none."""
        if self.stopped_by is None or self.stopped_by is HANDING_OVER:
            self.stopped_by = ending
        self.scope.cancel()

    def emit(self, event: Recorded) -> Recorded:
        """Record an event and tell the observers. Return it as it was recorded."""
        recorded = self.record(event)
        self.announce(recorded)
        return recorded

    def record(self, event: Recorded) -> Recorded:
        """Append an event and apply it. If the disk refuses, the run stops and the event waits."""
        stamp = {"seq": self.state.last.seq + 1, "at": time.time(), "seconds": self.seconds()}
        if isinstance(event, ev.RunResumed) and secrets.keep_commands(event, self.redact):
            commands.save(self.folder, self.redact.commands)
        event = cast(Recorded, event.model_copy(update=stamp))
        state = self.state.jobs.open[event.job].state if event.job else self.state
        event = secrets.mask_event(event, self.redact, state.work.commands)
        self._unwritten.append(journal.encode(event))
        self.state.apply(event)
        self.shared.recorded.fire()
        try:
            self.flush()
        except OSError as error:
            self.stop(Ending.of("failed", "internal", places.storage_refusal(error).fact))
        return event

    def announce(self, event: ev.Event) -> None:
        """Tell the observers of a recorded event. One that fails does not stop the run."""
        for observer in self.observers:
            try:
                observer(self, event)
            except Exception:
                log.exception("A view of run %s failed", self.state.run_id)

    def flush(self, *, to_disk: bool = False) -> None:
        """Raises OSError unless every event is in the journal."""
        while self._unwritten:
            self._writer.append(self._unwritten[0])
            self._unwritten.popleft()
        if to_disk:
            self._writer.sync()

    def close(self) -> None:
        """Close the journal."""
        self._writer.close()
