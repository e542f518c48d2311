"""Any agent that speaks the Agent Client Protocol, with presets for Kimi Code and opencode."""

from ralph_server.agents.acp.backend import create

__all__ = ["create"]
