"""The events of a run's journal.

A new field or a new type needs no new journal format. Changing what one means does.
"""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, computed_field

from ralph_server.core.base.hints import Fact, Hint, worded
from ralph_server.core.base.quantities import show_seconds
from ralph_server.core.base.stored import AS_STORED
from ralph_server.core.base.wire import Wire
from ralph_server.core.results.changes import Change, Traits
from ralph_server.core.results.checks import CheckResult, Finding, count_failing
from ralph_server.core.results.goal import GoalEvidence
from ralph_server.core.results.head import Head, History
from ralph_server.core.results.hooks import Rejection
from ralph_server.core.results.merge import Conflict, Merge
from ralph_server.core.results.proof import Proof
from ralph_server.core.results.secrets import AddedSecret
from ralph_server.core.run.ending import Ending, Evidence, Parked, Phase, Reason, State
from ralph_server.core.run.kind import RunKind
from ralph_server.core.run.spend import Usage
from ralph_server.core.settings.spec import Budget, RunSpec, Turns

Answer = Literal["once", "run", "deny"]
Decision = Literal["accept", "skip"]
RerunPurpose = Literal["tests", "source", "base", "start", "commit", "hidden", "hooks"]
MovePurpose = Literal["undo", "aside", "back", "apply"]
IgnoredChanger = Literal["agent", "checks", "unknown"]
GuardOutcome = Literal["passed", "agent_tests", "failed", "inconclusive"]
CommitOutcome = Literal["passed", "with_users_files", "failed", "inconclusive"]
MissedFor = Literal[
    "ignored",
    "nested",
    "large",
    "unseen",
    "empty",
    "converted",
    "committed",
    "late",
    "linked",
    "cached",
]


class Stamped(Wire):
    """What every event has."""

    seq: int = 0
    """The event's place in its journal, from 1."""
    at: float = 0
    """Unix time."""
    seconds: float = 0
    """The run's active time so far."""
    job: str | None = None
    """The name of the job that it is about. null for an event of the run's own."""
    skippable: ClassVar[bool] = False
    """A reader that does not know this type may pass over it, and still open and resume the run."""


class Skipped(Stamped):
    """Stands for a skippable event that a later version wrote."""

    type: Literal["skipped"] = "skipped"


class RunStarted(Stamped):
    """A run's first event, with its terms."""

    type: Literal["run_started"] = "run_started"
    kind: RunKind
    spec: RunSpec
    message: str
    """The start message: agent, checks and limits in force."""
    cautions: list[Fact] = Field(default_factory=list)
    """What the user should know before anything is spent."""
    item_checks: dict[str, str] | None = None
    """For a plan, each item's own check as it stood at the start; otherwise null."""
    workdir: str | None = None
    """The folder that the run works in; null if that is its workspace."""
    base: str | None = None
    """For a run with no agent that judges a branch: the commit that counts as its start."""
    typed: str | None = None
    """With a task file: the objective that was given beside it."""
    drafts: str | None = None
    """For a run that only writes a plan: the file."""
    layers: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Resumable settings as read at the start, by source. A resume compares them to find what
    the user changed."""
    plan_checks: list[str] = Field(default_factory=list)
    """With `drafts`: the checks that the plan is written for."""
    title: str = ""
    """The goal in a line."""
    branch: str | None = None
    """Where its commits go."""
    onto: str | None = None
    """With `branch`: the branch that was checked out at the start. null if none was."""
    merge: Merge | None = None
    """For a run that merges another's work: the two sides."""
    applies: str | None = None
    """For a run with no agent that brings a worktree's work home: that worktree's run."""
    sandbox: bool = False
    """Its programs run in a sandbox."""
    has_ledger: bool = True
    """False for a run from before there were test reports. Exit codes judge it to its end."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> list[str]:
        """The cautions, in a terminal's words."""
        return [caution.worded("terminal") for caution in self.cautions]

    @property
    def works_in(self) -> Path:
        """The run's workdir."""
        return Path(self.workdir) if self.workdir else self.spec.project


