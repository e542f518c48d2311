"""The `openai`, `ollama` and `anthropic` backends."""

import functools
from typing import TYPE_CHECKING

import anyio.to_thread

from ralph_server.agents.builtin.endpoint import PROVIDERS, Endpoint, reach, resolve
from ralph_server.agents.builtin.meter import Given, Listed, Tariff
from ralph_server.agents.builtin.session import BuiltinSession
from ralph_server.agents.registry import Access
from ralph_server.core.agent.ports import Features, SessionContext
from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.core.settings.pricing import Price, price_of

if TYPE_CHECKING:
    from ralph_server.agents.builtin.client import Client


def create(ref: AgentRef, access: Access) -> "BuiltinBackend":
    if not ref.model:
        hint = " (`ollama list` shows yours)" if ref.backend == "ollama" else ""
        raise Refusal(
            f"agent: {ref.backend} needs a model. Write {ref.backend}/MODEL{hint}.",
            Code.AGENT_UNAVAILABLE,
        )
    price = price_of(access.prices, ref.backend, ref.model)
    return BuiltinBackend(resolve(PROVIDERS[ref.backend], access), ref.model, ref.effort, price)


class BuiltinBackend:
    def __init__(
        self, endpoint: Endpoint, model: str, effort: str | None, price: Price | None
    ) -> None:
        self._endpoint = endpoint
        self._model = model
        self._effort = effort
        self._price = price

    @functools.cached_property
    def _tariff(self) -> Tariff | None:
        if self._price:
            return Given(self._price)
        return Listed.of(self._endpoint.provider.name, self._model)

    @property
    def features(self) -> Features:
        """Loads the price list, which `preflight` does off the event loop."""
        priced = self._tariff is not None
        return Features(conversation=True, goal=True, tokens=True, dollars=priced, takes_price=True)

    async def preflight(self) -> list[str]:
        endpoint = self._endpoint
        await reach(endpoint)
        await anyio.to_thread.run_sync(lambda: self.features)
        exposed = endpoint.url.startswith("http:") and not endpoint.loopback
        if exposed and (endpoint.key or endpoint.login):
            return [f"Your key goes to {endpoint.host} unencrypted. Use https if it is offered."]
        return []

    def session(self, context: SessionContext) -> BuiltinSession:
        return BuiltinSession(self._endpoint, self._connect, context)

    def _connect(self) -> "Client":
        from ralph_server.agents.builtin.client import Client

        return Client(self._endpoint, self._model, self._effort, self._tariff)
