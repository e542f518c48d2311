"""Claude Code, over its stream-json protocol."""

from ralph_server.agents.claude.backend import create

__all__ = ["create"]
