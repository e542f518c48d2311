"""Running a goal from a Python program."""

import asyncio
import inspect
import logging
from dataclasses import dataclass, field
from typing import Any

import anyio

from ralph_server.agents import registry
from ralph_server.agents.custom import CustomAgent, custom_backend
from ralph_server.api.config import (
    AgentConfig,
    CompletionCriteria,
    LoopState,
    ModelConfig,
    RalphConfig,
    partial_spec,
)
from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.wire import validate
from ralph_server.core.results.proof import Proof
from ralph_server.core.rules import verdict
from ralph_server.core.run.ending import Ending, Evidence, Reason, State
from ralph_server.core.run.spend import Spend
from ralph_server.core.settings.flows import FlowName
from ralph_server.core.settings.spec import RunSpec, Spec, overlay
from ralph_server.host.storage import places
from ralph_server.runner.agent.preflight import choose_backends
from ralph_server.runner.context import RunContext
from ralph_server.runner.drivers.goal import GoalDriver
from ralph_server.runner.run import Run
from ralph_server.service.frontend import Unattended
from ralph_server.service.input import start_event
from ralph_server.service.input.resolve import Resolved
from ralph_server.service.service import open_service

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RalphResult:
    """How a run ended. `success` means complete, which is not always `verified`."""

    success: bool
    verified: bool
    state: State
    reason: Reason | None
    evidence: Evidence | None
    detail: str
    iterations: int
    answer: str
    spend: Spend
    run_id: str
    proof: Proof | None = None
    claimed: bool = False
    goal_shown: bool = False


@dataclass
class Agent:
    """The backend and model that `conf.llm_config` names."""

    name: str = "agent"
    conf: AgentConfig = field(default_factory=AgentConfig)

    async def pursue(
        self, task: "Task | str", completion_criteria: CompletionCriteria | None = None
    ) -> RalphResult:
        """Hand one objective to the backend's own goal feature: one call, unless told more."""
        given = Task(task) if isinstance(task, str) else task
        criteria = completion_criteria or CompletionCriteria(max_iterations=1)
        return await RalphRunner(Task(given.input, self, given.conf), criteria, flow="goal").run()


@dataclass
class Task:
    """An objective, who works on it, and under which settings."""

    input: str
    agent: Agent | CustomAgent | str | dict[str, list[str]] | None = None
    """Also a name such as "claude", or {"command": [argv]}. Default: `conf`'s model."""
    conf: RalphConfig | None = None


@dataclass
class RalphRunner:
    """Runs one task, for one turn of rounds."""

    task: Task
    completion_criteria: CompletionCriteria | None = None
    flow: FlowName | None = None
    """Default: the one that the execution mode selects."""

    async def run(self) -> RalphResult:
        """Run the task to its end. Only bad input raises, as `Refusal`, before any spend."""
        criteria = self.completion_criteria or CompletionCriteria()
        config = self.task.conf or RalphConfig()
        agent = self.task.agent
        own_model = agent.conf.llm_config if isinstance(agent, Agent) else None
        model = own_model if agent else config.llm_config
        custom = custom_backend(agent) if isinstance(agent, CustomAgent) else None
        key = model.llm_api_key if model else None
        spec = self._spec(config, criteria, model)
        places.require_folder(spec.project)
        backends = await choose_backends(spec, key, custom, names_tokens=bool(criteria.max_tokens))
        for caution in backends.cautions:
            log.warning("%s", caution.worded("terminal"))
        started = start_event.event(Resolved(spec, None, []), backends.cautions)
        driver = _CriteriaDriver(criteria)
        async with open_service(Unattended(spec.project, "A Python program")) as service:
            active = await service.launch(started, backends, driver)
            await active.done.wait()
        end = active.run.status()
        if end.reason == "user" and not active.run.stopped_by:
            raise asyncio.CancelledError  # Nobody paused it, so its custom agent was cancelled.
        return RalphResult(
            success=end.state == "complete",
            verified=end.verified,
            state=end.state,
            reason=end.reason,
            evidence=end.evidence,
            detail=end.detail,
            iterations=end.round,
            answer=driver.answer,
            spend=end.spend,
            run_id=active.run.state.run_id,
            proof=end.proof,
            claimed=end.claimed,
            goal_shown=end.goal_shown,
        )

    def _spec(
        self, config: RalphConfig, criteria: CompletionCriteria, model: ModelConfig | None
    ) -> RunSpec:
        if not self.task.input.strip():
            raise Refusal("input: the task is empty. Say what the agent should do.")
        fields: dict[str, Any] = {
            "objective": self.task.input,
            "workspace": str(places.workspace_path(config.workspace)),
            "agent": self._agent_name(model),
            "baseUrl": model.llm_base_url if model else None,
            "flow": self.flow,
            "maxTurns": 1,
            "maxIterations": criteria.max_iterations,
            "budget": {
                "hours": (criteria.timeout or 0) / 3600,
                "outputTokens": criteria.max_tokens,
                "dollars": criteria.max_cost,
            },
        }
        return RunSpec.of(validate(Spec, overlay(partial_spec(config), fields)))

    def _agent_name(self, model: ModelConfig | None) -> object:
        agent = self.task.agent
        if model:
            return "/".join(filter(None, (model.llm_provider, model.llm_model_name)))
        if isinstance(agent, CustomAgent):
            return f"python/{type(agent).__name__}"
        return agent or registry.default_agent()


class Runners:
    """A shorthand for `RalphRunner`."""

    @staticmethod
    async def ralph_run(
        task: Task, completion_criteria: CompletionCriteria | None = None
    ) -> RalphResult:
        """Run a task to its end."""
        return await RalphRunner(task, completion_criteria).run()


class _CriteriaDriver(GoalDriver):
    """Pursues a goal under a program's `CompletionCriteria`."""

    _run: Run

    def __init__(self, criteria: CompletionCriteria) -> None:
        self.max_errors = criteria.max_consecutive_failures
        self.answer = ""
        """The agent's latest whole answer."""
        self._criteria = criteria

    async def drive(self, context: RunContext) -> Ending:
        """Pursue the goal. Unlike `budget.hours`, the timeout interrupts a call."""
        self._run = context.run
        with anyio.move_on_after(self._criteria.timeout or None):
            return await super().drive(context)
        return verdict.out_of_budget(context.state, "hours")

    async def after_call(self, answer: str) -> bool:
        """Claim for the agent if `custom_stop` says so."""
        self.answer, run = answer, self._run
        if self._criteria.custom_stop is None:
            return False
        seen = LoopState(run.state.round, answer, run.workdir, run.status().spend)
        stop = self._criteria.custom_stop(seen)
        return bool(await stop if inspect.isawaitable(stop) else stop)
