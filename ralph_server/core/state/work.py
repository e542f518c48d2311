"""A piece of work: a goal, an item of a plan, or a plan's final checks."""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from typing import Any

from ralph_server.core.results.changes import Span
from ralph_server.core.results.checks import CheckResult, CheckSummary, all_pass
from ralph_server.core.results.goal import GoalEvidence
from ralph_server.core.results.progress import Score, score
from ralph_server.core.results.proof import Proof
from ralph_server.core.run import answers
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Evidence
from ralph_server.core.run.spend import Spend
from ralph_server.core.state.proposal import Proposal

# Memory drops this many rounds at once, so that a prompt's prefix stays cacheable in between.
MEMORY_BLOCK = 10


@dataclass(frozen=True)
class Round:
    """What one round came to. A part is None until it has happened."""

    number: int
    turn: int
    call: ev.AgentFinished | None = None
    checks: list[CheckSummary] | None = None
    guard: ev.GuardFinished | None = None
    review: ev.Reviewed | None = None

    @property
    def passed(self) -> bool:
        """Whether no check has failed, and the guard has not objected."""
        return all_pass(self.checks or []) and (self.guard is None or self.guard.is_fine)


@dataclass
class Start:
    """The files that hold the starting tests of a piece of work."""

    tree: str | None = None
    first_save: int = 0
    """The first of the run's saves that came after that snapshot."""


@dataclass
class Conversation:
    """The agent's conversation about a piece of work. The next piece may carry it on."""

    id: str | None = None
    knows_rules: bool = False
    """It has answered a prompt, and so has been told how the loop works."""

    def apply(self, event: ev.Event) -> None:
        """Fold in the next event."""
        match event:
            case ev.AgentFinished():
                self.knows_rules |= bool(event.answer)
            case ev.ConversationChanged():
                self.id, self.knows_rules = event.conversation, False
            case ev.AgentChanged() | ev.RunResumed(fresh=True):
                self.id = None


@dataclass(frozen=True)
class ItemResult:
    """How an item was finished."""

    title: str
    tree: str | None
    unchanged: bool
    """It was done with no change to any file."""
    evidence: Evidence | None = None
    goal: GoalEvidence | None = None
    why: str | None = None


@dataclass
class Effort:
    """What went into a piece of work, over all the tries at it."""

    title: str = ""
    rounds: list[int] = field(default_factory=list)
    spend: Spend = field(default_factory=Spend)
    seconds: float = 0
    answer: str = ""
    """The latest of the agent's answers that said anything."""
    files: set[str] = field(default_factory=set)
    calls: int = 0
    """How many rounds an agent has played, here or in jobs."""

    def add_job(self, job: "Effort", files: list[str]) -> None:
        """Count what went into a job, whose work is in these files."""
        self.calls, self.seconds = self.calls + job.calls, self.seconds + job.seconds
        self.spend, self.answer = self.spend.plus(job.spend), job.answer or self.answer
        self.files.update(files)

    def apply(self, event: ev.Event, number: int) -> None:
        """Fold in the next event. `number` is the run's round."""
        match event:
            case ev.RoundStarted(lands=True):
                self.rounds.append(number)
            case ev.RoundStarted() | ev.ChangesSubmitted():
                self.rounds.append(number)
                self.calls += 1
            case ev.Spent():
                self.spend = self.spend.plus(event.usage)
            case ev.AgentFinished() if answers.without_tags(event.answer):
                self.answer = event.answer
        if isinstance(event, ev.Changed):
            self.files.update(event.files)


@dataclass
class Streaks:
    """Rounds in a row. Resuming is the user's decision to try again, so it resets them."""

    empty: int = 0
    stale: int = 0
    errors: int = 0
    guard_failures: int = 0

    def count_call(self, call: ev.AgentFinished, seen_trees: Container[str]) -> None:
        """Lengthen or end each streak by a finished call."""
        silent = not (call.answer or call.file_count or call.error)
        # A call that ran out of time while doing real work is slow, not broken.
        broken = call.error and not (call.interrupted and call.file_count)
        stale = not call.file_count or call.tree in seen_trees
        self.empty = self.empty + 1 if silent else 0
        self.errors = self.errors + 1 if broken else 0
        self.stale = self.stale + 1 if stale else 0