class RunResumed(Stamped):
    """The user has resumed the run, perhaps under other terms."""

    type: Literal["run_resumed"] = "run_resumed"
    max_turns: Annotated[Turns, AS_STORED]
    max_iterations: int
    budget: Annotated[Budget, AS_STORED]
    settings: dict[str, Any] = Field(default_factory=dict)
    """The settings that the resume gave, as a partial spec."""
    layers: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """As in `run_started`, for those that were read again."""
    fresh: bool
    message: str
    item_checks: dict[str, str] | None = None
    """The items' own checks, if the user has edited the plan."""
    items: list[str] | None = None
    """The parked or skipped items to take up; null for every parked one."""
    answers: dict[str, str] = Field(default_factory=dict)
    """What the user tells one item alone, by its id."""
    recheck: bool = False
    """The files are only judged again. No agent is called before the run ends."""
    sandbox: bool = False
    """From now on, its programs run in a sandbox."""


class RunEnded(Stamped):
    """The run has stopped. It may be resumed."""

    type: Literal["run_ended"] = "run_ended"
    state: State
    reason: Reason | None = None
    evidence: Evidence | None = None
    proof: Proof | None = None
    """What a complete run rests on."""
    facts: list[Fact] = Field(default_factory=list)
    """What happened, with hints on what to do next."""
    for_parked: bool = False
    """It ended because its parked items need the user."""
    parked_list: list[Fact] = Field(default_factory=list)
    """If it did: those items as they stood, with the commands that settle each."""
    starting_tree: str | None = None
    """When the user accepts: the snapshot that holds the starting tests from now on."""
    blobs: dict[str, str] | None = None
    """From a run that was active until now: what it left in the task file and the workspace's
    settings, by path. A later change to them is the user's."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def detail(self) -> str:
        """The facts and then the parked items, in a terminal's words."""
        return worded([*self.facts, *self.parked_list], "terminal")

    @property
    def ending(self) -> Ending:
        """The ending that it records."""
        return Ending(
            self.state, self.reason, self.facts, self.evidence, self.proof, self.for_parked
        )

    @classmethod
    def of(cls, ending: Ending, starting_tree: str | None = None) -> Self:
        """Return the event that records an ending."""
        return cls(**vars(ending), starting_tree=starting_tree)


class Cleared(Stamped):
    """The workspace is idle again. The run stays in the history."""

    type: Literal["cleared"] = "cleared"


class TurnStarted(Stamped):
    """A turn of rounds begins."""

    type: Literal["turn_started"] = "turn_started"
    turn: int


class RoundStarted(Stamped):
    """The agent is about to be called."""

    type: Literal["round_started"] = "round_started"
    round: int
    lands: bool = False
    """A job's work is merged in, in place of a call."""


class PhaseChanged(Stamped):
    """The run has gone on to another activity."""

    type: Literal["phase_changed"] = "phase_changed"
    phase: Phase


class AgentText(Stamped):
    """A piece of what the agent says. Pieces join with nothing between them."""

    type: Literal["agent_text"] = "agent_text"
    skippable = True
    text: str
    mid_line: bool = False
    """The piece before it did not end its line."""


class ToolUsed(Stamped):
    """The agent has used a tool."""

    type: Literal["tool_used"] = "tool_used"
    skippable = True
    title: str


class Spent(Stamped):
    """Tokens or dollars were used."""

    type: Literal["spent"] = "spent"
    usage: Usage


class ConversationChanged(Stamped):
    """The agent's conversation has an id, or with null has been dropped."""

    type: Literal["conversation_changed"] = "conversation_changed"
    conversation: str | None


class AgentChanged(Stamped):
    """Another agent takes over."""

    type: Literal["agent_changed"] = "agent_changed"
    agent: str
    place: int
    """0 is the run's agent, 1 its first fallback, and so on."""
    why: str


