"""Choosing a run's backends, and refusing or warning before anything is spent."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio.to_thread

from ralph_server.agents import registry
from ralph_server.core.agent.ports import Backend, Features
from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.hints import Fact
from ralph_server.core.run.spend import Cap
from ralph_server.core.settings.agent_ref import AgentRef, parse_agent
from ralph_server.core.settings.flows import FLOWS
from ralph_server.core.settings.spec import RunSpec
from ralph_server.host.processes.environment import LocalEnvironment
from ralph_server.host.secrets import values
from ralph_server.host.secrets.redactor import key_variables
from ralph_server.host.snapshots import git
from ralph_server.runner.agent import caps
from ralph_server.verify.guard.protection import Protection


@dataclass(frozen=True)
class Backends:
    """The agents of a run, ready to be called."""

    worker: Backend | None
    reviewer: Backend | None
    cautions: list[Fact]
    fallbacks: Sequence[tuple[str, Backend]] = ()
    api_key: str | None = field(default=None, repr=False)
    """A key that was given directly. It must be masked like those in the environment."""
    given_caps: frozenset[Cap] = frozenset()
    """The caps that the user chose, which every call must report its usage for."""
    repository_settings: Sequence[str] = ()
    """The files and folders in which a repository has settings for any of them."""
    racers: Sequence[Backend] = ()
    """Those of the setting `race`."""


async def choose_backends(
    spec: RunSpec,
    api_key: str | None = None,
    worker: Backend | None = None,
    *,
    names_tokens: bool = False,
) -> Backends:
    """Create a run's agents, or refuse it. `worker` stands in for the one that the spec names.
    With `names_tokens`, the user gave the token cap, even if it equals the default."""
    git.require()
    _refuse_bad_settings(spec, api_key)
    flow, workspace = FLOWS[spec.flow_name], spec.project
    ref = parse_agent(spec.agent)
    access = registry.Access(spec.base_url, api_key, spec.prices)
    worker = worker or await _create(ref, access, workspace)
    members = {str(ref): worker}

    async def create(other: AgentRef) -> Backend:
        # An endpoint and key are one provider's, and must not be tried on another.
        shared = access if other.backend == ref.backend else registry.Access(prices=spec.prices)
        return await _create(other, shared, workspace)

    fallbacks = [(str(other), await create(other)) for other in map(parse_agent, spec.fallback)]
    members |= {f"the fallback {name}": backend for name, backend in fallbacks}
    racers = [(str(other), await create(other)) for other in map(parse_agent, spec.race)]
    members |= {f"the racing {name}": backend for name, backend in racers}
    workers, reviewer = list(members), None
    if spec.has_reviewer:
        reviewer, other = worker, parse_agent(spec.reviewer or spec.agent)
        if other != ref:
            reviewer = members[f"the reviewer {other}"] = await create(other)
    warnings = [Fact(text) for member in members.values() for text in await member.preflight()]
    features = {
        name: await anyio.to_thread.run_sync(_features, member) for name, member in members.items()
    }
    if flow.as_goal and (unable := [name for name in workers if not features[name].goal]):
        raise Refusal(
            f"flow: {unable[0]} has no goal feature of its own. Use claude, codex, kimi or the "
            "built-in agent, or another flow such as ralph_loop."
        )
    given = caps.given(spec.budget, names_tokens=names_tokens)
    warnings += caps.check(spec, given, features)
    settings = [name for has in features.values() for name in has.repository_settings]
    cautions, racing = list(dict.fromkeys(warnings)), [backend for _, backend in racers]
    return Backends(worker, reviewer, cautions, fallbacks, api_key, given, settings, racing)


def without_agent(spec: RunSpec) -> Backends:
    """Return the backends of a run that has no agent, after the same checks of its settings."""
    git.require()
    _refuse_bad_settings(spec)
    return Backends(None, None, [])


def _features(backend: Backend) -> Features:
    return backend.features  # This may load the price list.


async def _create(ref: AgentRef, access: registry.Access, workspace: Path) -> Backend:
    if ref.argv and not LocalEnvironment(workspace).can_start(ref.argv[0]):
        raise Refusal(
            f"agent: {ref.argv[0]} is not an executable program. Install it, or give its path.",
            Code.AGENT_UNAVAILABLE,
        )
    return await anyio.to_thread.run_sync(registry.create, ref, access)


def _refuse_bad_settings(spec: RunSpec, api_key: str | None = None) -> None:
    if spec.protect or spec.unprotect:
        Protection(spec.protect, spec.unprotect)
    keys = [key.strip() for key in (api_key, *map(os.environ.get, key_variables())) if key]
    for name, value in spec.to_json().items():
        held = (key for key in keys if key in str(value) and values.in_variable("API_KEY", key))
        if name not in ("objective", "workspace", "file") and any(held):
            raise Refusal(
                f"{name}: it holds a key, which would be stored with the run. Leave the key in "
                "the environment and refer to its variable."
            )
