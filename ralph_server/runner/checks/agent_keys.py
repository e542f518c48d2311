"""Keeping the key of the run's own agent from its checks, which run what the agent wrote."""

import os
import re
from collections.abc import Sequence

from ralph_server.agents import keys
from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.text import listing
from ralph_server.core.results.checks import CheckResult
from ralph_server.core.run import events as ev
from ralph_server.core.settings.agent_ref import parse_agent
from ralph_server.core.settings.spec import RunSpec
from ralph_server.host.secrets import values


def withheld(spec: RunSpec) -> list[str]:
    """Return the variables that checks do not get: the agents' keys, and any copy of one."""
    agents = filter(None, (spec.agent, spec.reviewer, *spec.fallback, *spec.race))
    names = {name for agent in agents for name in keys.variables(parse_agent(agent))}
    held = {name: os.environ[name] for name in names if os.environ.get(name)}
    real = {key for name, key in held.items() if values.in_variable(name, key)}
    copies = [name for name, value in os.environ.items() if value in real] if real else []
    return sorted({*held, *copies} - {*spec.pass_env})


def notice(names: Sequence[str]) -> ev.Notice:
    """Return what the user is told when a check first fails without these variables."""
    message = f"Checks do not get the agent's key, {listing(names)}."
    return ev.Notice(message=message, hint=Advice.PASS_ENV(names[0]))


def missed(spec: RunSpec, results: Sequence[CheckResult]) -> Fact | None:
    """Return the likely cause, if a failing check names a variable that it did not get."""
    failed = [result for result in results if not result.passed]
    said = [f"{r.command} {r.output} {' '.join(f.message for f in r.findings)}" for r in failed]
    for name in withheld(spec) if failed else ():
        if re.search(rf"\b{re.escape(name)}\b", "\n".join(said)):
            text = (
                f"A failing check names {name}. That is the agent's key, which checks do not get."
            )
            return Fact(text, Advice.PASS_ENV(name))
    return None
