"""Calls of the test runners that a run's checks use."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ralph_server.core.base.shell import Word, texts
from ralph_server.ecosystems import table
from ralph_server.ecosystems.commands.harmless.options import Runner, parse, words_after
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.languages.node import commands as node

_RUNNERS = [runner for row in table.ECOSYSTEMS for runner in row.programs.harmless()]
_PROJECT_PROGRAM = r"(\./)?((\.?venv/bin|node_modules/\.bin)/[^/]+|gradlew|mvnw)"
# Without its file, a launcher would download the runner or set up an environment.
_LAUNCHERS = {
    "uv run": "uv.lock",
    "poetry run": "poetry.lock",
    "pdm run": "pdm.lock",
    "pipenv run": "Pipfile.lock",
    **dict.fromkeys(("npx", "npx --no --", "pnpm exec", "yarn"), "node_modules/.bin/{}"),
}
_SCRIPT_CALLS = ("npm|pnpm|yarn test", "npm|pnpm|yarn run test")


@dataclass(frozen=True)
class Checks:
    """What a run's checks show of the project's test runners."""

    written: Sequence[list[Word]]
    """The words of each check that is a single command."""
    programs: Sequence[list[str]]
    """The words of each program in any check, without the variables and wrappers before it."""
    observed: Collection[str]
    """The runners that have reported."""

    def runners(self) -> list[Runner]:
        """Returns the runners that a check names or that have reported."""
        return [r for r in _RUNNERS if r.name in self.observed or self._name(r)]

    def script_managers(self) -> list[str]:
        """Returns the package managers whose test script is a check, as in `npm test`."""
        calls = (words for words in self.programs if words_after(words, _SCRIPT_CALLS) is not None)
        return list(dict.fromkeys(words[0] for words in calls))

    def own_starts(self, runner: Runner) -> Iterator[list[str]]:
        """How the checks start it, up to its program: `env A=1 uv run --extra x pytest`."""
        for words in map(texts, self.written) if self._name(runner) else ():
            for at in range(len(words)):
                if words_after(words[at:], runner.calls) is not None:
                    yield words[: at + 1]
                    break

    def _name(self, runner: Runner) -> bool:
        calls = (runner.named_by,) if runner.named_by else runner.calls
        return any(words_after(words, calls) is not None for words in self.programs)


def runs_tests(words: list[str], place: Place, checks: Checks) -> bool:
    """Whether the words start one of the checks' runners, with harmless options only."""
    if (
        words[0] in checks.script_managers()
        and (rest := words_after(words, _SCRIPT_CALLS)) is not None
    ):
        if words[0] == "npm" and rest and rest.pop(0) != "--":
            return False  # The options are npm's own.
        behind = [runner for runner in node.RUNNERS if runner.name in checks.observed]
        return not rest or (bool(behind) and all(_accepts(r, rest, place) for r in behind))
    for runner in checks.runners():
        starts = [len(own) - 1 for own in checks.own_starts(runner) if words[: len(own)] == own]
        for at in (*starts, *_usual_starts(words, place)):
            rest = words_after(words[at:], runner.calls)
            if rest is not None and _accepts(runner, rest, place):
                return True
    return False


def _usual_starts(words: list[str], place: Place) -> Iterator[int]:
    """Where a runner's program may stand among the words."""
    program = words[0].removeprefix(f"{place.workspace}/")
    if "/" not in words[0] or re.fullmatch(_PROJECT_PROGRAM, program):
        yield 0
    for launcher, file in _LAUNCHERS.items():
        at = len(launcher.split())
        if words[:at] == launcher.split() and words[at:] and "/" not in words[at]:
            needed = file.format(words[at])
            if any(os.path.exists(folder / needed) for folder in place.upwards()):
                yield at


def _accepts(runner: Runner, words: list[str], place: Place) -> bool:
    given = parse(words, runner)
    # A runner may read the name of a folder that is not there as that of an installed module.
    return (
        given is not None
        and all(map(place.has, given.paths))
        and place.holds(".")
        and runner.takes(given.operands, place)
    )