class Waiting(Stamped):
    """The provider keeps the agent waiting."""

    type: Literal["waiting"] = "waiting"
    wait_seconds: float
    """0 if the agent does not say."""
    why: str

    def phrase(self) -> str:
        """Return the wait in a few words."""
        length = f" {show_seconds(self.wait_seconds)}" if self.wait_seconds else ""
        return f"waiting{length} for the provider"


class PermissionAsked(Stamped):
    """The user is asked whether the agent may do something."""

    type: Literal["permission_asked"] = "permission_asked"
    id: str
    title: str
    allow: str | None = None
    """For a command: the `allow` entry that would let it run unasked."""


class PermissionAnswered(Stamped):
    """An action was allowed or denied."""

    type: Literal["permission_answered"] = "permission_answered"
    title: str
    answer: Answer
    key: str
    """Identifies the action, for an answer that holds for the whole run."""


class Attributed(Stamped):
    """What the events share that say which of the changes up to a snapshot are a round's."""

    before: str | None = None
    """The previous snapshot, with the user's saves and commits from elsewhere merged in. The
    round's own lines lead from there to `tree`."""
    mixed: list[str] = Field(default_factory=list)
    """With `before`: the files in which the round's lines cannot be told from another's."""
    files: list[str] = Field(default_factory=list)
    """The first 200 files that the round changed."""
    file_count: int = 0
    committed: list[Change] = Field(default_factory=list)
    """What the user's commits since the previous snapshot changed, oldest first."""
    commits_in_doubt: bool = False
    """Some of `committed` may be from commits of the agent's."""


class Changed(Attributed):
    """What the events share that record new work in the files."""

    tree: str
    """The snapshot taken after the work."""
    vanished: list[str] = Field(default_factory=list)
    """From earlier versions: ignored files that went during the work. See `ignored_changed`."""


class ChangesSubmitted(Changed):
    """A run with no agent has a branch or applied work to judge. Its results count as round 1."""

    type: Literal["changes_submitted"] = "changes_submitted"


class AgentFinished(Changed):
    """An agent's call has ended."""

    type: Literal["agent_finished"] = "agent_finished"
    answer: str = ""
    """Head and tail of the final answer."""
    claim: bool = False
    question: str | None = None
    notes: str | None = None
    """Its handover to later conversations."""
    why: str | None = None
    """Its reason why no test can show the goal, or why tests had to change."""
    description: str | None = None
    """The message that it wrote for the work's commit."""
    error: str | None = None
    interrupted: bool = False
    """The call was stopped from outside: by a pause, a crash, a deadline or the budget."""
    tools: int | None = None
    """How many tools it used, where the backend tells."""


class SnapshotTaken(Attributed):
    """The files were recorded between two calls. With `before`, a round's checks changed some."""

    type: Literal["snapshot_taken"] = "snapshot_taken"
    tree: str
    store: str
    """The snapshot store's name."""
    tick: bool = False
    """The change since the last snapshot is the server's edit of the plan."""
    unkept: list[str] = Field(default_factory=list)
    """With a run's first: its ignored files, and its ignored and empty folders, which end in /."""
    lacks_content: bool = False
    """It names files whose content may not be stored, so no diff or undo is offered."""


class FilesWritten(Stamped):
    """Files have changed in a call that is still going on."""

    type: Literal["files_written"] = "files_written"
    skippable = True
    blobs: dict[str, str | None]
    """What each holds now; null if it is gone."""


class HeadSeen(Stamped):
    """The run works on this commit and branch from now on."""

    type: Literal["head_seen"] = "head_seen"
    skippable = True
    head: Head
    history: History | None = None
    """Given the first time."""


class StartMoved(Stamped):
    """Commits from elsewhere have come in, and are part of the starting files."""

    type: Literal["start_moved"] = "start_moved"
    commits: int
    files: list[str]
    """The first 200 files that they changed."""
    file_count: int
    trees: dict[str, str]
    """What each snapshot of starting files has become."""


