"""The run as a whole: its terms, its phase and its spend. Every event goes to every part."""

from dataclasses import replace
from pathlib import Path

from ralph_server.core.base.text import one_line
from ralph_server.core.results.changes import Span
from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.run import events as ev
from ralph_server.core.run.ending import Ending, Phase
from ralph_server.core.run.kind import RunKind
from ralph_server.core.run.spend import Spend, Usage
from ralph_server.core.settings.agent_ref import AgentRef, parse_agent
from ralph_server.core.settings.flows import FLOWS, Flow
from ralph_server.core.settings.spec import RunSpec
from ralph_server.core.state.agent import AgentState
from ralph_server.core.state.branch import BranchState
from ralph_server.core.state.files import Files
from ralph_server.core.state.ignored import IgnoredFiles
from ralph_server.core.state.jobs import Attempt, Job, Jobs
from ralph_server.core.state.permissions import PermissionState
from ralph_server.core.state.plan import PlanState, renamed
from ralph_server.core.state.proposal import Proposal
from ralph_server.core.state.starting_tests import StartingTests
from ralph_server.core.state.work import Effort, ItemResult, Work

_ASIDES = ev.Detached | ev.Heartbeat | ev.Notice | ev.ProcessesEnded | ev.Steered | ev.UserSaved
"""Events that say nothing of what the run is doing."""


