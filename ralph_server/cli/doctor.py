"""`doctor`: what is installed, what it can do, and what a run here would use."""

import os
import re
import sys
from pathlib import Path

import anyio
from rich.filesize import decimal

from ralph_server.agents import registry
from ralph_server.cli.arguments import CommandCall, command
from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import inert, one_line
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.core.settings.spec import GOAL_TURNS
from ralph_server.core.view import log_lines
from ralph_server.ecosystems.commands.suggestions import suggest_checks
from ralph_server.host.checkouts import pool
from ralph_server.host.processes import process, programs
from ralph_server.host.processes.capture import Capture
from ralph_server.host.sandbox import bubblewrap, probe
from ralph_server.host.secrets.redactor import mask_message
from ralph_server.host.snapshots import git
from ralph_server.host.storage import places, run_folders
from ralph_server.host.threads import computed
from ralph_server.host.worktrees import removal
from ralph_server.runner import sandbox
from ralph_server.runner.agent.preflight import choose_backends
from ralph_server.service.input.flags import FLAGS
from ralph_server.service.input.resolve import resolve
from ralph_server.version import __version__

_VARIABLES = {
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"),
    "ollama": ("OLLAMA_HOST",),
}


@command(*(flag for flag in FLAGS if flag.field in ("agent", "baseUrl", "workspace", "flow")))
def doctor(call: CommandCall) -> int:
    """Print what is installed, and exit 1 if a run could not start here. It calls no model."""
    return 0 if anyio.run(_examine, call) else 1


async def _examine(call: CommandCall) -> bool:
    state, config = places.state_dir(), places.user_config()
    existing = next(folder for folder in (state, *state.parents) if folder.exists())
    writable = existing.is_dir() and os.access(existing, os.W_OK)
    _say(f"ralph-server {__version__}, Python {sys.version.split()[0]}")
    no_git = "git is missing or does not work: no run can start without it"
    _say((git.find() and await _version("git")) or no_git)
    obstacle = await probe.obstacle()
    _say(
        f"Sandbox: none. {obstacle}"
        if obstacle
        else f"Sandbox: {await _version(bubblewrap.PROGRAM)}"
    )
    _say(f"State: {state}" + ("" if writable else " (not writable: set RALPH_SERVER_STATE_DIR)"))
    _say(f"Config: {config}" + ("" if config.exists() else " (none)") + "\n\nAgents")
    for name, row in registry.BACKENDS.items():
        _say(f"  {name:<10} {row.title}: {await _describe_agent(name, row)}")
    await _list_worktrees()
    await _list_checkouts()
    return await _describe_run(call) and writable


def _say(text: str) -> None:
    print(inert(text), flush=True)


async def _version(program: str) -> str | None:
    if not programs.find(program):
        return None
    argv = [program, "--version"]
    output, noise = Capture(1000), Capture(1000)
    try:
        await process.run(argv, cwd=Path.cwd(), stdout=output.feed, stderr=noise.feed, timeout=30)
    except OSError as error:
        return f"cannot start ({error.strerror})"
    return one_line(output.text() or noise.text(), 60) or "installed"


async def _describe_agent(name: str, row: registry.Row) -> str:
    if row.program is None:
        states = (f"{v} {'set' if os.environ.get(v) else 'unset'}" for v in _VARIABLES[name])
        return f"{', '.join(states)}\n{'':13}conversation, own goal, tokens"
    version = await _version(row.program)
    if version is None:
        return f"not installed ({row.install})"
    if row.tested not in re.findall(r"\d+(?:\.\d+)+", version):
        version += f". Warning: only {row.tested} is tested"
    features = registry.create(AgentRef(name), registry.Access()).features
    known = {
        "conversation": features.conversation,
        "own goal": features.goal,
        "tokens": features.tokens,
        "dollars": features.dollars,
    }
    names = (name for name, has in known.items() if has)
    return f"{version}\n{'':13}{', '.join(names)}"


async def _list_worktrees() -> None:
    ways = {usage: way for usage in await removal.usage() if (way := _way_to_free(usage))}
    if ways:
        _say(f"\nWorktrees: {decimal(sum(usage.size for usage in ways))}")
    for usage, way in ways.items():
        worktree = usage.worktree
        what = f"{worktree.branch} of {worktree.project}" if worktree else "of no worktree run"
        size = decimal(usage.size) if usage.root.exists() else "deleted"
        _say(f"  {size:>9}  {what}. To free it: {way}")


async def _list_checkouts() -> None:
    sizes = {place: await computed(removal.size_of, place.folder) for place in pool.every()}
    if sizes:
        total = decimal(sum(sizes.values()))
        _say(f"\nCheckouts: {total}. One that no run is using can be deleted")
    for place, size in sizes.items():
        _say(f"  {decimal(size):>9}  {place.folder}, of {place.read().project or 'no project'}")


def _way_to_free(usage: removal.DiskUsage) -> str | None:
    """A kill can leave a worktree that never had a run."""
    if usage.worktree and (runs := run_folders.last_in(usage.worktree.workdir)):
        return f"ralph-server discard --run {runs[0].name}"
    return f"delete {usage.root}" if usage.root.exists() else None


async def _describe_run(call: CommandCall) -> bool:
    """Print the terms of a run here, and return whether it could start."""
    _say("\nA run here")
    try:
        resolved = await resolve(call.terminal, call.fields | {"objective": "-"}, GOAL_TURNS)
        spec = resolved.spec
        lines = log_lines.start_message(spec, None).splitlines()
        cautions = (await choose_backends(spec, names_tokens=resolved.names_tokens)).cautions
        lines.append((await sandbox.choose(spec))[1])
    except Refusal as refusal:
        _say(mask_message(f"  would be refused. {refusal}"))
        return False
    lines += [f"Warning: {caution.worded('terminal')}" for caution in cautions]
    lines += [f"Suggested check: {check}" for check in suggest_checks(spec.project)]
    _say(mask_message("\n".join(f"  {line}" for line in lines)))
    return True
