"""A file being read: its lines, its limits, and the problems found in it so far."""

import re
from bisect import bisect_right
from functools import cached_property, lru_cache

from ralph_server.core.base.errors import FileProblem
from ralph_server.core.base.hints import Advice, Hint
from ralph_server.core.base.text import plural

MAX_ITEMS = 10_000
MAX_DEPTH = 20
MAX_PROBLEMS = 100
MAX_WARNINGS = 8
MAX_CONFIG_CHARS = 64 * 1024
MAX_CONTEXT_CHARS = 6000
MAX_SECTION_CHARS = 1500


@lru_cache(maxsize=1024)
def fold(key: str) -> str:
    """Return one spelling for maxTurns, max_turns and max-turns."""
    return re.sub(r"[\s_-]", "", key).lower()


class Source:
    """A file being read. Readers raise a `fault` to stop, and `report` what they can read past."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self.problems: list[FileProblem] = []
        self.doubts: list[tuple[int, str]] = []

    @cached_property
    def starts(self) -> list[int]:
        """The offset of each line."""
        return [0, *(end.end() for end in re.finditer(r"\r\n?|\n", self.text))]

    def line_at(self, offset: int) -> int:
        """Return the line of an offset, counted from 1."""
        return bisect_right(self.starts, offset)

    def fault(self, line: int, cause: str, hint: Hint | None = None) -> FileProblem:
        """Return a problem at a line, to be raised."""
        return FileProblem(self.name, line, cause, hint)

    def report(self, line: int, cause: str) -> None:
        """Record a problem. Past the limit, the first is raised."""
        if len(self.problems) >= MAX_PROBLEMS:
            raise self.problems[0]
        self.problems.append(self.fault(line, cause))

    def warn(self, line: int, cause: str) -> None:
        """Record that something looks like a task and is not worked. That stops no run."""
        self.doubts.append((line, cause))

    def warnings(self) -> tuple[str, ...]:
        """Return the first few warnings as `name:line: cause`."""
        ordered = sorted(self.doubts)
        shown = [f"{self.name}:{line}: {cause}" for line, cause in ordered[:MAX_WARNINGS]]
        if rest := ordered[MAX_WARNINGS:]:
            more = plural(len(rest), "more warning")
            shown.append(f"{self.name}:{rest[0][0]}: and {more}, from this line on.")
        return tuple(shown)

    def raise_first(self) -> None:
        """Raise the recorded problem that is highest in the file, if there is one."""
        if self.problems:
            raise min(self.problems, key=lambda problem: problem.line)

    def too_deep(self, line: int) -> FileProblem:
        """Return the problem of nesting past the limit."""
        return self.fault(line, f"this is nested more than {MAX_DEPTH} levels deep. Flatten it.")

    def require_room(self, count: int, line: int) -> None:
        """Refuse a plan whose items number more than the limit."""
        if count > MAX_ITEMS:
            cause = f"a plan may have up to {MAX_ITEMS:,} items."
            raise self.fault(line, cause, Advice.SPLIT_PLAN())

    def require_unfenced(self) -> None:
        """Refuse data that was pasted with its Markdown fence."""
        if fence := re.match(r"\s*+```", self.text):
            cause = "this is a Markdown code fence. Remove it and the one that closes it."
            raise self.fault(self.line_at(fence.end()), cause)

    def require_config_size(self) -> None:
        """Refuse a file that is too large for settings."""
        if len(self.text) > MAX_CONFIG_CHARS:
            raise self.fault(1, "the file is larger than 64 KB, the limit for settings.")
