"""A new line of source that seems written for the tests, not for the task."""

from ralph_server.core.base.wire import Wire


class Flag(Wire):
    path: str
    """Relative to the workspace, with forward slashes."""
    line: int
    """From 1, in the file as it is now."""
    why: str
    """What the line does, such as "compares with 617, which is found only in tests"."""
