"""The agent that works now, and those that may take over from it."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from ralph_server.core.agent.ports import Backend
from ralph_server.core.run import events as ev
from ralph_server.core.settings.agent_ref import parse_agent
from ralph_server.runner.run import Run


@dataclass(eq=False)
class _Member:
    name: str
    backend: Backend
    out_until: float = 0
    """Unix time."""


class Lineup:
    """A run's agent and its fallbacks, of which one works at a time."""

    def __init__(
        self, run: Run, first: Backend, fallbacks: Sequence[tuple[str, Backend]] = ()
    ) -> None:
        self._run = run
        self._current = _Member(str(parse_agent(run.state.spec.agent)), first)
        self._members = [self._current, *(_Member(*fallback) for fallback in fallbacks)]

    @property
    def name(self) -> str:
        """The name of the agent that works now."""
        return self._current.name

    @property
    def backend(self) -> Backend:
        """The backend of the agent that works now."""
        return self._current.backend

    @property
    def has_fallback(self) -> bool:
        """Whether another agent could take over now."""
        return bool(self._free())

    @property
    def fallback_in(self) -> float:
        """Seconds until another agent can take over."""
        others = (one.out_until for one in self._members if one is not self._current)
        return max(min(others, default=math.inf) - time.time(), 0)

    def hand_over(self, why: str, seconds: float = math.inf) -> None:
        """Let the next agent take over. This one is free again once `seconds` have passed."""
        self._current.out_until = time.time() + seconds
        others = (one for one in self._members if one is not self._current)
        self._current = (self._free() or [min(others, key=lambda one: one.out_until)])[0]
        place = self._members.index(self._current)
        self._run.emit(ev.AgentChanged(agent=self.name, place=place, why=why))

    def _free(self) -> list[_Member]:
        now = time.time()
        return [one for one in self._members if one is not self._current and one.out_until <= now]
