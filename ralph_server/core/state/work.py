"""Work on one objective: its turns and rounds, and what the checks said of them."""

from collections.abc import Container
from dataclasses import dataclass, field

from ralph_server.core.results.checks import CheckResult, CheckSummary, all_pass, count_failing
from ralph_server.core.results.proof import Proof
from ralph_server.core.run import events as ev

# Memory drops this many rounds at once, so that a prompt's prefix stays cacheable in between.
MEMORY_BLOCK = 10


@dataclass
class Round:
    number: int
    turn: int
    call: ev.AgentFinished | None = None
    checks: list[CheckSummary] | None = None
    guard: ev.GuardFinished | None = None
    review: ev.Reviewed | None = None


@dataclass
class Streaks:
    """Rounds in a row. Resuming is the user's decision to try again, so it resets them."""

    empty: int = 0
    stale: int = 0
    errors: int = 0
    guard_failures: int = 0

    def count_call(self, call: ev.AgentFinished, seen_trees: Container[str]) -> None:
        silent = not (call.answer or call.file_count or call.error)
        # A call that ran out of time while doing real work is slow, not broken.
        broken = call.error and not (call.interrupted and call.file_count)
        stale = not call.file_count or call.tree in seen_trees
        self.empty = self.empty + 1 if silent else 0
        self.errors = self.errors + 1 if broken else 0
        self.stale = self.stale + 1 if stale else 0


@dataclass
class Work:
    """The objective is the whole run's, or a plan item's."""

    objective: str
    commands: list[str]
    item: ev.ItemStarted | None = None
    first_round: int = 1
    first_tree: str | None = None
    head: str | None = None
    turn: int = 0
    iteration: int = 0
    rounds: list[Round] = field(default_factory=list)
    """The latest rounds."""
    streaks: Streaks = field(default_factory=Streaks)
    answered: bool = False
    brought_back: bool = False
    """Work that was set aside is in the files again."""
    follows_up: bool = False
    """It was complete, and the user has asked for more."""
    baseline: list[CheckSummary] | None = None
    red_at_start: int = 0
    """How many tests failed in the baseline and were let pass."""
    checks: list[CheckResult] = field(default_factory=list)
    earlier_checks: list[CheckResult] = field(default_factory=list)
    guard: ev.GuardFinished | None = None
    """The guard's latest finding."""
    proof: Proof | None = None
    """The guard's, if it has seen the latest whole run of the checks, or else that run's own."""
    failing: dict[int, int] = field(default_factory=dict)
    """By round, for whole runs of the checks. Where changed tests hid failures, those count."""

    @property
    def latest(self) -> Round | None:
        return self.rounds[-1] if self.rounds else None

    @property
    def is_unbegun(self) -> bool:
        """The files are as they were at its start, so a run of the checks is its baseline."""
        return not (self.rounds or self.brought_back)

    @property
    def call_is_open(self) -> bool:
        """A round began, and what it did to the files is not yet on record."""
        return self.latest is not None and self.latest.call is None

    @property
    def checks_are_partial(self) -> bool:
        return any(result.partial for result in self.checks)

    @property
    def best_round(self) -> int | None:
        """The first round that had the fewest failures."""
        return min(self.failing, key=self.failing.__getitem__, default=None)

    def set_terms(self, objective: str, commands: list[str]) -> None:
        """A conversation must be told of new ones."""
        self.answered &= (objective, commands) == (self.objective, self.commands)
        self.objective, self.commands = objective, commands
        self.baseline = self.baseline and [c for c in self.baseline if c.command in commands]

    def count_anew(self) -> None:
        self.turn, self.iteration, self.streaks = 0, 0, Streaks()

    def apply(self, event: ev.Event, number: int, seen: Container[str], starting: bool) -> None:
        """`number` is the run's round, and `seen` its snapshots so far. While it is `starting`
        or resuming, checks are no round's."""
        match event:
            case ev.TurnStarted():
                self.turn, self.iteration = event.turn, 0
            case ev.RoundStarted():
                self.iteration += 1
                self.rounds.append(Round(event.round, self.turn))
                if len(self.rounds) > 2 * MEMORY_BLOCK:
                    del self.rounds[:MEMORY_BLOCK]
            case ev.AgentFinished():
                self.rounds[-1].call = event
                self.answered |= bool(event.answer)
                self.streaks.count_call(event, seen)
            case ev.SnapshotTaken():
                self.first_tree = self.first_tree or event.tree
            case ev.BaselineTaken():
                self.baseline = [*(self.baseline or ()), *(r.summary() for r in event.results)]
            case ev.ChecksFinished():
                if self.is_unbegun and event.proof:
                    self.red_at_start = event.proof.tolerated_count
                # A repeat counts today's tests, where the guard counted the starting ones.
                is_repeat = self.latest and self.latest.guard and not starting
                if not (is_repeat and all_pass(event.results)):
                    self.proof = event.proof or self.proof
                self._note_checks(event.results, number, starting)
            case ev.GuardFinished():
                self._note_guard(event, number)
            case ev.Reviewed():
                self.rounds[-1].review = event
            case ev.Undone(purpose="back") if event.files:
                self.brought_back = True
            case ev.Undone(purpose="aside") if self.item and self.item.id == event.item:
                self.item = None
            case ev.RunResumed() | ev.AgentChanged():
                self.streaks = Streaks()
            case ev.PlanRead() if self.item and self.item.id in event.renamed:
                self.item = self.item.model_copy(update={"id": event.renamed[self.item.id]})
            case ev.ItemFinished() | ev.ItemSkipped() if self.item and self.item.id == event.id:
                self.item = None

    def _note_checks(self, results: list[CheckResult], number: int, starting: bool) -> None:
        summaries = [result.summary() for result in results]
        earlier, self.checks = self.checks, results
        if self.is_unbegun:
            self.baseline = summaries
        elif starting or self.latest is None:
            return  # The files may no longer be what the last round left.
        else:
            self.earlier_checks = earlier if self.latest.checks is None else self.earlier_checks
            self.latest.checks = summaries
        if not self.checks_are_partial:
            # An agent can mend what no snapshot shows, as by installing a package.
            if count_failing(results) < min(self.failing.values(), default=0):
                self.streaks.stale = 0
            self.failing[number] = count_failing(results)

    def _note_guard(self, event: ev.GuardFinished, number: int) -> None:
        self.guard, self.proof = event, event.proof or self.proof
        if self.latest:
            self.latest.guard = event
        failed = event.outcome == "failed"
        if failed:
            self.failing[number] = event.failing
        self.streaks.guard_failures = self.streaks.guard_failures + 1 if failed else 0
