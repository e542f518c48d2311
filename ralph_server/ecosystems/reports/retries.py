"""Whether a runner's call tries a failed test again, or tests something else with it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

_INCIDENTAL = re.compile(
    r"npm_|MAKE|NEXTEST|__NEXTEST|(?:_|SHLVL|PATH|OLDPWD|NODE_OPTIONS|GOCOVERDIR)$"
)
_FAILED_TESTS = re.compile(
    r"--(?:lf|last-failed|ff|failed-first|onlyFailures|only-failures|rerun-failed|state=\S+)"
)
# Options that choose among the tests, or say how to run and print them, with and without a value.
_VALUED = re.compile(
    r"-[kntg]|--(?:lfnf|last-failed-no-failures|deselect|maxfail|tb|numprocesses|junit-?xml|grep"
    r"|testNamePattern|test-name-pattern|reporter|color|log-level|log-cli-level)"
)
_SWITCH = re.compile(
    rf"{_FAILED_TESTS.pattern}|-[qvxslf]+|-r[a-zA-Z]+|-n\w+|(?:{_VALUED.pattern})=.*|--(?:quiet"
    r"|verbose|exitfirst|failfast|bail|showlocals|runInBand|cov-append|cache-clear)"
)


def asks_for_failed_tests(words: Sequence[str]) -> bool:
    """Return whether a command has a runner's option for the tests that failed last time."""
    return any(map(_FAILED_TESTS.fullmatch, words))


@dataclass(frozen=True)
class Setup:
    """What one call of a runner was given, as far as its report tells."""

    variant: object = None
    argv: Sequence[str] = ()
    cwd: str = ""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)

    def retries(self, earlier: "Setup", file: str) -> bool:
        """Return whether the two differ only in which tests they run, and in what they print.

        `file` is the test's, as an absolute path. An unknown option counts as a difference.
        """
        return self is earlier or (
            (self.variant, self.cwd) == (earlier.variant, earlier.cwd)
            and list(self._settings(file)) == list(earlier._settings(file))
            and not self._other_variables(earlier)
        )

    def beside(self, other: "Setup") -> str:
        """Return the arguments and the names of the variables that tell this from the other."""
        words = [word for word in self.argv if word not in other.argv]
        first = self.argv.index(words[0]) if words else 0
        if first and self.argv[first - 1].startswith("-") and not words[0].startswith("-"):
            words.insert(0, self.argv[first - 1])
        return " ".join([*(f"${name}" for name in self._other_variables(other)), *words])

    def _other_variables(self, other: "Setup") -> list[str]:
        names = {name for name, _ in self.env.items() ^ other.env.items()}
        return sorted(name for name in names if not _INCIDENTAL.match(name))

    def _settings(self, file: str) -> Iterator[str]:
        words = iter(self.argv)
        for word in words:
            path = os.path.normpath(os.path.join(self.cwd, word.partition("::")[0]))
            if _VALUED.fullmatch(word):
                next(words, None)
            elif not (_SWITCH.fullmatch(word) or f"{file}{os.sep}".startswith(path + os.sep)):
                yield word
