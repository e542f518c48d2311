"""Asking the user whether a run's agents may use the repository's own settings."""

from pathlib import Path

from ralph_server.host.settings import agent_files
from ralph_server.runner.agent.preflight import Backends
from ralph_server.service.frontend import Frontend
from ralph_server.service.input.resolve import ALLOW

WITHOUT = "Run without them"


async def confirm(frontend: Frontend, backends: Backends, project: Path, workdir: Path) -> None:
    """Ask about the settings that are new or have changed. Only a yes is remembered."""
    found = agent_files.find(backends.repository_settings, project, workdir)
    if not (new := agent_files.unconfirmed(project, found)):
        return
    question = (
        "This repository has settings for the agent, which can run programs and send model calls "
        f"elsewhere. New or changed: {agent_files.describe(new)}. Allow them in {project.name}?"
    )
    if await frontend.choose(question, [ALLOW, WITHOUT], "Allow these settings?") == ALLOW:
        agent_files.remember(project, new)
