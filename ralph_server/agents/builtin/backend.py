"""The `openai`, `ollama` and `anthropic` backends."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ralph_server.agents.builtin.api.endpoint import PROVIDERS, Endpoint, reach, resolve
from ralph_server.agents.builtin.session import BuiltinSession
from ralph_server.agents.prices import Tariff, find_tariff
from ralph_server.agents.registry import Access
from ralph_server.core.agent.ports import Features, SessionContext
from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.core.settings.pricing import Price, price_of

if TYPE_CHECKING:
    from ralph_server.agents.builtin.api.client import ModelClient


def create(ref: AgentRef, access: Access) -> "BuiltinBackend":
    """Return the built-in agent for a model, or refuse a wrong endpoint or key."""
    if not ref.model:
        hint = " (`ollama list` shows yours)" if ref.backend == "ollama" else ""
        raise Refusal(
            f"agent: {ref.backend} needs a model. Write {ref.backend}/MODEL{hint}.",
            Code.AGENT_UNAVAILABLE,
        )
    price = price_of(access.prices, ref.backend, ref.model)
    return BuiltinBackend(resolve(PROVIDERS[ref.backend], access), ref.model, ref.effort, price)


@dataclass
class BuiltinBackend:
    """The `Backend` for one model at one endpoint."""

    endpoint: Endpoint
    model: str
    effort: str | None
    price: Price | None

    @functools.cached_property
    def _tariff(self) -> Tariff | None:
        return find_tariff(self.endpoint.provider.name, self.model, self.price)

    @property
    def features(self) -> Features:
        priced = self._tariff is not None
        return Features(conversation=True, goal=True, tokens=True, dollars=priced, takes_price=True)

    async def preflight(self) -> list[str]:
        endpoint = self.endpoint
        await reach(endpoint)
        exposed = endpoint.url.startswith("http:") and not endpoint.loopback
        if exposed and (endpoint.key or endpoint.login):
            return [f"Your key goes to {endpoint.host} unencrypted. Use https if it is offered."]
        return []

    def session(self, context: SessionContext) -> BuiltinSession:
        return BuiltinSession(self.endpoint, self._connect, context)

    def _connect(self) -> "ModelClient":
        from ralph_server.agents.builtin.api.client import ModelClient

        return ModelClient(self.endpoint, self.model, self.effort, self._tariff)
