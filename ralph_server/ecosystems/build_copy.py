"""A copy of a project, as a language's build tools are shown it."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ralph_server.core.agent.ports import Environment
from ralph_server.core.base.errors import Refusal

Words = Mapping[str, Sequence[str]]
"""Each check with its words, and those of the scripts and recipes that it runs."""


@dataclass(frozen=True)
class Copy:
    """A checkout or a worktree in which checks are about to run."""

    original: Path
    root: Path
    private: Path
    """The folder in which all is this copy's alone: `root`, or one around it."""
    environment: Environment
    files: Sequence[Path]
    """Its build files."""
    checks: Words

    def path(self, word: str) -> Path:
        """Return the real path that a word of a check would name in the copy."""
        return Path(os.path.realpath(self.environment.workdir / self.expanded(word)))

    def expanded(self, word: str) -> str:
        """Return a word with the values of its variables. An unknown one stays as it is."""
        known = self.environment.variables
        return re.sub(r"\$\{?(\w+)\}?", lambda use: known.get(use[1], use[0]), word)

    def require_own(self, folder: Path, advice: str) -> None:
        """Refuse a build folder that is not this copy's alone."""
        if not folder.resolve().is_relative_to(self.private):
            raise Refusal(
                f"The checks build in {folder.resolve()}, so a copy would use your build and not "
                f"its own. {advice}"
            )