class FilesSkipped(Stamped):
    """Files that snapshots leave out though they are not ignored."""

    type: Literal["files_skipped"] = "files_skipped"
    files: dict[str, str]
    """Why, by path."""


class IgnoredChanged(Stamped):
    """Ignored files were added, changed or deleted in the latest round."""

    type: Literal["ignored_changed"] = "ignored_changed"
    skippable = True
    by: IgnoredChanger
    """`unknown` after a crash: the agent, or the user since."""
    changes: list[Change]
    """A version of which there is no copy has an empty mode. A folder with too many files is one
    path, which ends in /."""


class ChecksFinished(Stamped):
    """The checks have run on today's files."""

    type: Literal["checks_finished"] = "checks_finished"
    results: list[CheckResult]
    proof: Proof | None = None
    """With today's tests, whatever became of the starting ones. null for a partial run."""


class FlakesFound(Stamped):
    """Tests have failed and then passed on the same files."""

    type: Literal["flakes_found"] = "flakes_found"
    skippable = True
    tests: list[str]
    """The ids of those that were not yet known to be flaky."""


class OldFailuresChosen(Stamped):
    """The choice that `oldFailures` asks for is made, so that setting is `fix` from now on."""

    type: Literal["old_failures_chosen"] = "old_failures_chosen"
    tests: list[str]
    """The ids that are added to `tolerate`."""


class BaselineTaken(Stamped):
    """Checks that had no result for the starting files were run on those, after work had begun."""

    type: Literal["baseline_taken"] = "baseline_taken"
    tree: str
    results: list[CheckResult]


class CheckoutUsed(Stamped):
    """Checks are about to run on other files than today's, in a private copy of the project."""

    type: Literal["checkout_used"] = "checkout_used"
    skippable = True
    purpose: RerunPurpose
    """What goes back: the starting tests, the starting source, a branch's base, or every file."""


class SwapStarted(Stamped):
    """Only in runs of earlier versions: starting files were about to be put in place of today's.
    A second one, before the swap had finished, corrects the first."""

    type: Literal["swap_started"] = "swap_started"
    changes: list[Change]
    store: str | None = None
    """The snapshot store that holds both versions."""
    purpose: RerunPurpose = "tests"
    """What goes back: the starting tests, the starting source, a branch's base, or every file."""
    traits: dict[str, Traits] = Field(default_factory=dict)
    """Of those files, and of the folders above them."""
    head: str | None = None
    """The commit and branch that are checked out."""


class SwapFinished(Stamped):
    """The files of a `swap_started` are back in place."""

    type: Literal["swap_finished"] = "swap_finished"


class GuardFinished(Stamped):
    """The test guard has judged checks that pass."""

    type: Literal["guard_finished"] = "guard_finished"
    outcome: GuardOutcome
    files: list[str] = Field(default_factory=list)
    """The protected files that differ from the start. Empty if it failed for another cause."""
    users: list[str] = Field(default_factory=list)
    """Those of them that no round changed."""
    patch: str = ""
    results: list[CheckResult] = Field(default_factory=list)
    """The checks, as run with the starting tests."""
    not_run: int = 0
    """How many starting tests neither passed nor failed."""
    tests: list[Finding] = Field(default_factory=list)
    """The first 100 starting tests that fail or are missing."""
    proof: Proof | None = None
    note: str = ""
    is_final: bool = False
    """Only the user can settle it, so the agent gets no repair round."""
    only_dependencies: bool = False
    """The tests are in order. The note says how a fresh install would differ."""

    @property
    def is_fine(self) -> bool:
        """It does not stand in the way of completing."""
        return self.outcome in ("passed", "agent_tests")

    @property
    def fails_hidden(self) -> bool:
        """All is in order but the hidden tests. The note names those that fail."""
        return bool(self.proof and self.proof.hidden and self.proof.hidden.failed)

    @property
    def failing(self) -> int:
        """How many starting tests, or else hidden ones, did not pass; at least 1."""
        if self.proof and self.proof.hidden and self.fails_hidden:
            return self.proof.hidden.failed_count
        named = self.proof.failed_count if self.proof else 0
        # A removed test that fails as it was is among those not run, and counts once.
        others = [result for result in self.results if not (self.not_run and result.report)]
        return max((named or count_failing(others)) + self.not_run, 1)


