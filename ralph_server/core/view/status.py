"""A run's state as clients see it."""

from typing import Literal

from pydantic import Field, computed_field

from ralph_server.core.base.hints import Advice, Fact, Front, as_facts, worded
from ralph_server.core.base.text import clip, inert, listing, one_line
from ralph_server.core.base.wire import Wire
from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.results.merge import Standing
from ralph_server.core.results.proof import Proof
from ralph_server.core.results.review import Review
from ralph_server.core.rules import claims, explanations, parking, recheck
from ralph_server.core.run.ending import VERIFIED, Ending, Evidence, Phase, Reason, State
from ralph_server.core.run.kind import RunKind
from ralph_server.core.run.spend import Spend
from ralph_server.core.settings.spec import Budget, Turns
from ralph_server.core.state.items import item_in_hand, latest_checks, parked_items
from ralph_server.core.state.run import RunState
from ralph_server.core.view import needs
from ralph_server.core.view.jobs import JobStatus, jobs_of
from ralph_server.core.view.log_lines import check_label, turns
from ralph_server.core.view.next_steps import NextSteps
from ralph_server.core.view.status_line import place, result, spent, summary
from ralph_server.core.view.step import Step

OBJECTIVE_CHARS = 4000
Severity = Literal["ok", "info", "warning", "error"]
_STOPPED_SHORT = ("failed", "budget_limited", "stalled", "needs_review")
_ACTIVITIES: dict[Phase | None, str] = {
    "agent": "the agent is working",
    "checks": "running the checks",
    "guard": "running the starting tests",
    "review": "in review",
    "waiting": "waiting for the provider",
    "permission": "waiting for you",
}


class Permission(Wire):
    """A prompt that is open now."""

    id: str
    title: str


class ItemStatus(Wire):
    """The plan's item that is being worked on."""

    id: str | None
    title: str
    index: int
    total: int


class OverviewLine(Wire):
    """One thing to know about a run."""

    name: str
    text: str


