"""Codex, over the JSON-RPC protocol of `codex app-server`."""

from ralph_server.agents.codex.backend import create

__all__ = ["create"]