class TestsProposed(Stamped):
    """With tests first: the tests that have been written so far were run on the old code."""

    type: Literal["tests_proposed"] = "tests_proposed"
    files: list[str]
    """The tests, their data and their settings, as far as those have changed."""
    tests: list[Finding] = Field(default_factory=list)
    """Up to 100 of the failures that they bring."""
    test_count: int = 0
    checks: list[str] = Field(default_factory=list)
    """The checks that fail with them, if no new test is reported."""
    passing: list[str] = Field(default_factory=list)
    """The first 100 new tests that pass already."""
    source: list[str] = Field(default_factory=list)
    """The source that the agent changed too, which it must not."""
    patch: str = ""

    @property
    def fails(self) -> bool:
        """Whether the tests fail, as they should."""
        return bool(self.files and (self.tests or self.checks))


class TestsApproved(Stamped):
    """The proposed tests are starting tests from now on, and the work begins."""

    type: Literal["tests_approved"] = "tests_approved"
    tree: str
    """The snapshot that holds the starting tests."""
    changes: list[Change]
    """What it has gained in tests."""
    edits: list[Change] = Field(default_factory=list)
    """Those of the changes that do more than add tests."""


class Reviewed(Stamped):
    """The reviewer has judged a round."""

    type: Literal["reviewed"] = "reviewed"
    done: bool
    notes: str


class Steered(Stamped):
    """The user has left a message for the agent."""

    type: Literal["steered"] = "steered"
    message: str


class UserSaved(Stamped):
    """The user changed these files."""

    type: Literal["user_saved"] = "user_saved"
    paths: list[str]
    blobs: dict[str, str] = Field(default_factory=dict)
    """What they held, for those that an editor reported."""
    replaced: dict[str, str] = Field(default_factory=dict)
    """What they held just before, for those that an editor announced."""


class PlanRead(Stamped):
    """Which items of the plan count as done, by evidence or by the user's word."""

    type: Literal["plan_read"] = "plan_read"
    done: list[str]
    renamed: dict[str, str] = Field(default_factory=dict)
    """The new ids of items whose titles have grown, by their old ones."""
    required: dict[str, str] | None = None
    """The titles of the items that the plan needs, by id; null if those have not changed."""
    dropped: list[str] | None = None
    """The titles of open items that the agent took out, until the user has been told; null if
    those have not changed."""
    text_digest: str | None = None
    """Of the file's text without its ticks; null if that has not changed."""


class PlanDoubted(Stamped):
    """The plan file holds something of the agent's that has yet to be taken back."""

    type: Literal["plan_doubted"] = "plan_doubted"
    ticked: list[str]
    """The items whose ticks appeared during a call."""
    broken: bool = False
    """The agent left it unreadable, so any new tick may be the agent's."""
    problem: str = ""
    """Why it cannot be read, for the agent to mend."""


class ItemStarted(Stamped):
    """Work begins on an item of a plan, or on its final checks."""

    type: Literal["item_started"] = "item_started"
    id: str | None
    """null for the checks that gate the plan's end."""
    title: str
    index: int
    total: int
    objective: str
    commands: list[str]
    by_ledger: list[str] = Field(default_factory=list)
    """Those of the commands whose tests may go on failing if they did at the item's start."""
    earlier: int = 0
    """How many of the commands, at their end, are only the checks of finished items."""
    context: str = ""
    """An outline of the plan."""
    continued: bool = False
    """The item's earlier work is still in the files, and its start stands."""
    head: str | None = None
    """The commit and branch that are checked out."""


