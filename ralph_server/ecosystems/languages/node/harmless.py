"""The harmless options of Node's test runners."""

from ralph_server.ecosystems.commands.harmless.options import COUNT, TEXT, KnownOptions
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.commands.harmless.runners import Runner, are_files

_NODE_SUBCOMMANDS = ("watch", "dev", "init", "bench", "typecheck", "inspect", "debug")


def _are_node_files(operands: list[str], place: Place) -> bool:
    return set(operands).isdisjoint(_NODE_SUBCOMMANDS) and are_files(operands, place)


RUNNERS = (
    Runner(
        "node:test",
        ("node --test",),
        KnownOptions(
            switches="--test-only",
            valued={
                "--test-name-pattern --test-skip-pattern": TEXT,
                "--test-reporter": "spec|tap|dot",
                "--test-concurrency --test-timeout": COUNT,
            },
        ),
        _are_node_files,
    ),
    Runner(
        "jest",
        ("jest",),
        KnownOptions(
            switches=r"""--verbose --silent -i --runInBand --ci --bail(=\d+)? --runTestsByPath
            --listTests --onlyFailures --no-coverage --coverage=false --watch(All)?=false
            --no-colors? --noStackTrace""",
            valued={"-t --testNamePattern --testPathPattern --testPathPatterns": TEXT},
        ),
        _are_node_files,
    ),
    Runner(
        "vitest",
        ("vitest run", "vitest --run"),  # Without either, it watches for changes.
        KnownOptions(
            switches=r"--run --silent --no-color --no-coverage --bail=\d+",
            valued={"-t --testNamePattern": TEXT, "--reporter": "default|verbose|dot|basic|tap"},
        ),
        _are_node_files,
        named_by="vitest",
    ),
    Runner(
        "mocha",
        ("mocha",),
        KnownOptions(
            switches="-b --bail -i --invert --recursive --exit --full-trace --no-colors?",
            valued={
                "-g --grep -f --fgrep": TEXT,
                "-R --reporter": "spec|dot|min|tap|list",
                "-t --timeout": COUNT,
            },
        ),
        _are_node_files,
    ),
)
