"""Codex, over the JSON-RPC protocol of `codex app-server`."""