class ItemFinished(Stamped):
    """An item is done, or parked."""

    type: Literal["item_finished"] = "item_finished"
    id: str
    title: str
    done: bool
    """False: the item is parked."""
    evidence: Evidence | None = None
    goal: GoalEvidence | None = None
    why: str | None = None
    """The agent's reason, as in `agent_finished`."""
    parked: Parked | None = None
    summary: str = ""
    """With `proof`: for its commit."""
    proof: str = ""
    unchanged: bool = False
    """It was done with no change to any file."""
    starting_tree: str | None = None
    """When the user accepts it: the run's starting files with the item's work laid over them."""


class ItemSkipped(Stamped):
    """An item is dropped from the run."""

    type: Literal["item_skipped"] = "item_skipped"
    id: str
    title: str
    after: str | None = None
    """The skipped item that it depends on, if that is the cause."""


class ItemsAnswered(Stamped):
    """The user has taken up parked or skipped items, or allowed commands, in an active run."""

    type: Literal["items_answered"] = "items_answered"
    items: list[str]
    answers: dict[str, str] = Field(default_factory=dict)
    """As in `run_resumed`."""
    allow: list[str] = Field(default_factory=list)
    """Further command prefixes that the agent may run without asking."""


class ItemDecided(Stamped):
    """The user has accepted or skipped an item. The run acts on that as soon as it can."""

    type: Literal["item_decided"] = "item_decided"
    id: str
    decision: Decision


class JobStarted(Stamped):
    """An agent begins on an item or an attempt, in a place of its own."""

    type: Literal["job_started"] = "job_started"
    name: str
    """The item's id, or the attempt's name. The job's own events have it as their `job`."""
    title: str
    workdir: str
    racer: int | None = None
    """Which agent of the setting `race` does the work, from 0."""


class JobEnded(Stamped):
    """A job has stopped, and its work is kept. Complete work now waits to land."""

    type: Literal["job_ended"] = "job_ended"
    name: str
    state: State
    reason: Reason | None = None
    facts: list[Fact] = Field(default_factory=list)
    evidence: Evidence | None = None
    changes: list[Change]
    """Its work, in the run's own snapshot store."""
    trees: list[str] = Field(default_factory=list)
    """Unless it is complete: snapshots of just those files, before and after."""
    answer: str = ""
    why: str | None = None
    description: str | None = None
    question: str | None = None
    goal: GoalEvidence | None = None
    failing: int = 0
    lines: int = 0
    """For an attempt: how many its work adds and removes."""
    parked: Parked | None = None


class LandingStarted(Stamped):
    """A job's work is about to be merged into the run's files, and judged there."""

    type: Literal["landing_started"] = "landing_started"
    name: str
    title: str


class ItemReturned(Stamped):
    """An item could not land, and goes back to its agent."""

    type: Literal["item_returned"] = "item_returned"
    id: str
    title: str
    cause: str
    is_objection: bool = False
    """The checks passed on the merged files, and the guard or the commit did not."""


class UndoStarted(Stamped):
    """These files are about to be changed. After a kill, the move is finished from this."""

    type: Literal["undo_started"] = "undo_started"
    before: str
    to_round: int | None
    changes: list[Change]
    head: str | None = None
    purpose: MovePurpose = "undo"
    """Files also move when an item's work is set aside or comes back, and for `apply`."""
    item: str | None = None
    mixed: bool = False
    """The files will not be just as that round left them: some keep edits of the user's or stay as
    they are, or only one is taken back."""
    ignored: list[Change] = Field(default_factory=list)
    """The changes to ignored files. Their content is in no snapshot."""
    file_to_round: int | None = None
    """If one file is taken back alone: the round that it goes back to. The rest stay at
    `to_round`."""
    emptied: list[str] = Field(default_factory=list)
    """The finished items of whose work this undo and earlier ones leave nothing in the files."""

    @property
    def all_changes(self) -> list[Change]:
        """The changes to both kinds of file."""
        return [*self.changes, *self.ignored]


