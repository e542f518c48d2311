"""What the user can do with a run as it stands. Each step is one that the server will take."""

import math
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import inert, listing
from ralph_server.core.results.merge import Standing
from ralph_server.core.results.review import Review
from ralph_server.core.rules import limits, merging, old_failures, recheck
from ralph_server.core.run.ending import Ending, Reason
from ralph_server.core.run.kind import RunKind
from ralph_server.core.run.spend import Cap, spent_caps
from ralph_server.core.settings.agent_ref import BUILT_IN, parse_agent
from ralph_server.core.state.items import parked_items, reopened_items
from ralph_server.core.state.run import RunState
from ralph_server.core.view.step import Ask, Step, command, request_step

_OF_ROUNDS = {"run_on_each_iteration", "run_before_completion", "failing_first"}
_ANSWERS = {"once": "Allow Once", "run": "Allow for This Run", "deny": "Deny"}
_CAPS: dict[Cap, tuple[str, str]] = {
    "hours": ("budget.hours", "Hours of work in all, such as 2 or 90m"),
    "tokens": ("budget.outputTokens", "Output tokens in all, such as 500k"),
    "dollars": ("budget.dollars", "Dollars in all"),
}
_DEMANDS: dict[Reason | None, str] = {
    "commit_unverified": "A clone of the branch must pass, with all its items and no secret, "
    "and so must the git hooks.",
    "goal_not_shown": "Add a test that fails on the old code.",
    "dependencies_differ": "The checks must pass on a fresh install of the dependencies.",
}

_RESOLVING = {"agent": "Let the Agent Settle", "hand": "Settle by Hand"}
_OPEN_PLACE = "Open That Place in the Sandbox"