class Status(Wire):
    """A run as it stands, or an idle workspace."""

    run_id: str | None = None
    workspace: str
    workdir: str | None = None
    """The folder that the run works in: its worktree, or else the workspace."""
    branch: str | None = None
    """Where its commits go."""
    onto: str | None = None
    """The branch that the run started from."""
    behind: int | None = None
    """How many commits of `onto` its branch lacks. null if it has no branch, or git cannot tell."""
    merged: bool = False
    """`onto` has the work of its branch, also through a squash or a rebase."""
    discarded: bool = False
    """Its worktree has been removed."""
    state: State = "idle"
    reason: Reason | None = None
    verified: bool = False
    """The tests that the run started with pass on the code that it ended with."""
    goal_shown: bool = False
    """It is verified, and a test or a check that fails on the old code passes now. In a plan, that
    holds for every item that the run finished. `proof.goal` names them."""
    evidence: Evidence | None = None
    """What a complete run's result rests on."""
    proof: Proof | None = None
    """The starting tests, test by test, as of the latest whole run of the checks. Until the guard
    has put them back, they are counted as they are today."""
    claimed: bool = False
    """The agent said that it was done. A run can also complete on checks that turned green."""
    summary: str = "Idle"
    """One line for a status bar."""
    headline: str = "Idle"
    """The result in a few words, with no counts."""
    severity: Severity = "info"
    """For a colour. `warning` is an ending that is neither verified nor the user's choice."""
    detail: str = ""
    """Why the run ended, and what to do next."""
    own_detail: str = Field(default="", exclude=True)
    """`detail` without its list of parked items, for the report. It is not sent."""
    cause: str = ""
    """The gist of `detail`, for a notification."""
    message: str = ""
    """The start or resume message."""
    warnings: list[str] = Field(default_factory=list)
    title: str = ""
    """The goal in a line, or the plan's name."""
    objective: str = ""
    """Head and tail, if longer than 4,000 characters."""
    file: str | None = None
    base: str | None = None
    """For `ralph/verify`, which has no agent: the commit that counts as the start."""
    agent: str | None = None
    """Who works now, which may be a fallback."""
    flow: str | None = None
    sandbox: bool = False
    """The agent and the checks run in a sandbox."""
    started_at: float | None = None
    """Unix time."""
    ended_at: float | None = None
    """Unix time at which it last worked; null while it is active."""
    cleared: bool = False
    """The user has put it away. It needs nobody, and stays in the history."""
    phase: Phase | None = None
    """What an active run is doing."""
    turn: int = 0
    max_turns: Turns | None = None
    iteration: int = 0
    """The round's number within its turn."""
    max_iterations: int | None = None
    round: int = 0
    """The round's number over the whole run."""
    undone_to: int | None = None
    """After an undo: the round whose end the files are at; 0 is the start."""
    best_round: int | None = None
    """The first round that had the fewest failures; 0 is the start."""
    spend: Spend = Field(default_factory=Spend)
    budget: Budget | None = None
    checks: list[CheckSummary] = Field(default_factory=list)
    """The latest results."""
    question: str | None = None
    """What the agent asks; answer with a resume message."""
    permission: Permission | None = None
    """A prompt that awaits `ralph/answer`."""
    denied: list[str] = Field(default_factory=list)
    waiting_until: float | None = None
    """Unix time at which a rate-limited call is retried."""
    review: Review | None = None
    item: ItemStatus | None = None
    jobs: list[JobStatus] = Field(default_factory=list)
    """The items that jobs work on or that wait to land, or else every attempt."""
    blocked_items: list[str] = Field(default_factory=list)
    """The titles of the parked items."""
    needs_you: list[needs.Need] = Field(default_factory=list)
    """The run's own question, review or permission, then the first 50 parked items: questions,
    reviews, permissions and failures."""
    steps: list[Step] = Field(default_factory=list)
    """All that can be done with the run, the likeliest first. A parked item has its own."""
    undelivered: list[str] = Field(default_factory=list)
    """The user's messages that no prompt has carried yet."""
    undelivered_note: str = ""
    """What `detail` says of those, for a client that cuts `detail` short."""
    holder: str | None = None
    """Who runs it, if that is another editor or terminal, or a detached run's own process."""
    detached: bool = False
    """It is active, and belongs to no editor or terminal. Any client may answer its prompts."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def activity(self) -> str:
        """The phase in words. Empty while the run is starting, and once it has ended."""
        return _ACTIVITIES.get(self.phase, "")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def needs_user(self) -> bool:
        """It has needs, or has stopped short and is not cleared."""
        return bool(self.needs_you) or (self.state in _STOPPED_SHORT and not self.cleared)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def overview(self) -> list[OverviewLine]:
        """For a tooltip: the goal, the checks, limits and spend."""
        if self.max_turns is None or self.max_iterations is None:
            return []
        in_worktree = self.workdir != self.workspace and not self.discarded
        lines = [
            ("Goal", self.objective),
            ("Branch", self.branch),
            ("Worktree", self.workdir if in_worktree else ""),
            ("Item", self.item.title if self.item else ""),
            *(("Job", f"{job.name}: {job.summary}") for job in self.jobs),
            ("Parked", "; ".join(self.blocked_items)),
            ("Running in", self.holder),
            ("Asks to", self.permission.title if self.permission else ""),
            ("Agent", f"{self.agent}, flow {self.flow}"),
            *(("Check", f"{check.command}: {check_label(check)}") for check in self.checks),
            ("Sandbox", "on" if self.sandbox else "off"),
            ("Limits", turns(self.max_turns, self.max_iterations)),
            ("Budget", self.budget.describe() if self.budget else ""),
            ("Spent", spent(self.spend)),
            *(("Warning", warning) for warning in self.warnings),
        ]
        return [OverviewLine(name=name, text=one_line(text, 600)) for name, text in lines if text]


def status_of(
    state: RunState,
    front: Front,
    seconds: float | None = None,
    holder: str | None = None,
    trouble: str = "",
    standing: Standing | None = None,
) -> Status:
    """Return a run's status in a front end's words.

    `holder` is another process that drives it, and `trouble` why it cannot be recovered.
    """
    spec, work, ending = state.spec, state.work, state.ending
    asked, waiting, spend = state.permissions.asked, state.agent.waiting, state.spent(seconds)
    doing = "agent" if state.jobs.open and not state.jobs.landing else state.phase
    phase = "permission" if asked else "waiting" if waiting else doing
    item, waits_for = item_in_hand(state), needs.needs_of(state, front)
    settling = waits_for[0].steps if waits_for and waits_for[0].item is None else []
    steps, note = NextSteps(state, standing=standing), _undelivered_note(state)
    if state.kind is RunKind.VERIFY:
        waits_for = []  # A branch is no work to accept.
    retry_at = waiting.at + waiting.wait_seconds if waiting and waiting.wait_seconds else None
    verified = bool(ending and ending.evidence in VERIFIED and not state.files.is_undone)
    facts, parked = ending_facts(state), needs.parked_list(state) if ending else []
    own_facts = as_facts(trouble, *facts, note)
    return Status(
        run_id=state.run_id,
        workspace=spec.workspace or "",
        workdir=str(state.workdir),
        branch=state.branch_name,
        onto=standing.onto if standing else state.started.onto,
        behind=standing.behind if standing else None,
        merged=bool(standing and standing.is_merged),
        discarded=state.branch.removed,
        state=ending.state if ending else "active",
        reason=ending.reason if ending else None,
        verified=verified,
        goal_shown=bool(verified and ending and ending.goal_shown),
        evidence=ending.evidence if ending else None,
        proof=None if state.files.is_undone else (ending and ending.proof) or work.proof,
        claimed=claims.is_made(state),
        summary=" · ".join(filter(None, (summary(state, spend), standing and standing.phrase()))),
        headline=result(state, ending) if ending else "Still working",
        severity="ok" if verified else _severity(ending),
        detail=inert(worded([*own_facts, *parked], front)),
        own_detail=inert(worded(own_facts, front)),
        cause=inert(_cause(state, waits_for, [*facts, *parked], front)),
        message=inert(state.message),
        warnings=_warnings(state, front),
        title=state.title,
        objective=clip(spec.objective, OBJECTIVE_CHARS),
        file=spec.file,
        base=state.started.base,
        agent=str(state.worker),
        flow=spec.flow_name,
        sandbox=state.has_sandbox,
        started_at=state.started.at,
        ended_at=state.worked_until if ending else None,
        cleared=state.cleared,
        phase=None if ending else phase,
        turn=work.turn,
        max_turns=spec.max_turns,
        iteration=work.iteration,
        max_iterations=spec.max_iterations,
        round=state.round,
        undone_to=state.files.back_at,
        best_round=state.work.best_round,
        spend=spend,
        budget=spec.budget,
        checks=latest_checks(state),
        question=_question(state),
        permission=Permission(id=asked.id, title=asked.title) if asked else None,
        denied=state.permissions.denied,
        waiting_until=retry_at,
        review=_review(state),
        item=ItemStatus.model_validate(item, from_attributes=True) if item else None,
        jobs=jobs_of(state),
        blocked_items=[why.title for why in parked_items(state).values()],
        needs_you=waits_for,
        steps=steps.after(ending, settling) if ending else [*settling, *steps.while_active()],
        undelivered=state.agent.undelivered,
        undelivered_note=note,
        holder=None if ending else holder,
        detached=state.detached and not ending,
    )


def ending_facts(state: RunState) -> list[Fact]:
    """Return what an ended run has to tell, given any undo since its end."""
    if (ending := state.ending) is None:
        return []
    # An apply of an earlier release took itself back at a conflict, and says why.
    if (to_round := state.files.back_at) is None or ending.reason == "conflict":
        return [*ending.facts]
    where = f"The files are back at {place(to_round)}"
    if state.files.is_mixed:
        where = f"Some files differ from {place(to_round)}, and no check has seen them"
    can_judge = state.files.is_mixed and not recheck.obstacle(state)
    hint = Advice.RECHECK(state.run_id) if can_judge else None
    return [Fact(f"{where}. Undo can also go forward again.", hint)]


def suggested_steps(status: Status) -> list[Step]:
    """Return the terminal's steps that settle the run's first need, or else its likeliest one."""
    asked = status.needs_you[0].steps if status.needs_you else []
    if status.detached:
        return [step for step in (*asked, *status.steps) if step in asked or step.id == "attach"]
    if (status.state == "active" and not asked) or (status.base and status.state != "failed"):
        return []
    typed = [step for step in asked or status.steps if step.command]
    return typed if asked else typed[:1]


def _severity(ending: Ending | None) -> Severity:
    if ending is None or ending.reason in ("user", "accepted"):
        return "info"
    if ending.state == "complete" and not ending.evidence:
        return "info"  # A written plan, or an apply, makes no claim to be verified.
    return "error" if ending.state == "failed" else "warning"


def _warnings(state: RunState, front: Front) -> list[str]:
    warnings = [caution.worded(front) for caution in state.started.cautions]
    said, kept = state.agent.messages, len(state.agent.steering)
    if said > kept:
        warnings.append(f"The agent is sent only the latest {kept} of your {said} messages.")
    return warnings


def _question(state: RunState) -> str | None:
    if state.ending and (parked := parking.first(state, "question")):
        return parked[1].question
    return needs.question(state)


def _review(state: RunState) -> Review | None:
    if state.ending is None or state.files.is_undone:
        return None
    if parked := parking.first(state, "review"):
        return parked[1].review
    return explanations.review(state.work) if state.ending.state == "needs_review" else None


def _undelivered_note(state: RunState) -> str:
    late = [f'"{one_line(message, 60)}"' for message in state.agent.undelivered]
    if not (late and state.ending):
        return ""
    return f"Not delivered yet: {listing(late, 3)}. Resume, and the agent gets it."


def _cause(state: RunState, waits_for: list[needs.Need], facts: list[Fact], front: Front) -> str:
    """Return the only need, the first fact beside several, or else the ending's facts."""
    if len(waits_for) == 1:
        (need,) = waits_for
        tests = need.review.tests if need.review else []
        why = f"{tests[0].key}: " + tests[0].message.partition("\n")[0] if tests else need.why
        return f"{need.title}: {why}" if need.item else why
    if waits_for:
        facts = facts[:1]
    elif state.ending and state.ending.state in ("budget_limited", "stalled"):
        facts = facts[:1] + [fact for fact in facts[1:] if "\n" not in fact.text]  # No quotations.
    return worded(facts, front)
