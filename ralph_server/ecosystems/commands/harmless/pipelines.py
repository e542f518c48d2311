"""Whether every command of a pipeline is harmless."""

from ralph_server.core.base.shell import Word
from ralph_server.ecosystems.commands.harmless import reading
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.commands.harmless.testing import Checks, runs_tests

_READERS = {
    "ls": reading.ls,
    "head": reading.head_or_tail,
    "tail": reading.head_or_tail,
    "grep": reading.grep,
    "git": reading.git,
}


def is_harmless(stages: list[list[Word]], place: Place, checks: Checks) -> bool:
    """Whether each command only reads the workspace, or runs the tests that the checks run."""
    return all(_passes(words, place, checks, piped=at > 0) for at, words in enumerate(stages))


def _passes(words: list[Word], place: Place, checks: Checks, *, piped: bool) -> bool:
    if place.folder == place.workspace and not piped and words in checks.written:
        return True
    arguments = place.arguments(words)
    if arguments is None or words[0].is_glob:
        return False
    if reader := _READERS.get(arguments[0]):
        return reader(arguments[1:], place, piped)
    return runs_tests(arguments, place, checks)
