"""Which shell commands an agent may run without asking."""

import re
import shlex
from collections.abc import Sequence

# Quoted or not: telling the two apart for every shell is not worth a wrong "yes".
_OPERATORS = re.compile(r"[;&|<>`\n\r]|\$[({\[]")


def is_allowed(command: str, checks: Sequence[str], prefixes: Sequence[str]) -> bool:
    """A check exactly as the user wrote it, or whole words of a prefix with no operator after."""
    command = command.strip().removesuffix(" 2>&1")
    if command in (allowed.strip().removesuffix(" 2>&1") for allowed in (*checks, *prefixes)):
        return True
    words = [] if _OPERATORS.search(command) else _words(command)
    return any(prefix and words[: len(prefix)] == prefix for prefix in map(_words, prefixes))


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []
