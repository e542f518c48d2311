"""Whether a run has a sandbox, and its policy."""

import os
import re
import shlex
from pathlib import Path

from ralph_server.agents import registry
from ralph_server.core.base.errors import Code, Mend, Refusal
from ralph_server.core.base.hints import Advice, Fact
from ralph_server.core.base.policy import Access, Places, Policy
from ralph_server.core.settings.agent_ref import AgentRef
from ralph_server.core.settings.spec import RunSpec
from ralph_server.core.state.run import RunState
from ralph_server.ecosystems import table
from ralph_server.host.processes import programs
from ralph_server.host.sandbox import denials, git_places, probe, user_places
from ralph_server.host.snapshots import surroundings
from ralph_server.host.worktrees import records
from ralph_server.verify.hidden import folder as hidden_folder

_ON = "Sandbox: on."
_OFF = "Sandbox: off, so the agent and the checks can read and write all that you can."
_LAUNCHERS = "|".join(
    table.every(
        lambda row: (
            *map(re.escape, (*row.programs.shells, *row.programs.task_runners)),
            *row.programs.shebangs,
        )
    )
)
"""Programs that only start an agent. Their folders, such as `~/.zsh`, are the user's own."""


async def choose(spec: RunSpec) -> tuple[bool, str]:
    """Return whether a run with these terms has a sandbox, and a line that tells the user."""
    if spec.sandbox == "off":
        return False, _OFF
    if not (obstacle := await probe.obstacle()):
        opened = ", ".join(map(str, _opened_by_user(spec)))
        return True, f"{_ON} Also open to writes: {opened}." if opened else _ON
    if spec.sandbox == "on":
        message = f"sandbox: it is set to on, and none can be made here. {obstacle}"
        raise Refusal(message, Code.NO_SANDBOX, Mend("sandbox"), Advice.WITHOUT_SANDBOX())
    return False, f"{_OFF} {obstacle}"


async def policy_for(state: RunState) -> Policy:
    """Return the policy for a run's checks and commands. Later entries replace earlier ones."""
    own = await _own_folders(state)
    places = {**user_places.usual(), **_tools(), **_hidden_agents(), **own.places}
    places |= _opened_by_user(state.spec)
    if tests := hidden_folder.of(state.spec):
        places = {path: access for path, access in places.items() if tests not in path.parents}
        places[tests] = "none"
    needed = own.needed.union(user_places.named("write", [user_places.CACHE]))
    told = (row.homes.variables(state.project) for row in table.ECOSYSTEMS)
    variables = {name: value for some in told for name, value in some.items()}
    return Policy(places, own.forbidden, needed, variables)


def agent_places(agent: AgentRef, folder: Path) -> Places:
    """Return what an agent gets besides: its session's folder, and its program's own state."""
    words = {word for part in agent.argv or () for word in re.findall(r"[\w-]+", part)}
    places: dict[Path, Access] = {user_places.real(folder): "write"}
    if agent.argv and not re.fullmatch(_LAUNCHERS, name := Path(agent.argv[0]).name):
        usual = (f"~/.{name}", f"{user_places.DATA}/{name}", f"{user_places.STATE}/{name}")
        opened = user_places.named("write", usual)
        places |= dict.fromkeys(opened.keys() - user_places.usual().keys(), "write")
    for name, row in registry.BACKENDS.items():
        if name == agent.backend or row.program in words:
            places |= user_places.made(row.state) | user_places.named("read", row.settings)
            places |= user_places.reserved(row.reserved)
    return places


def denial(policy: Policy | None, workdir: Path, command: str, output: str) -> Fact | None:
    """Return what to tell the user, if a command's output shows that it failed on a closed path."""
    if not (policy and (path := denials.closed_path(policy, workdir, command, output))):
        return None
    cause = f"`{command}` needs {path}, which the sandbox closes."
    if not os.path.lexists(path):
        if path.parent == user_places.real(Path.home()):
            cause += " If that is to be a file, create it first."
        else:
            path = path.parent
    return Fact(cause, Advice.OPEN_PLACE(shlex.quote(str(path))))


async def _own_folders(state: RunState) -> Policy:
    """Return the policy for the folder that the run works in, and for its repository."""
    worktree = records.at(state.workdir) if state.spec.worktree else None
    folder = worktree.root if worktree else user_places.real(state.workdir)
    around = await surroundings.survey(folder)
    repo, policy = around.repo, Policy()
    if repo and worktree:
        policy = await git_places.in_worktree(repo, around.config, worktree.branch)
    elif repo:
        policy = git_places.in_place(repo, around.config)
    if worktree:
        policy = policy.with_places({worktree.original: "read"})
    elif repo and user_places.real(Path.home()).is_relative_to(repo.top):
        policy = policy.with_places({repo.top: "read"})  # It keeps the user's dotfiles.
    return policy.with_places({folder: "write"})


def _tools() -> Places:
    """Return the tools' caches. Those of a tool that is not installed are not made."""
    places: dict[Path, Access] = {}
    for homes in (row.homes for row in table.ECOSYSTEMS):
        for program, caches in homes.caches.items():
            is_installed = programs.find(program)
            places |= (
                user_places.made(caches) if is_installed else user_places.named("write", caches)
            )
        places |= user_places.named("read", homes.settings)
    return places


def _hidden_agents() -> Places:
    """Return the agent programs' own folders, which hold their logins and other conversations."""
    return user_places.named(
        "none", (name for row in registry.BACKENDS.values() for name in row.state)
    )


def _opened_by_user(spec: RunSpec) -> dict[Path, Access]:
    """Return the places of `sandboxWrite`. One that does not exist is made as a folder."""
    paths = [
        user_places.real(spec.project / os.path.expanduser(name)) for name in spec.sandbox_write
    ]
    for path in paths:
        if not os.path.lexists(path):
            try:
                path.mkdir(parents=True)
            except OSError as error:
                message = (
                    f"sandboxWrite: {path} does not exist, and cannot be made ({error.strerror})."
                )
                raise Refusal(message, mend=Mend("sandboxWrite")) from error
    return dict.fromkeys(paths, "write")
