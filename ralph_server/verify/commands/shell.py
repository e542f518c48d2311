"""The programs that a command line runs, without the wrappers around them."""

import posixpath
import re
from collections.abc import Iterator

from ralph_server.core.base.shell import commands_in
from ralph_server.ecosystems import table

SHELLS = table.every(lambda row: row.programs.shells)
_WRAPPERS = table.every(lambda row: row.programs.wrappers)
_TAKE_A_VALUE = table.every(lambda row: row.programs.wrapper_options)
_UNWRAPPERS = [row.programs.unwrap for row in table.ECOSYSTEMS if row.programs.unwrap]
# A variable, or a wrapper's option, duration or signal.
_PREFIX = re.compile(r"\w+=.*|-.*|[\d.]+[smhd]?|(SIG)?(KILL|TERM|INT|QUIT|ABRT)", re.S)


def simple_commands(command: str) -> Iterator[list[str]]:
    """Yields the words of each program that the line runs, without redirections."""
    for words in commands_in(command):
        yield from _unwrapped(words)


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    """The command itself, without the variables, wrappers or shell around it."""
    while words and words[0] != "." and (words[0] in _WRAPPERS or _PREFIX.fullmatch(words[0])):
        words = words[2 if words[0] in _TAKE_A_VALUE else 1 :]
    program = posixpath.basename(words[0]) if words else ""
    if program in SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):
        yield from simple_commands(words[2])
    elif words:
        yield next(filter(None, (unwrap(words) for unwrap in _UNWRAPPERS)), words)