@dataclass
class Work:
    """One try at one objective, with its own start, rounds, conversation and result."""

    objective: str
    commands: list[str]
    item: ev.ItemStarted | None = None
    """In a plan, while the item or the final checks are being worked on."""
    start: Start = field(default_factory=Start)
    conversation: Conversation = field(default_factory=Conversation)
    effort: Effort = field(default_factory=Effort)
    proposal: Proposal = field(default_factory=Proposal)
    spans: list[Span] = field(default_factory=list)
    """Its changes to the files."""
    result: ItemResult | None = None
    """How the item was last finished, in this try or an earlier one."""
    first_round: int = 1
    first_tree: str | None = None
    head: str | None = None
    turn: int = 0
    iteration: int = 0
    rounds: list[Round] = field(default_factory=list)
    """The latest rounds."""
    call_is_open: bool = False
    """A round began, and what it did to the files is not yet on record."""
    streaks: Streaks = field(default_factory=Streaks)
    answered: bool = False
    brought_back: bool = False
    """Work that was set aside is in the files again."""
    is_past_start: bool = False
    """Its start was moved to other files than today's."""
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
    why: str | None = None
    """The agent's latest reason why no test can show the goal, or why tests had to change."""
    description: str | None = None
    """The latest message that the agent wrote for the work's commit."""
    first_unshown: int | None = None
    """The first round that the guard passed with nothing that shows the goal."""
    failing: dict[int, Score] = field(default_factory=dict)
    """By round, for whole runs of the checks. Where changed tests hid failures, those count."""

    @property
    def item_id(self) -> str | None:
        """The id of the item that is being worked on. A goal and final checks have none."""
        return self.item.id if self.item else None

    @property
    def is_final_checks(self) -> bool:
        """Whether it is the checks at a plan's end, which have no goal of their own."""
        return self.item is not None and self.item.id is None

    @property
    def latest_call(self) -> ev.AgentFinished | None:
        """The latest round's call, if it has ended."""
        return self.latest.call if self.latest else None

    @property
    def was_cut_short(self) -> bool:
        """Whether the latest round's call was stopped from outside, in work that has stopped."""
        call = self.latest_call
        return self.call_is_open or bool(call and call.interrupted and not call.error)

    @property
    def latest(self) -> Round | None:
        """The latest round."""
        return self.rounds[-1] if self.rounds else None

    @property
    def is_unbegun(self) -> bool:
        """The files are as they were at its start, so a run of the checks is its baseline."""
        return not (self.rounds or self.brought_back or self.is_past_start)

    @property
    def checks_are_partial(self) -> bool:
        """Whether the latest results are of the failing tests' files alone."""
        return any(result.partial for result in self.checks)

    @property
    def best_round(self) -> int | None:
        """The first round that had the fewest failures."""
        return min(self.failing, key=self.failing.__getitem__, default=None)

    def set_terms(self, objective: str, commands: list[str]) -> None:
        """Change the objective and the checks. The conversation is told of new ones."""
        self.answered &= (objective, commands) == (self.objective, self.commands)
        self.objective, self.commands = objective, commands
        self.baseline = self.baseline and [c for c in self.baseline if c.command in commands]

    def drop_details(self) -> None:
        """Free what only further rounds would need, since a plan may have thousands of items."""
        self.rounds, self.checks, self.earlier_checks, self.failing = [], [], [], {}
        self.item = self.baseline = self.guard = self.proof = None

    def count_anew(self) -> None:
        """Give the work all its turns again."""
        self.turn, self.iteration, self.streaks = 0, 0, Streaks()
        self.first_unshown = None

    def give_back_round(self) -> None:
        """Do not count the latest round, whose call was cut short, against any limit."""
        self.iteration, streaks = max(self.iteration - 1, 0), self.streaks
        if not self.call_is_open:
            streaks.empty, streaks.stale = max(streaks.empty - 1, 0), max(streaks.stale - 1, 0)

    def begin_anew(self, *, is_past_start: bool) -> None:
        """Forget the rounds so far and their results, as the starting tests are other ones."""
        self.count_anew()
        self.rounds, self.checks, self.earlier_checks, self.failing = [], [], [], {}
        self.baseline = self.guard = self.proof = self.why = self.description = None
        self.conversation, self.answered, self.is_past_start = Conversation(), False, is_past_start

    def apply(self, event: ev.Event, number: int, seen: Container[str], starting: bool) -> None:
        """Fold in the next event. `number` is the run's round, and `seen` its snapshots so far.
        While it is `starting` or resuming, checks are no round's."""
        self.conversation.apply(event)
        self.effort.apply(event, number)
        self.proposal.apply(event, number)
        match event:
            case ev.TurnStarted():
                self.turn, self.iteration = event.turn, 0
            case ev.RoundStarted():
                self.iteration += 1
                self.call_is_open = True
                self.rounds.append(Round(event.round, self.turn))
                if len(self.rounds) > 2 * MEMORY_BLOCK:
                    del self.rounds[:MEMORY_BLOCK]
            case ev.AgentFinished():
                self._update_round(call=event)
                self.call_is_open = False
                self.answered |= bool(event.answer)
                self.why = event.why or self.why
                self.description = event.description or self.description
                self.streaks.count_call(event, seen)
            case ev.Steered():
                self.why = None  # The user has answered it, or asks for something else.
                self.description = None
            case ev.ChangesSubmitted():
                self.turn = self.iteration = 1
                self.rounds.append(Round(number, self.turn))
            case ev.SnapshotTaken():
                self.first_tree = self.first_tree or event.tree
            case ev.StartMoved():
                self.first_tree = event.trees.get(self.first_tree or "", self.first_tree)
                self.baseline = None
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
            case ev.CommitJudged() if self.proof:
                self.proof = self.proof.model_copy(update={"uncommitted": event.users})
            case ev.RunEnded(reason="tests_proposed"):
                self.count_anew()
            case ev.Reviewed():
                self._update_round(review=event)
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

    def _update_round(self, **parts: Any) -> None:
        self.rounds[-1] = replace(self.rounds[-1], **parts)

    def _note_checks(self, results: list[CheckResult], number: int, starting: bool) -> None:
        summaries = [result.summary() for result in results]
        earlier, self.checks = self.checks, results
        if self.is_unbegun:
            self.baseline = summaries
        elif starting or self.latest is None:
            return  # The files may no longer be what the last round left.
        else:
            self.earlier_checks = earlier if self.latest.checks is None else self.earlier_checks
            self._update_round(checks=summaries)
        if not (self.checks_are_partial or any(result.timed_out for result in results)):
            # An agent can mend what no snapshot shows, as by installing a package.
            if score(results) < min(self.failing.values(), default=Score(0, 0)):
                self.streaks.stale = 0
            self.failing[number] = score(results)

    def _note_guard(self, event: ev.GuardFinished, number: int) -> None:
        self.guard, self.proof = event, event.proof or self.proof
        if self.latest:
            self._update_round(guard=event)
        if event.proof and event.proof.goal and not event.proof.goal.is_shown:
            self.first_unshown = self.first_unshown or number
        failed = event.outcome == "failed"
        if failed or event.is_fine:
            self.failing[number] = Score(0, event.failing if failed else 0)
        objects = failed and not event.fails_hidden
        self.streaks.guard_failures = self.streaks.guard_failures + 1 if objects else 0