class RunState:
    """All that is known of a run. Only `apply` changes it."""

    def __init__(self, run_id: str, started: ev.RunStarted) -> None:
        self.run_id = run_id
        self.started = started
        self.kind = started.kind
        self.spec: RunSpec = started.spec
        self.last: ev.Stamped = started
        self.message = started.message
        self.has_sandbox = started.sandbox
        self.layers = started.layers
        self.worked_until = started.at
        """The time of the last event of a live run, as against one of a later repair or resume."""
        self.ending: Ending | None = None
        self.resumed_from: Ending | None = None
        self.recheck: ev.RunResumed | None = None
        """The latest resume, if that was a recheck."""
        self.resumes = 0
        self._resumed_after_round = 0
        self._cut_jobs: set[str] = set()
        """The jobs whose calls a stop has cut short since then."""
        self.detached = False
        """It has been detached since its start or latest resume."""
        self.cleared = False
        self.is_job = False
        """It is the state of one of a run's jobs."""
        self.phase: Phase = "starting"
        self.rerunning: ev.RerunPurpose | None = None
        """What is being run in the checkout."""
        self.flaky: frozenset[str] = frozenset()
        """The tests that have failed and then passed on the same files."""
        self.round = 0
        self.calls = 0
        """The rounds that agents have played, those of jobs too."""
        self.spend = Spend()
        self.unreported: Usage | None = None

        self.work = Work(self.spec.objective, self.spec.verify.commands)
        """The piece of work that events are about."""
        self.works: dict[str | None, Work] = {None: self.work}
        """The latest try at each item, by id. None is the goal, or a plan's final checks."""
        self.files = Files()
        self.ignored = IgnoredFiles()
        self.starting_tests = StartingTests()
        self.plan = PlanState(dict(started.item_checks or {}))
        self.branch = BranchState()
        self.permissions = PermissionState()
        self.agent = AgentState()
        self.jobs = Jobs[RunState]()

    @property
    def project(self) -> Path:
        """The folder whose history the run joins."""
        return self.spec.project

    @property
    def workdir(self) -> Path:
        """The folder that the run works in."""
        return self.started.works_in

    @property
    def branch_name(self) -> str | None:
        """The branch that the work is for. A merge's own is only a place to work."""
        return self.started.merge.branch if self.started.merge else self.started.branch

    @property
    def task_file(self) -> Path:
        """The path of the task file. A plan in the project is worked in the workdir's copy."""
        file = Path(self.spec.file or "")
        inside = self.is_plan and file.is_relative_to(self.project)
        return self.workdir / file.relative_to(self.project) if inside else file

    @property
    def plan_path(self) -> str | None:
        """The plan's file, as snapshots name it. None if it lies outside the workdir."""
        file = self.task_file
        inside = self.is_plan and file.is_relative_to(self.workdir)
        return file.relative_to(self.workdir).as_posix() if inside else None

    @property
    def title(self) -> str:
        """The goal in a line, or the plan's name."""
        return one_line(self.started.title or self.spec.objective, 100)

    @property
    def titles(self) -> dict[str, str]:
        """The title of every item that the run knows, by id."""
        item = self.work.item
        parked = {item: why.title for item, why in self.plan.parked.items()}
        return self.plan.required | parked | ({item.id: item.title} if item and item.id else {})

    @property
    def flow(self) -> Flow:
        """How the agent's conversation is held."""
        return FLOWS[self.spec.flow_name]

    @property
    def worker(self) -> AgentRef:
        """Who does the work now."""
        return parse_agent([self.spec.agent, *self.spec.fallback][self.agent.place])

    @property
    def is_plan(self) -> bool:
        """Whether the run works through a plan."""
        return self.kind is RunKind.PLAN

    @property
    def only_judges(self) -> bool:
        """Whether the work in hand gets no call: in a recheck, or as a job's work lands."""
        return self.recheck is not None or self.jobs.landing is not None

    @property
    def can_detach(self) -> bool:
        """Whether it may go on unseen. A request waits for a recheck, and for an apply's merge."""
        merge = self.started.merge
        return self.kind.has_agent and not self.recheck and (merge is None or merge.is_sync)

    @property
    def is_waiting(self) -> bool:
        """Whether every call under way waits, for the user's permission or for the provider."""
        if self.jobs.open:
            jobs = self.jobs.open.values()
            return not self.jobs.landing and all(job.state.is_waiting for job in jobs)
        return bool(self.permissions.asked or self.agent.waiting)

    @property
    def has_own_start(self) -> bool:
        """Whether the work in hand has other starting tests than the run."""
        is_approved = self.work.proposal.approved and not self.starting_tests.accepted
        return bool(self.work.item_id or is_approved)

    @property
    def guard_baseline(self) -> list[CheckSummary]:
        """What the checks gave with the starting tests, as far as that is known."""
        if self.has_own_start:
            return self.work.baseline or []
        known = self.starting_tests.at_origin
        return [known[command] for command in self.work.commands if command in known]

    @property
    def by_ledger(self) -> list[str]:
        """The checks that ask only that no test gets worse. Before a plan's first item, that is
        how the run's checks are taken too, so that it can use their results."""
        if self.work.item:
            return self.work.item.by_ledger
        return self.work.commands if self.is_plan else []

    def spans_of(self, item: str | None) -> list[Span]:
        """Return the changes of an item's latest try. None is the goal, or the final checks."""
        return self.works[item].spans if item in self.works else []

    def spent(self, seconds: float | None = None) -> Spend:
        """The spend, with the active time of the last event unless a later one is given."""
        now = self.last.seconds if seconds is None else seconds
        return self.spend.model_copy(update={"seconds": now})

    def apply(self, event: ev.Event) -> None:
        """Fold in the next event."""
        self.calls += isinstance(event, ev.RoundStarted) and not event.lands
        if isinstance(event, ev.JobEnded):
            self._end_job(event)
        elif isinstance(event, ev.HandedOver):
            self._hand_over(event)
        elif event.job is None:
            self._fold(event)
        else:
            self._apply_of_job(event, self.jobs.open[event.job].state)

    def _fold(self, event: ev.Event) -> None:
        back_to = self.plan.back_to
        self._apply_own(event)
        # Before the files, which then count the event's own snapshot as seen.
        outside_round = self.phase == "starting" or self.round in self.files.undone_rounds
        self.work.apply(event, self.round, self.files.seen_trees, outside_round)
        self.files.apply(event, self.round, self._owner_of(event))
        self.starting_tests.apply(event, self.round, self.files, self.work)
        if self.is_plan or not isinstance(event, ev.JobEnded):
            self.plan.apply(event, self.round)
        self.ignored.apply(event)
        self.branch.apply(event)
        self.permissions.apply(event)
        self.agent.apply(event, self.work.item)
        self.jobs.apply(event, self.round)
        if self.is_plan and isinstance(event, ev.JobEnded | ev.PlanRead):
            still_open = self.plan.required.keys() - self.plan.done
            self.jobs.queue = [item for item in self.jobs.queue if item in still_open]
        if isinstance(event, ev.Steered | ev.ItemsAnswered):
            for job in self.jobs.open.values():
                job.state._fold(event)
        if back_to is not None and self.is_plan and isinstance(event, ev.RunResumed):
            self._rewind_plan(back_to)

    def _hand_over(self, event: ev.HandedOver) -> None:
        """Fold it as a pause and a resume that changes nothing. The user has not asked for another
        try, so the counts that stop a run go on. A call that it cut off is free."""
        work, spec, plan, branch = self.work, self.spec, self.plan, self.branch
        if self.round > self._resumed_after_round and work.was_cut_short:
            work.give_back_round()
        for name in self._cut_jobs & self.jobs.turns.keys():
            turn, rounds = self.jobs.turns[name]
            self.jobs.turns[name] = turn, max(rounds - 1, 0)
        counts = work.streaks, plan.failing_in_a_row, branch.objections, self.agent.place
        told = self.resumed_from
        ended = ev.RunEnded(state="paused", reason="crashed" if event.after_kill else "user")
        resumed = ev.RunResumed(
            max_turns=spec.max_turns,
            max_iterations=spec.max_iterations,
            budget=spec.budget,
            fresh=False,
            message=self.message,
            items=[],
            sandbox=self.has_sandbox,
        )
        stamp = {"seq": event.seq, "at": event.at, "seconds": event.seconds}
        for part in (ended, resumed):
            self._fold(part.model_copy(update=stamp))
        work.streaks, plan.failing_in_a_row, branch.objections, self.agent.place = counts
        # The user's word to go on still holds, but that for a switch of branch was for one switch.
        if told and told.reason != "head_moved" and not event.after_kill:
            self.resumed_from = told
        self.detached = True

    def _apply_of_job(self, event: ev.Event, own: "RunState") -> None:
        """The jobs share the run's clock, spend, permissions, notes and flaky tests."""
        own._fold(event)
        if event.seconds > self.last.seconds:
            self.worked_until = event.at
        self.last = event
        match event:
            case ev.Spent():
                self.spend, self.unreported = self.spend.plus(event.usage), None
                for job in self.jobs.open.values():
                    job.state.spend = self.spend
            case ev.PermissionAsked() | ev.PermissionAnswered():
                self.permissions.apply(event)
            case ev.RoundStarted() | ev.AgentFinished():
                self.agent.apply(event, own.work.item)
            case ev.FlakesFound():
                self.flaky = self.flaky.union(event.tests)
            case ev.SnapshotTaken() | ev.TestsApproved() if own.round == 0:
                own.work.turn, own.work.iteration = self.jobs.turns.get(event.job or "", (0, 0))

    def _begin_job(self, event: ev.JobStarted) -> None:
        spec = self.spec
        if event.racer is not None:
            spec = spec.changed({"agent": spec.to_json()["race"][event.racer]})
        where = {"spec": spec, "workdir": event.workdir, "branch": None}
        own = RunState(self.run_id, self.started.model_copy(update=where))
        own.last, own.spend, own.flaky, own.is_job = event, self.spend, self.flaky, True
        own.has_sandbox, own.permissions.granted = self.has_sandbox, self.permissions.granted
        own.agent = replace(self.agent, place=0, notes=dict(self.agent.notes))
        own.plan = PlanState(self.plan.checks, answers=dict(self.plan.answers))
        if earlier := self.works.get(event.name):
            own.works[event.name] = Work("", [], proposal=earlier.proposal)
        if not self.is_plan:
            self.jobs.attempts.setdefault(event.name, Attempt(str(own.worker)))
        self.jobs.open[event.name] = Job(event, own, event.name)

    def _end_job(self, event: ev.JobEnded) -> None:
        job = self.jobs.open.pop(event.name)
        own, event = job.state.work, event.model_copy(update={"name": job.item})
        if self.permissions.asked and self.permissions.asked.job == job.started.name:
            self.permissions.asked = None
        if job.state.round:
            self.jobs.turns[event.name] = own.turn, own.iteration
        if event.reason == "user" and own.was_cut_short:
            self._cut_jobs.add(event.name)
        if attempt := self.jobs.attempts.get(event.name):
            attempt.effort.add_job(own.effort, [])
        key = event.name if self.is_plan else None
        work = self.works.setdefault(key, Work("", [], effort=Effort(job.started.title)))
        if self.is_plan:
            work.effort.add_job(own.effort, [change.path for change in event.changes])
            work.proposal = own.proposal.for_next_try()
            work.spans = (
                [Span(self.round + 1, event.trees[0], event.trees[1])] if event.trees else []
            )
        self._fold(event)

    def _owner_of(self, event: ev.Event) -> Work:
        """An item that the user accepts gets its work back while another is the one in hand."""
        if isinstance(event, ev.Undone) and event.purpose == "back":
            return self.works[event.item]
        if isinstance(event, ev.Undone) and self.round in self.jobs.turned_down:
            return Work("", [])  # An undo passes over the item in hand, whose work is aside.
        return self.work

    def _apply_own(self, event: ev.Event) -> None:
        if event.seconds > self.last.seconds:
            self.worked_until = event.at
            self.work.effort.seconds += event.seconds - self.last.seconds
        self.last = event
        if not isinstance(event, _ASIDES):
            self.rerunning = None
        match event:
            case ev.RoundStarted():
                self.round, self.phase = event.round, "agent"
            case ev.AgentFinished():
                self.phase = "checks"
            case ev.ChangesSubmitted():
                self.round, self.phase = 1, "checks"
            case ev.PhaseChanged():
                self.phase = event.phase
            case ev.CheckoutUsed():
                self.rerunning = event.purpose
            case ev.FlakesFound():
                self.flaky = self.flaky.union(event.tests)
            case ev.OldFailuresChosen():
                chosen = {"tolerate": [*self.spec.tolerate, *event.tests], "old_failures": "fix"}
                self.spec = self.spec.model_copy(update=chosen)
            case ev.TestsApproved():
                self.phase, self.work.proposal.baseline = "starting", self.guard_baseline
                why_no_test = None if event.changes else self.work.why
                self.work.begin_anew(is_past_start=event.tree != self.files.tree)
                self.work.why = why_no_test
            case ev.JobStarted():
                self._begin_job(event)
            case ev.LandingStarted() if attempt := self.jobs.attempts.get(event.name):
                self.work.effort.add_job(attempt.effort, [])
                self.work.turn, rounds = self.jobs.turns.get(event.name, (1, 1))
                self.work.iteration = rounds - 1  # The landing stands for the last of them.
            case ev.ItemsAnswered():
                allowed = list(dict.fromkeys([*self.spec.allow, *event.allow]))
                self.spec = self.spec.model_copy(update={"allow": allowed})
            case ev.Spent():
                self.spend, self.unreported = self.spend.plus(event.usage), None
            case ev.Heartbeat():
                self.unreported = event.unreported
            case ev.ItemStarted():
                self._begin_item(event)
            case ev.ItemFinished(done=True) if event.id in self.works:
                self.works[event.id].result = ItemResult(
                    event.title,
                    self.files.tree,
                    event.unchanged,
                    event.evidence,
                    event.goal,
                    event.why,
                )
            case ev.PlanRead() if event.renamed:
                self.works = renamed(self.works, event.renamed)
            case ev.RunEnded():
                self.ending = event.ending
            case ev.RunResumed():
                self._resume(event)
            case ev.Detached():
                self.detached = True
            case ev.Cleared():
                self.cleared = True

    def _begin_item(self, event: ev.ItemStarted) -> None:
        self.phase = "starting"
        if not event.continued:
            earlier_try = self.works.get(event.id)
            self.work.drop_details()
            self.work = self.works[event.id] = Work(
                event.objective,
                event.commands,
                event,
                conversation=replace(self.work.conversation),
                effort=earlier_try.effort if earlier_try else Effort(event.title),
                result=earlier_try.result if earlier_try else None,
                proposal=earlier_try.proposal.for_next_try() if earlier_try else Proposal(),
                first_round=self.round + 1,
                head=event.head,
            )
            return
        if self.work.item is None:  # It was parked, and gets its turns again.
            self.work.count_anew()
        self.work.item = event
        self.work.set_terms(event.objective, event.commands)

    def _resume(self, event: ev.RunResumed) -> None:
        raised = {k: getattr(event, k) for k in ("max_turns", "max_iterations", "budget")}
        self.spec = self.spec.changed(event.settings).model_copy(update=raised)
        self.message, self.layers = event.message, self.layers | event.layers
        self.resumed_from, self.ending = self.ending, None
        self.has_sandbox = event.sandbox
        self.phase, self.cleared, self.detached = "starting", False, False
        self.resumes += 1
        self._resumed_after_round, self._cut_jobs = self.round, set()
        if not self.is_plan or (self.round == 0 and self.work.item is None):
            self.work.set_terms(self.spec.objective, self.spec.verify.commands)
        self.recheck = event if event.recheck else None
        proposal, back_at = self.work.proposal, self.files.back_at
        if proposal.approved and back_at is not None and back_at < proposal.approved_after:
            self.work.proposal = Proposal()  # The tests were undone, and are written again.
            self.work.begin_anew(is_past_start=True)
            self.starting_tests.withdraw_approved(self.work)
            self.resumed_from = None
        if self.resumed_from and self.resumed_from.state == "complete" and not event.recheck:
            self.work.count_anew()
            self.work.follows_up = True

    def _rewind_plan(self, to_round: int) -> None:
        """After an undo past the item's start, finished items may be open and their tests gone."""
        in_hand = self.work.item or self.plan.in_place
        if not (in_hand and to_round >= self.work.first_round):
            self.work.item = None
            self.plan.rewind(to_round)
            self.starting_tests.rewind(to_round, self.work)
