"""The caps that the user gave: a run that cannot be held to one stops, at its start if it can."""

from collections.abc import Collection, Mapping

from ralph_server.core.agent.ports import Features
from ralph_server.core.base.errors import Mend, Refusal
from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.run.ending import Ending
from ralph_server.core.run.spend import Cap, Usage
from ralph_server.core.settings.spec import Budget, RunSpec

_SETTINGS: dict[Cap, str] = {"dollars": "budget.dollars", "tokens": "budget.outputTokens"}


def given(budget: Budget, *, names_tokens: bool) -> frozenset[Cap]:
    """Return the caps on usage that the user chose. The token cap is there by default, so it counts
    only with another value, or if the user `names_tokens`."""
    chose_tokens = names_tokens or budget.output_tokens != Budget().output_tokens
    caps: set[Cap] = set()
    if budget.dollars:
        caps.add("dollars")
    if budget.output_tokens and chose_tokens:
        caps.add("tokens")
    return frozenset(caps)


def check(spec: RunSpec, caps: Collection[Cap], agents: Mapping[str, Features]) -> list[Fact]:
    """Refuse a run whose agents are known not to report what the given caps need. Return warnings
    about the default cap."""
    for name, features in agents.items():
        reports: dict[Cap, bool | None] = {"dollars": features.dollars, "tokens": features.tokens}
        for cap in sorted(caps):
            if reports[cap] is False:
                fact = _unenforceable(cap, name, features)
                raise Refusal(fact.text, mend=Mend(_SETTINGS[cap]), hint=fact.hint)
    budget = spec.budget
    no_tokens = [name for name, features in agents.items() if not features.tokens]
    is_capped = budget.hours or caps or (budget.output_tokens and not no_tokens)
    if spec.max_turns == "unlimited" and not is_capped:
        raise Refusal(
            "maxTurns: unlimited needs a budget cap that this agent can be measured against.",
            hint=Advice.ADD_HOURS(),
            mend=Mend("budget.hours"),
        )
    warned = no_tokens if budget.output_tokens else []
    return [Fact(_unenforceable("tokens", name, agents[name]).text) for name in warned]


def measured_by(usage: Usage) -> set[Cap]:
    """Return the caps that a report of usage counts towards. Some programs give 0 tokens for a
    provider that sends no count."""
    has: dict[Cap, bool] = {
        "dollars": usage.dollars is not None,
        "tokens": bool(usage.output_tokens),
    }
    return {cap for cap in has if has[cap]}


def stop(cap: Cap, name: str, features: Features) -> Ending:
    """Return the ending of a run whose agent turned out not to report what a cap needs."""
    return Ending.of("failed", "cap_unenforceable", _unenforceable(cap, name, features))


def _unenforceable(cap: Cap, name: str, features: Features) -> Fact:
    if cap == "tokens":
        text = f"The token cap cannot be enforced: {name} reports no token counts."
        return Fact(text, Advice.LIFT_TOKEN_CAP())
    text = f"The dollar cap cannot be enforced: the cost of {name} is unknown."
    advice = Advice.GIVE_PRICE if features.takes_price else Advice.LIFT_DOLLAR_CAP
    return Fact(text, advice())