class UndoAbandoned(Stamped):
    """The last `undo_started` could not be made whole. Its files are as they were before it."""

    type: Literal["undo_abandoned"] = "undo_abandoned"


class Undone(Stamped):
    """The files of the last `undo_started` have been changed."""

    type: Literal["undone"] = "undone"
    before: str
    after: str
    to_round: int | None
    files: list[str]
    purpose: MovePurpose = "undo"
    item: str | None = None
    back: list[Change] = Field(default_factory=list)
    """For work that is set aside: the changes that bring it back."""
    mixed: bool = False
    """As in `undo_started`."""
    ignored: list[Change] = Field(default_factory=list)
    """The changes to those of the files that are ignored."""
    file_to_round: int | None = None
    """As in `undo_started`."""
    emptied: list[str] = Field(default_factory=list)
    """As in `undo_started`."""


class WorktreeReady(Stamped):
    """The worktree has its dependencies, and has been set up."""

    type: Literal["worktree_ready"] = "worktree_ready"
    cloned: list[str]
    """The folders of dependencies."""


class WorktreeRemoved(Stamped):
    """The worktree is gone. Its branch stays."""

    type: Literal["worktree_removed"] = "worktree_removed"
    kept_on: str | None = None
    """The branch that holds what was not committed."""
    of_merge: bool = False
    """It was a merge's own, and its branch has gone too."""


class BranchRestored(Stamped):
    """The run's branch was found renamed, deleted, or without commits that the run had made."""

    type: Literal["branch_restored"] = "branch_restored"
    dropped: list[str]
    """The run's commits that it no longer led to."""
    note: str
    """What was done about that, if anything could be."""


class CommitJudged(Stamped):
    """The commit that passing work would make has been judged, before the verdict."""

    type: Literal["commit_judged"] = "commit_judged"
    parent: str
    tree: str
    """In the user's repository. It is what lands on the branch."""
    outcome: CommitOutcome = "passed"
    results: list[CheckResult] = Field(default_factory=list)
    """The checks, as run in a clone. Empty if a clone would hold just what they saw in place."""
    lost: dict[str, str] = Field(default_factory=dict)
    """The titles of the finished items whose work it takes back, by their commits."""
    missed: dict[str, MissedFor] = Field(default_factory=dict)
    """If it is not fine: the first 100 paths that a clone has otherwise, each with the cause."""
    unlisted: list[str] = Field(default_factory=list)
    """If it is not fine: the first 100 paths that git tracks only in a clone, or only in place."""
    users: list[str] = Field(default_factory=list)
    """The first 100 of the user's uncommitted files, if the checks need any of them."""
    secrets: list[AddedSecret] = Field(default_factory=list)
    """The first 100 that the branch would gain."""
    outside_work: bool = False
    """It has work outside the project's folder, as in a sibling package. No snapshot shows that."""
    note: str = ""
    item: str | None = None
    rejection: Rejection | None = None
    """By a git hook."""
    message: str = ""
    """If hooks ran: the commit's message, as they left it."""
    proof: str = ""
    """The lines of that message on what was verified."""

    @property
    def is_fine(self) -> bool:
        """It does not stand in the way of completing."""
        return self.outcome in ("passed", "with_users_files")


class HooksFixed(Stamped):
    """The pre-commit hook has changed files of finished work, which is now checked again."""

    type: Literal["hooks_fixed"] = "hooks_fixed"
    skippable = True
    round: int
    tree: str
    """What the hook made of the commit's tree."""
    files: list[str]