class NextSteps:
    """The steps of a run, or of one parked item of its plan."""

    def __init__(
        self, state: RunState, item: str | None = None, standing: Standing | None = None
    ) -> None:
        self._state = state
        self._standing = standing
        self._which = {"runId": state.run_id, **({"item": item} if item else {})}
        self._item = item

    def while_active(self) -> list[Step]:
        """Return the steps of a run that is working."""
        steering = [self._steer()] if self._state.kind.has_agent else []
        pause = self._sent("pause", "Pause")
        clear = self._sent("clear", "Stop and Clear")
        return [pause, *steering, *self._views(), *self._detachment(), clear]

    def after(self, ending: Ending, first: Sequence[Step]) -> list[Step]:
        """Return the steps of an ended run. `first` are those that settle what it asks."""
        state = self._state
        if state.branch.removed and not state.round and ending.reason == "check_error":
            # Its branch has gone with the worktree, so there is nothing to resume.
            return [] if state.cleared else [self._sent("clear", "Clear")]
        if state.started.merge and state.branch.removed:
            clearing = [] if state.cleared else [self._sent("clear", "Clear")]
            return [*self._fast_forward(ending), *self._views(), *clearing]
        steps = [*first, *self._remedies(ending), *self._shipping()]
        steps += [*self._fast_forward(ending), *self._results()]
        if state.kind.has_agent and state.kind is not RunKind.DRAFT:
            steps += self._other_terms(ending)
        if not recheck.obstacle(state):
            steps.append(self._sent("recheck", "Recheck the Files"))
        if state.files.has_contents and not (self._is_verify or state.branch.removed):
            steps.append(self._own("undo", "Undo…"))
        if state.spec.worktree and not state.branch.removed:
            steps.append(self._sent("discard", "Discard the Worktree"))
        if not state.cleared:
            steps.append(self._sent("clear", "Clear"))
        if any(why.kind == "question" for why in parked_items(state).values()):
            # A message to the whole run would be taken for an answer.
            steps = [step for step in steps if step.id not in ("hint", "followUp", "steer")]
        by_id: dict[str, Step] = {}
        for step in steps:
            by_id.setdefault(step.id, step)
        return list(by_id.values())

    def for_prompt(self, prompt_id: str) -> list[Step]:
        """Return the answers to an open permission prompt."""
        which = {**self._which, "id": prompt_id}
        return [
            request_step(f"answer.{answer}", title, "answer", {**which, "answer": answer})
            for answer, title in _ANSWERS.items()
        ]

    def for_question(self) -> list[Step]:
        """Return the ways to settle the agent's question."""
        answer = Ask(field="message", prompt="Your answer")
        return [self._resume("answer", "Answer", answer), *self._skip()]

    def for_permission(self, allow: str | None) -> list[Step]:
        """Return the ways to settle a permission that got no answer."""
        allowing = [self._resume("allow", "Allow and Resume", allow=[allow])] if allow else []
        return [*allowing, self._resume("resume", "Resume, and Be Asked Again"), *self._skip()]

    def for_review(self, review: Review | None, users: Sequence[str] = ()) -> list[Step]:
        """Return the ways to settle a review. `users` are the tests that the user changed."""
        has_diff = self._state.files.has_contents and not self._is_verify
        typed = command("diff", self._which) if has_diff else ""
        look = Step(id="review", title="Review", params=self._which, command=typed)
        if self._is_verify:
            return [look]
        files = [name for name in (review.files if review else ()) if name not in users]
        back = f"Put {listing(files, 3)} back as it was. " if files else ""
        of_tests = f"{back}Make the starting tests pass by mending the source."
        objection = f"I reject this. {_DEMANDS.get(self._reason, of_tests)}"
        why = Ask(field="message", prompt="Tell the agent what to change", proposed=[objection])
        reject = self._resume("reject", "Reject", why)
        has_work = self._has_workdir and not self._state.files.is_undone
        accepting = [self._sent("accept", "Accept")] if has_work else []
        return [look, *accepting, reject, *self._skip()]

    def for_proposed_tests(self) -> list[Step]:
        """Return the ways to settle tests that were written before the work."""
        typed = command("diff", self._which)
        change = Ask(field="message", prompt="What to change in the tests")
        return [
            Step(id="review", title="Review the Tests", params=self._which, command=typed),
            self._resume("resume", "Approve the Tests"),
            self._resume("hint", "Have Them Rewritten", change),
        ]

    def for_failure(self, *, of_check: bool) -> list[Step]:
        """Return the ways to go on with an item that is parked for failing."""
        again = self._resume("resume", "Try Again")
        return [again, *self._skip()] if of_check else [self._hint(), again, *self._skip()]

    def start_plan(self, name: str) -> Step:
        """Return the step that starts a plan, with the agent and checks it was written for."""
        spec, checks = self._state.spec, self._state.started.plan_checks
        params = {
            "file": name,
            **spec.model_dump(mode="json", include={"agent", "base_url"}, exclude_none=True),
            **({"verify": {"commands": checks}} if checks else {}),
        }
        return Step(
            id="startPlan",
            title="Start the Plan",
            request="offer",
            params={**params, "workspace": str(self._state.project)},
            command=command("run", params),
        )

    @property
    def _reason(self) -> Reason | None:
        """Why the item is parked, or else why the run has ended."""
        stop = self._state.plan.parked.get(self._item or "") or self._state.ending
        return stop.reason if stop else None

    @property
    def _is_verify(self) -> bool:
        return self._state.kind is RunKind.VERIFY

    @property
    def _has_workdir(self) -> bool:
        return self._state.branch.is_set_up or not self._state.spec.worktree

    def _remedies(self, ending: Ending) -> Iterator[Step]:
        state = self._state
        if ending.state == "complete":
            yield from self._when_complete() if self._state.kind.has_agent else ()
        elif self._is_verify:
            yield from self._judge_again(ending)
        elif source := state.started.applies:
            if any(fact.hint == Advice.RESOLVE() for fact in ending.facts):
                for how, title in _RESOLVING.items():
                    params = {"runId": source, "resolve": how}
                    yield request_step(f"resolve.{how}", title, "apply", params)
            if ending.reason != "checks_failed":
                yield request_step("applyAgain", "Apply Again", "apply", {"runId": source})
        else:
            yield from self._go_on(ending)

    def _when_complete(self) -> Iterator[Step]:
        state, plan = self._state, self._state.started.drafts
        if plan and not state.files.is_undone:
            path = str(state.project / plan)
            yield Step(id="openPlan", title="Open the Plan", params={"path": path})
            yield self.start_plan(plan)
        if state.agent.undelivered or reopened_items(state):
            yield self._resume("resume", "Resume")

    def _go_on(self, ending: Ending) -> Iterator[Step]:
        state, backend = self._state, self._state.worker.backend
        if not ending.for_parked and (old := old_failures.tolerable(state)):
            # By name, so that the tests which the run has fixed must still pass.
            named = {"tolerate": [*state.spec.tolerate, *old]}
            # One of several may be the goal's all the same, and only the user can tell.
            choice: dict[str, Any] = named if len(old) == 1 else {"oldFailures": "ask"}
            yield self._resume("tolerate", "Tolerate the Old Failures", **choice)
        if closed := _closed_places(ending):
            yield self._resume("openPlace", _OPEN_PLACE, sandboxWrite=closed)
        if ending.reason == "check_error" and not ending.for_parked:
            yield self._other_checks()
        if ending.reason == "auth" and backend in BUILT_IN:
            key = {**self._which, "name": f"{backend.upper()}_API_KEY"}
            yield Step(id="setKey", title="Set API Key", params=key)
        if ending.reason == "cap_unenforceable":
            of_tokens = any(fact.hint == Advice.LIFT_TOKEN_CAP() for fact in ending.facts)
            lifted = {"outputTokens": 0} if of_tokens else {"dollars": 0}
            yield self._other_agent()
            yield self._resume("liftCap", "Resume Without the Cap", budget=lifted)
        if ending.state == "stalled" and not ending.for_parked:
            yield self._hint()
        title = "Resume with a Higher Limit" if self._limits(rejudged=False) else "Resume"
        yield self._resume("resume", title)
        if ending.reason in ("agent_error", "auth"):
            # The endpoint is the first agent's, which would send its key to a fallback's address.
            if backend in BUILT_IN and backend == parse_agent(state.spec.agent).backend:
                given = [state.spec.base_url] if state.spec.base_url else []
                url = Ask(field="baseUrl", prompt="The endpoint's address", proposed=given)
                yield self._resume("changeEndpoint", "Resume at Another Endpoint", url)
            yield self._other_agent()

    def _judge_again(self, ending: Ending) -> Iterator[Step]:
        state, spec = self._state, self._state.spec
        checks = spec.verify.model_dump(mode="json", exclude_defaults=True, exclude=_OF_ROUNDS)
        params = {
            "base": state.started.base,
            **spec.model_dump(include={"workspace", "protect", "unprotect", "tolerate"}),
            **spec.model_dump(
                include={"sandbox", "sandbox_write", "hidden_tests"}, exclude_defaults=True
            ),
            **({} if spec.prove else {"prove": False}),
            **({"requireProof": True} if spec.require_proof else {}),
            **({"tolerateFailing": True} if spec.tolerate_failing else {}),
            "verify": checks,
        }
        if old_failures.tolerable(state):
            tolerant = {**params, "tolerateFailing": True}
            yield request_step("tolerate", "Tolerate the Old Failures", "verify", tolerant)
        if closed := _closed_places(ending):
            opened = {**params, "sandboxWrite": [*spec.sandbox_write, *closed]}
            yield request_step("openPlace", _OPEN_PLACE, "verify", opened)
        if ending.reason == "check_error":
            asks = [self._checks()]
            yield request_step("changeCheck", "Change the Checks", "verify", params, asks)
        yield request_step("verify", "Verify Again", "verify", params)

    def _shipping(self) -> Iterator[Step]:
        """A merged run has only its worktree left, and one that is behind should catch up."""
        state, standing = self._state, self._standing
        if standing is None or state.started.merge:
            return
        if standing.is_merged and state.spec.worktree and not state.branch.removed:
            yield self._sent("discard", "Discard the Worktree")
        elif standing.behind and not (standing.is_merged or merging.why_no_sync(state)):
            yield self._sent("sync", f"Sync with {standing.onto}")

    def _fast_forward(self, ending: Ending) -> Iterator[Step]:
        """After a sync, git alone can put the very tree that passed on the user's branch."""
        state, standing = self._state, self._standing
        is_synced = (state.branch.is_synced or state.started.merge) and ending.state == "complete"
        if not (is_synced and standing) or state.files.is_undone:
            return
        if not (standing.behind or standing.is_merged):
            typed = inert(shlex.join(["git", "merge", "--ff-only", state.branch_name or ""]))
            yield Step(id="merge", title=f"Merge into {standing.onto}", command=typed)

    def _results(self) -> list[Step]:
        """The run is not told if an apply is taken back, so one can always be made again."""
        state, views = self._state, [*self._views()]
        is_merged, merge = self._standing and self._standing.is_merged, state.started.merge
        if is_merged or (merge and merge.is_sync):
            return views
        if not (state.spec.worktree and state.files.has_contents):
            return views
        if state.branch.applied_last:
            return [*views, self._sent("apply", "Apply Again")]
        return [self._sent("apply", "Apply to the Workspace"), *views]

    def _other_terms(self, ending: Ending) -> list[Step]:
        if ending.state == "complete":
            more = Ask(field="message", prompt="What else the agent should do")
            return [self._resume("followUp", "Follow Up", more)]
        agents = Ask(field="fallback", prompt="Agents to take over, in order", kind="agents")
        return [
            self._hint(),
            self._other_checks(),
            self._other_agent(),
            self._resume("fallback", "Resume with a Fallback Agent", agents),
            self._resume("fresh", "Resume in a New Conversation", fresh=True),
            self._steer(),
        ]

    def _views(self) -> Iterator[Step]:
        state = self._state
        if state.files.has_contents:
            yield self._own("diff", "Show Diff")
        yield self._own("report", "Show Report")
        yield self._own("log", "Show Log")
        if state.spec.worktree and not state.branch.removed:
            yield Step(id="open", title="Open the Worktree", params={"path": str(state.workdir)})

    def _detachment(self) -> list[Step]:
        if self._state.detached:
            return [self._own("attach", "Attach")]
        return [self._sent("detach", "Detach")] if self._state.can_detach else []

    def _steer(self) -> Step:
        asks = [Ask(field="message", prompt="A message for the agent's next prompt")]
        typed = f"{command('steer', self._which)} MESSAGE"
        return Step(
            id="steer", title="Steer", request="steer", params=self._which, asks=asks, command=typed
        )

    def _hint(self) -> Step:
        hint = Ask(field="message", prompt="A hint for the agent")
        return self._resume("hint", "Resume with a Message", hint)

    def _checks(self) -> Ask:
        commands = self._state.spec.verify.commands
        return Ask(field="verify.commands", prompt="The checks", kind="checks", proposed=commands)

    def _other_checks(self) -> Step:
        return self._resume("changeCheck", "Resume with Other Checks", self._checks())

    def _other_agent(self) -> Step:
        agent = Ask(field="agent", prompt="Who goes on with the work", kind="agent")
        return self._resume("changeAgent", "Resume with Another Agent", agent)

    def _skip(self) -> list[Step]:
        return [self._sent("skip", "Skip the Item")] if self._item and self._has_workdir else []

    def _sent(self, request: str, title: str) -> Step:
        return request_step(request, title, request, self._which)

    def _own(self, id: str, title: str) -> Step:
        return Step(id=id, title=title, params=self._which, command=command(id, self._which))

    def _resume(self, id: str, title: str, *asks: Ask, **params: Any) -> Step:
        raised = self._limits(rejudged=id in ("tolerate", "changeCheck"))
        if self._state.detached and self._state.ending:
            params["detach"] = True
        return request_step(id, title, "resume", {**self._which, **params}, [*asks, *raised])

    def _limits(self, *, rejudged: bool) -> list[Ask]:
        """The limits that a resume must raise. Each is proposed as large again as it was."""
        state, spend, budget = self._state, self._state.spent(), self._state.spec.budget
        if state.ending is None or limits.was_interrupted(state):
            return []
        totals = {
            "hours": f"{math.ceil(spend.seconds / 60 + budget.hours * 60)}m",
            "tokens": str((spend.output_tokens or 0) + budget.output_tokens),
            "dollars": f"{math.ceil(((spend.dollars or 0) + budget.dollars) * 100) / 100:.2f}",
        }
        asks = [
            Ask(field=_CAPS[cap][0], prompt=_CAPS[cap][1], proposed=[totals[cap]])
            for cap in spent_caps(budget, spend)
        ]
        if not (rejudged or limits.has_turns_on_resume(state)):
            first = state.started.spec.max_turns
            turns = str(state.work.turn + (1 if first == "unlimited" else first))
            prompt = f"Turns in all, of which {state.work.turn} are taken"
            asks.append(Ask(field="maxTurns", prompt=prompt, kind="number", proposed=[turns]))
        return asks


def _closed_places(ending: Ending) -> list[str]:
    """Return the paths that an ending advises to open in the sandbox."""
    hints = (fact.hint for fact in ending.facts if fact.hint)
    quoted = (hint.values[0] for hint in hints if hint.advice == Advice.OPEN_PLACE.name)
    return [path for word in quoted for path in shlex.split(word)]
