"""Keep a coding agent working until your own checks pass."""

import importlib
from typing import TYPE_CHECKING

from ralph_server.version import __version__

if TYPE_CHECKING:
    from ralph_server.agents.custom import AgentReply, AgentRequest, CustomAgent
    from ralph_server.core.errors import Refusal
    from ralph_server.runner.api import Agent, RalphResult, RalphRunner, Runners, Task
    from ralph_server.runner.config import (
        AgentConfig,
        CompletionCriteria,
        LoopState,
        ModelConfig,
        RalphConfig,
        RalphVerifyConfig,
    )

__all__ = [
    "Agent",
    "AgentConfig",
    "AgentReply",
    "AgentRequest",
    "CompletionCriteria",
    "CustomAgent",
    "LoopState",
    "ModelConfig",
    "RalphConfig",
    "RalphResult",
    "RalphRunner",
    "RalphVerifyConfig",
    "Refusal",
    "Runners",
    "Task",
    "__version__",
]


def __getattr__(name: str) -> object:
    # Loaded at first use, so that starting the server does not pay for the Python API.
    if name in __all__:
        for home in ("runner.config", "agents.custom", "runner.api"):
            module = importlib.import_module(f"{__name__}.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