class Committed(Stamped):
    """Finished work has been put on the run's branch."""

    type: Literal["committed"] = "committed"
    item: str | None
    commit: str | None
    """null if there was nothing to commit."""
    files: list[str]
    notes: list[str]
    of_merge: bool = False
    """It is on a merge's own branch, and only its tree and its message will be kept."""
    takes_back: bool = False
    """It follows an undo."""
    unproven: bool = False
    """The item had been verified, but the branch or the files changed before its commit."""
    accepted: bool = False
    """The user has settled its work, which was not judged."""


class Applied(Stamped):
    """The work is about to be merged into the workspace."""

    type: Literal["applied"] = "applied"
    by: str
    """The run that does so."""
    tree: str
    is_empty: bool = False
    """It writes no file: all that it brings is conflicts for the user to settle."""


class WorkMerged(Stamped):
    """Both sides of the run's merge are in its files."""

    type: Literal["work_merged"] = "work_merged"
    conflicts: dict[str, Conflict]
    """By path."""


class MarkersFound(Stamped):
    """These files of a merge still hold conflict markers, and no others do."""

    type: Literal["markers_found"] = "markers_found"
    files: list[str]


class Synced(Stamped):
    """A sync has put a merge commit on the run's branch."""

    type: Literal["synced"] = "synced"
    by: str
    """The run that made it."""
    base: str
    commit: str
    files: list[str]
    """Those in which the branch now differs from the base."""
    start: str | None = None
    """With `tree`, for a worktree: the snapshot from which the run's work now leads."""
    tree: str | None = None
    """The snapshot of the merged files."""


class Notice(Stamped):
    """Something for the user to read in the log."""

    type: Literal["notice"] = "notice"
    skippable = True
    message: str
    hint: Hint | None = None
    """What to do about it."""


class Detached(Stamped):
    """Until it ends, the run belongs to no editor or terminal."""

    type: Literal["detached"] = "detached"
    skippable = True


class HandedOver(Stamped):
    """A run that was detached in mid-work goes on in its own process, as after a resume."""

    type: Literal["handed_over"] = "handed_over"
    after_kill: bool = False
    """The process that drove it until now ended without warning."""


class ProcessesEnded(Stamped):
    """What a call or a check had started was still running when it ended."""

    type: Literal["processes_ended"] = "processes_ended"
    skippable = True
    names: list[str]


class Heartbeat(Stamped):
    """Records time and spend during a long silence, so that a crash cannot lose them."""

    type: Literal["heartbeat"] = "heartbeat"
    unreported: Usage | None = None
    """An estimate of what the call in flight has used and not yet reported."""


Event = Annotated[
    RunStarted
    | RunResumed
    | RunEnded
    | Cleared
    | TurnStarted
    | RoundStarted
    | PhaseChanged
    | AgentText
    | ToolUsed
    | Spent
    | ConversationChanged
    | AgentChanged
    | Waiting
    | PermissionAsked
    | PermissionAnswered
    | AgentFinished
    | ChangesSubmitted
    | SnapshotTaken
    | FilesWritten
    | HeadSeen
    | StartMoved
    | FilesSkipped
    | IgnoredChanged
    | ChecksFinished
    | FlakesFound
    | OldFailuresChosen
    | BaselineTaken
    | CheckoutUsed
    | SwapStarted
    | SwapFinished
    | GuardFinished
    | TestsProposed
    | TestsApproved
    | Reviewed
    | Steered
    | UserSaved
    | PlanRead
    | PlanDoubted
    | ItemStarted
    | ItemFinished
    | ItemSkipped
    | ItemsAnswered
    | ItemDecided
    | JobStarted
    | JobEnded
    | LandingStarted
    | ItemReturned
    | UndoStarted
    | UndoAbandoned
    | Undone
    | WorktreeReady
    | WorktreeRemoved
    | BranchRestored
    | CommitJudged
    | HooksFixed
    | Committed
    | Applied
    | WorkMerged
    | MarkersFound
    | Synced
    | Notice
    | Detached
    | HandedOver
    | ProcessesEnded
    | Heartbeat
    | Skipped,
    Field(discriminator="type"),
]
