"""What the inner loop needs from an agent, and what it offers in return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from ralph_server.core.base.policy import Places, Policy
from ralph_server.core.run.spend import Usage


@dataclass(frozen=True)
class Features:
    """What a backend can do, and what it reports."""

    conversation: bool
    """It remembers earlier calls in a session, and can reopen one by id."""
    goal: bool
    """It has a goal feature of its own."""
    tokens: bool
    """It reports output tokens."""
    dollars: bool | None
    """Its cost is known, from its own figure or from the model's list price. None if only its
    first call will show that, as when the program chooses the model."""
    takes_price: bool = False
    """It uses a price that the user gives."""
    repository_settings: Sequence[str] = ()
    """The files and folders in which a repository has settings for it."""


RepositorySettings = Literal["absent", "unconfirmed", "confirmed"]
"""An agent program may use them only if the user has confirmed them all, as they are now."""


Sink = Callable[[bytes], object]
"""Takes each chunk of a stream, and b"" at its end. Called on another thread."""
Variables = Mapping[str, str | None]
"""Changes to environment variables; None removes one."""


class Process(Protocol):
    """A running program. Whoever starts one must `stop` it."""

    @property
    def exit_code(self) -> int | None:
        """None while it runs."""

    def write(self, data: bytes) -> None:
        """Send bytes to its input."""

    def close_stdin(self) -> None:
        """End its input."""

    async def wait(self) -> int:
        """Wait for it to end, and return its exit code."""

    async def stop(self) -> None:
        """End it and all its descendants."""


class Environment(Protocol):
    """Where a run works: its folder, its variables, and the one way to start a program there."""

    @property
    def workdir(self) -> Path:
        """The folder in which programs start."""

    @property
    def variables(self) -> Mapping[str, str]:
        """All that a program started here gets."""

    @property
    def caches(self) -> Sequence[str]:
        """Rules, as in .gitignore, for what tools write here and nobody needs to read."""

    @property
    def policy(self) -> Policy | None:
        """What its sandbox allows. None if it has none."""

    def with_places(self, places: Places) -> "Environment":
        """Return the same environment, whose sandbox also names these places."""

    def with_variables(self, variables: Variables) -> "Environment":
        """Return the same environment with these variables changed."""

    def within(self, folder: Path) -> "Environment":
        """Starts its programs in another folder."""

    def bare(self) -> "Environment":
        """The same folder, without the project's own tools on PATH."""

    def write(self, path: Path, data: bytes) -> None:
        """Replace a file whole from inside this process, and see that no stale build is run."""

    def start(self, argv: Sequence[str], *, stdout: Sink, stderr: Sink) -> Process:
        """Start a program with its input left open. Raises OSError if it cannot start."""

    async def run(
        self,
        command: Sequence[str] | str,
        *,
        input: bytes | None = None,
        stdout: Sink,
        stderr: Sink | None = None,
        timeout: float | None,
    ) -> int | None:
        """Run an argv, or a string through the shell. None means that the time ran out."""


@dataclass(frozen=True)
class SessionContext:
    """What a session is given to work with."""

    environment: Environment
    folder: Path
    """A private folder that lasts as long as the run's record."""
    conversation: str | None = None
    """A conversation to reopen, as given earlier to `Listener.conversation`."""
    read_only: bool = False
    """A reviewer's session: it must not change the workspace."""
    unattended: bool = False
    """The user has allowed everything."""
    redact: Callable[[str], str] = str
    """Masks the run's secrets in a text."""
    restore: Callable[[str], str] = str
    """Returns a command with the real form of each masked check in it, in order to run it."""
    repository_settings: RepositorySettings = "absent"

    @property
    def workdir(self) -> Path:
        """The folder that the agent works in."""
        return self.environment.workdir


@dataclass(frozen=True)
class Call:
    """One prompt for an agent."""

    prompt: str
    round: int = 1
    as_goal: bool = False
    """Pursue the prompt with the backend's own goal feature."""
    retry: bool = False
    """This conversation was sent this prompt before, and passing trouble cut the call short."""
    item: str | None = None
    """The title of the plan's item that the call is for."""


@dataclass(frozen=True)
class Reply:
    """An agent's answer to a call."""

    text: str
    """The final answer, without the commentary before it."""
    goal_met: bool = False


@dataclass(frozen=True)
class Action:
    """Something that an agent wants to do."""

    kind: Literal["read", "edit", "command", "other"]
    subject: str
    """The shell command, or a short account of the action."""
    paths: tuple[str, ...] = ()
    """The files to read or edit: absolute, or relative to the workspace."""


TroubleKind = Literal[
    "auth",  # A missing or bad key: the run fails at once.
    "spend_limit",  # No credit, or a cap that waiting does not lift: it is always `hopeless`.
    "rate_limit",  # Also overload: wait, then retry in the same round.
    "dropped",  # The connection broke or stalled: retry in the same round.
    "unreachable",  # No answer came at all: the same, but a lost network is waited for.
    "context_full",  # Start a new conversation from memory in the same round.
    "conversation_lost",  # It cannot be reopened: the same, and the user is told.
    "refused",  # By the model or a content filter: the same, as it would be refused again.
    "rejected",  # The provider calls the request invalid: retry once, then the same.
    "error",  # Anything else, a crash included: the round counts as failed.
]


class Trouble(Exception):
    """A call that gave no reply. The kind comes from protocol fields, never from model text."""

    def __init__(self, kind: TroubleKind, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.answer = ""
        """What a program printed before it exited with an error."""
        self.hopeless = kind == "spend_limit"
        """Neither a retry nor a new conversation can help: a fallback works, or the run fails."""


class Listener(Protocol):
    """Where a call reports as it goes. Use it from the event loop's thread."""

    def text(self, text: str) -> None:
        """A further piece of what the agent says."""

    def tool(self, title: str) -> None:
        """The agent uses a tool."""

    def usage(self, usage: Usage) -> None:
        """Usage since the last report. Report early: the budget is enforced from this."""

    def estimate(self, usage: Usage) -> None:
        """A guess at usage not yet reported, which the next `usage` or `estimate` replaces.
        It is charged if the call ends first."""

    def conversation(self, conversation: str) -> None:
        """The id by which this conversation can be reopened, as soon as it can be."""

    def waiting(self, seconds: float, why: str) -> None:
        """The agent is itself waiting to retry a request."""

    async def permit(self, action: Action) -> bool:
        """Whether the action is allowed. This may wait for the user."""


class Session(Protocol):
    """One conversation. After `send` raises or is cancelled, only `close` is called."""

    async def send(self, call: Call, listener: Listener) -> Reply:
        """Make one call, or raise `Trouble`. Cancellation is the interrupt."""

    async def close(self) -> None:
        """Stop all that the session started, within about a second. Runs shielded."""


class Backend(Protocol):
    """One kind of agent, set up with its model and key."""

    @property
    def features(self) -> Features:
        """What it can do."""

    async def preflight(self) -> list[str]:
        """Raise `Refusal` if it cannot work, else return warnings. Quick, and spends nothing."""

    def session(self, context: SessionContext, /) -> Session:
        """A session that starts nothing until its first `send`."""
