"""`doctor`: what is installed, what it can do, and what a run here would use."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from rich.filesize import decimal

from ralph_server.agents import registry
from ralph_server.cli import arguments
from ralph_server.cli.terminal import Terminal, with_goals
from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import inert, one_line
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.core.settings.spec import GOAL_TURNS
from ralph_server.core.view import log_lines
from ralph_server.ecosystems.commands.suggestions import suggest_checks
from ralph_server.host.processes import process, programs
from ralph_server.host.processes.capture import Capture
from ralph_server.host.snapshots import git
from ralph_server.host.storage import places, run_folders
from ralph_server.host.worktrees import removal
from ralph_server.runner.agent.preflight import choose_backends
from ralph_server.service.input import resolve
from ralph_server.service.input.flags import FLAGS
from ralph_server.service.service import GoalService
from ralph_server.version import __version__

_VARIABLES = {
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"),
    "ollama": ("OLLAMA_HOST",),
}


def doctor(words: Sequence[str]) -> int:
    """Exits 1 if a run could not start here. It calls no model."""
    flags = [flag for flag in FLAGS if flag.field in ("agent", "baseUrl", "workspace", "flow")]
    fields = arguments.read("doctor", words, flags)

    async def work(goals: GoalService) -> int:
        state = places.state_dir()
        existing = next(folder for folder in (state, *state.parents) if folder.exists())
        writable = existing.is_dir() and os.access(existing, os.W_OK)
        _say(f"ralph-server {__version__}, Python {sys.version.split()[0]}")
        no_git = "git is missing or does not work: no run can start without it"
        _say((git.find() and await _version("git")) or no_git)
        _say(
            f"State: {state}" + ("" if writable else " (not writable: set RALPH_SERVER_STATE_DIR)")
        )
        config = places.user_config()
        _say(f"Config: {config}" + ("" if config.exists() else " (none)") + "\n\nAgents")
        for name, row in registry.BACKENDS.items():
            _say(f"  {name:<10} {row.title}: {await _agent(name, row)}")
        await _worktrees()
        return 0 if await _a_run_here(goals, fields) and writable else 1

    return with_goals(Terminal(), work)


def _say(text: str) -> None:
    print(inert(text), flush=True)


async def _version(program: str) -> str | None:
    if not programs.find(program):
        return None
    output, noise = Capture(1000), Capture(1000)
    try:
        await process.run(
            [program, "--version"],
            cwd=Path.cwd(),
            stdout=output.feed,
            stderr=noise.feed,
            timeout=30,
        )
    except OSError as error:
        return f"cannot start ({error.strerror})"
    return one_line(output.text() or noise.text(), 60) or "installed"


async def _agent(name: str, row: registry.Row) -> str:
    if row.program is None:
        states = (f"{v} {'set' if os.environ.get(v) else 'unset'}" for v in _VARIABLES[name])
        return f"{', '.join(states)}\n{'':13}conversation, own goal, tokens"
    version = await _version(row.program)
    if version is None:
        return f"not installed ({row.install})"
    if row.tested not in re.findall(r"\d+(?:\.\d+)+", version):
        version += f". Warning: only {row.tested} is tested"
    features = registry.create(AgentRef(name), registry.Access()).features
    names = {"goal": "own goal"}
    return f"{version}\n{'':13}" + ", ".join(
        names.get(k, k) for k, has in vars(features).items() if has
    )


async def _worktrees() -> None:
    found = {one: way for one in await removal.usage() if (way := _way_to_free(one))}
    if found:
        _say(f"\nWorktrees: {decimal(sum(one.size for one in found))}")
    for one, way in found.items():
        known = one.worktree
        what = f"{known.branch} of {known.project}" if known else "of no known run"
        size = decimal(one.size) if one.root.exists() else "deleted"
        _say(f"  {size:>9}  {what}. To free it: {way}")


def _way_to_free(one: removal.Usage) -> str | None:
    """A kill can leave a worktree that never had a run."""
    if one.worktree and (runs := run_folders.last_in(one.worktree.workdir)):
        return f"ralph-server discard --run {runs[0].name}"
    return f"delete {one.root}" if one.root.exists() else None


async def _a_run_here(goals: GoalService, fields: dict[str, object]) -> bool:
    _say("\nA run here")
    try:
        spec = (await resolve.resolve(goals.frontend, fields | {"objective": "-"}, GOAL_TURNS)).spec
        lines = [*log_lines.start_message(spec, None).splitlines()]
        lines += [
            f"Warning: {fact.worded('terminal')}" for fact in (await choose_backends(spec)).cautions
        ]
    except Refusal as refusal:
        _say(f"  would be refused. {refusal}")
        return False
    lines += [f"Suggested check: {check}" for check in suggest_checks(spec.project)]
    _say("\n".join(f"  {line}" for line in lines))
    return True
