"""Keep a coding agent working until your own checks pass."""

import importlib
from typing import TYPE_CHECKING

from ralph_server.version import __version__

if TYPE_CHECKING:
    from ralph_server.agents.custom import AgentReply, AgentRequest, CustomAgent
    from ralph_server.api.config import (
        AgentConfig,
        CompletionCriteria,
        LoopState,
        ModelConfig,
        RalphConfig,
        RalphVerifyConfig,
    )
    from ralph_server.api.runner import Agent, RalphResult, RalphRunner, Runners, Task
    from ralph_server.core.base.errors import Refusal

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
        for home in ("api.config", "agents.custom", "api.runner"):
            module = importlib.import_module(f"{__name__}.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
