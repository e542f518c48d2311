"""The flows, as data over the one inner loop."""

from dataclasses import dataclass
from typing import Literal

FlowName = Literal["stateful_ralph", "ralph_loop", "continue_loop", "goal", "rlar"]


@dataclass(frozen=True)
class Flow:
    """What the agent is sent each round, and in which conversation."""

    about: str
    one_conversation: bool
    """The worker's conversation lasts for the whole run."""
    repeats_task: bool = True
    """A conversation that has answered the task is sent it again."""
    memory: bool = True
    """A new conversation is told about earlier rounds."""
    as_goal: bool = False
    """The task is set as the backend's own goal."""
    reviewed: bool = False
    """A reviewer's approval is the claim."""


FLOWS: dict[FlowName, Flow] = {
    "stateful_ralph": Flow("One conversation, sent the task every round", one_conversation=True),
    "ralph_loop": Flow("A new conversation each round, from memory", one_conversation=False),
    "continue_loop": Flow(
        "One conversation, nudged to go on", one_conversation=True, repeats_task=False
    ),
    "goal": Flow(
        "The agent's own goal feature, restarted until the checks pass",
        one_conversation=False,
        memory=False,
        as_goal=True,
    ),
    "rlar": Flow(
        "A worker, and a separate reviewer that must approve", one_conversation=True, reviewed=True
    ),
}
