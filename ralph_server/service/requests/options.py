"""What a client can offer to someone who is about to start a goal."""

from ralph_server.agents import registry
from ralph_server.core.base.wire import validate
from ralph_server.core.settings.flows import FLOWS
from ralph_server.core.settings.spec import GOAL_TURNS, Settings, overlay
from ralph_server.core.view import requests as rq
from ralph_server.ecosystems.commands.suggestions import suggest_checks
from ralph_server.host.snapshots import branch
from ralph_server.host.storage import places
from ralph_server.host.threads import computed
from ralph_server.service.input import resolve
from ralph_server.service.service import GoalService


async def options(goals: GoalService, params: rq.WorkspaceParams) -> rq.Options:
    """Return a workspace's settings, suggested checks, installed agents and likely base."""
    workspace = resolve.workspace_of(goals.frontend, params.workspace)
    places.require_folder(workspace)
    layers = await resolve.settings_layers(goals.frontend, workspace)
    return rq.Options(
        workspace=str(workspace),
        settings=validate(Settings, overlay({"maxTurns": GOAL_TURNS}, *filter(None, layers))),
        checks=await computed(suggest_checks, workspace),
        agents=[rq.Choice(name=n, about=registry.BACKENDS[n].title) for n in registry.installed()],
        flows=[rq.Choice(name=name, about=flow.about) for name, flow in FLOWS.items()],
        base=await branch.likely_base(workspace),
    )
