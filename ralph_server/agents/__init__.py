"""The backends that do the work, each behind the ports of `core.agent.ports`."""
