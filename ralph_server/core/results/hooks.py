"""Why one of the repository's git hooks does not let a commit be made."""

from typing import Literal

from ralph_server.core.base.wire import Wire

RejectedFor = Literal["files", "message", "settings", "rewrites", "old_failure", "broken"]


class Rejection(Wire):
    """A git hook's refusal of a commit."""

    hook: str
    """Such as pre-commit."""
    cause: RejectedFor
    """settings: it passes only with the commit's own changes to the hooks or their settings.
    rewrites: it never stops changing files. old_failure: it fails in the same way without the work.
    broken: it cannot run here."""
    how: str
    """Such as "failed (exit 1)"."""
    output: str = ""
    files: list[str] = []  # noqa: RUF012
    """The settings, or the files that it rewrites."""
    is_repeated: bool = False
    """The agent has had a round to answer it, and has come no further."""

    @property
    def is_hopeless(self) -> bool:
        """Whether the hook is at fault, so that no other work would pass either."""
        return self.cause == "broken" or (self.cause == "old_failure" and self.is_repeated)
