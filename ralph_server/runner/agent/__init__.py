"""Calling the agent and the reviewer: sessions, retries, fallbacks and permissions."""
