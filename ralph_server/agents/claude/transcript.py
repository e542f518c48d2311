"""How a goal stands, from Claude Code's saved transcript.

Its stream looks the same whether a goal was met, judged impossible or given up.
"""

import contextlib
import glob
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

GoalState = Literal["none", "active", "met"]


def goal_state(env: Mapping[str, str], conversation: str) -> GoalState:
    """A transcript that cannot be found or understood never counts as met."""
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
