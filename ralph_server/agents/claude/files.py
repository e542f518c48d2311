"""The files that Claude Code is given as instructions, and the transcript that it saves."""

import contextlib
import glob
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from ralph_server.agents import program
from ralph_server.core.agent.ports import SessionContext
from ralph_server.host.fs.files import write_atomic
from ralph_server.host.settings import agent_files

ENV = {"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1"}
_NESTED = "A folder of the project may have a CLAUDE.md of its own. Read it before you work there."
GoalState = Literal["none", "active", "met"]


def instruction_options(context: SessionContext) -> list[str]:
    """Return the options that give Claude Code the instructions, and write the file they name.

    It drops them together with the repository's settings. With `ENV`, it reads the CLAUDE.md and
    the rules of an added folder. It is handed each CLAUDE.local.md, and each AGENTS.md if the
    repository has no CLAUDE.md.
    """
    workdir = context.workdir
    folders = (agent_files.repository_folders(workdir) or [workdir])[::-1]
    has_own = program.first_instruction_files(workdir, "CLAUDE.md", ".claude/CLAUDE.md")
    shared = [] if has_own else program.instruction_files(workdir, "AGENTS.md")
    texts = program.quoted([*shared, *program.instruction_files(workdir, "CLAUDE.local.md")])
    prompt = context.folder / "claude-instructions.md"
    write_atomic(prompt, "\n\n".join([_NESTED, *texts]).encode(errors="replace"))
    return [f"--append-system-prompt-file={prompt}", *(f"--add-dir={path}" for path in folders)]


def goal_state(env: Mapping[str, str], conversation: str) -> GoalState:
    """Read from the transcript how a goal stands. What cannot be read never counts as met.

    The stream looks the same whether a goal was met, judged impossible or given up.
    """
    home = Path(env.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    state: GoalState = "none"
    for path in home.glob(f"projects/*/{glob.escape(conversation)}.jsonl"):
        with contextlib.suppress(OSError), path.open("rb") as lines:
            for line in lines:
                if b'"goal_status"' in line:
                    state = _state_in(line) or state
    return state


def _state_in(line: bytes) -> GoalState | None:
    with contextlib.suppress(ValueError):
        match json.loads(line):
            case {"attachment": {"type": "goal_status", "met": True} as status}:
                # Clearing a goal is recorded as a sentinel that says "met".
                return "none" if status.get("sentinel") else "met"
            case {"attachment": {"type": "goal_status"} as status}:
                return "none" if status.get("failed") else "active"
    return None
