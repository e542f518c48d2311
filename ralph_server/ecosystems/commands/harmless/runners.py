"""Each test runner's ways to choose tests and to say more or less. A new runner is one row."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from ralph_server.ecosystems.commands.harmless.options import COUNT, PATH, TEXT, Options
from ralph_server.ecosystems.commands.harmless.place import Place

PYTHON = r"python[\d.]*"
_NAME = r"\w[\w-]*"
# The wrapper scripts of Maven and Gradle have a shell read their arguments again.
_JVM_TESTS = r"[\w.*#,+: -]+"
_NODE_SUBCOMMANDS = ("watch", "dev", "init", "bench", "typecheck", "inspect", "debug")


def _are_files(operands: list[str], place: Place) -> bool:
    """Or test ids, or parts of names. Some runners expand braces themselves."""
    names = (operand.partition("::")[0] for operand in operands)
    return all(place.holds(name) and "{" not in name for name in names)


def _are_node_files(operands: list[str], place: Place) -> bool:
    return set(operands).isdisjoint(_NODE_SUBCOMMANDS) and _are_files(operands, place)


def _are_packages(operands: list[str], place: Place) -> bool:
    """Go looks any other name up among all modules."""
    return all(re.match(r"[./]", name) for name in operands) and _are_files(operands, place)


def _are_unittests(operands: list[str], place: Place) -> bool:
    """unittest imports any dotted name that it is given, and calls what it finds there."""

    def is_ours(name: str) -> bool:
        if not re.fullmatch(r"\w+(\.\w+)*", name):
            return place.holds(name) and os.path.exists(place.resolved(name))
        top = name.partition(".")[0]
        here = any(place.holds(n) and os.path.exists(place.resolved(n)) for n in (top, f"{top}.py"))
        return here and "test" in name.removesuffix(".py").rpartition(".")[2].lower()

    return all(map(is_ours, operands[operands[:1] == ["discover"] :]))


def _are_tasks(pattern: str) -> Callable[[list[str], Place], bool]:
    """With none, the build's default tasks would run."""
    return lambda tasks, _: bool(tasks) and all(re.fullmatch(pattern, task) for task in tasks)


@dataclass(frozen=True)
class Runner:
    name: str
    """As its reports give it."""
    calls: tuple[str, ...]
    """How its commands start: a pattern for each word. The first is shown to the agent."""
    options: Options
    takes: Callable[[list[str], Place], bool] = _are_files
    """Whether it may be given these operands."""
    named_by: str = ""
    """How a check that uses it starts, if that need not be one of `calls`."""


NODE_RUNNERS = (
    Runner(
        "node:test",
        ("node --test",),
        Options(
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
        Options(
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
        Options(
            switches=r"--run --silent --no-color --no-coverage --bail=\d+",
            valued={"-t --testNamePattern": TEXT, "--reporter": "default|verbose|dot|basic|tap"},
        ),
        _are_node_files,
        named_by="vitest",
    ),
    Runner(
        "mocha",
        ("mocha",),
        Options(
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
RUNNERS = (
    Runner(
        "pytest",
        ("pytest", f"{PYTHON} -m pytest"),
        Options(
            "lqsvx",
            r"""--quiet --verbose --exitfirst --lf --last-failed --ff --failed-first --co
            --collect-only --no-header --no-summary --showlocals --full-trace --disable-warnings
            --no-cov""",
            {
                "-k -m --deselect": TEXT,
                "--ignore": PATH,
                "-r --tb --color --capture --show-capture": r"[a-zA-Z-]+",
                "--maxfail --durations": COUNT,
                "-p": "no:cacheprovider",
            },
        ),
    ),
    Runner(
        "unittest",
        ("python -m unittest", f"{PYTHON} -m unittest"),
        Options(
            "bfqv",
            "--verbose --quiet --failfast --buffer --locals",
            {"-k": TEXT, "-p --pattern": r"[\w*]*test[\w*]*\.py", "-s --start-directory -t": PATH},
        ),
        _are_unittests,
        named_by="unittest",
    ),
    *NODE_RUNNERS,
    Runner(
        "go",
        ("go test",),
        Options(
            switches="-v -short -failfast -json -race -cover",
            valued={"-run -skip -list": TEXT, "-count": r"\d{1,2}", "-timeout": r"[1-9]\d*[sm]"},
        ),
        _are_packages,
    ),
    Runner(
        "cargo",
        ("cargo test",),
        Options(
            # What follows `--` is the test program's options, among which is --logfile.
            switches="""-- -q --quiet -vv? --verbose --lib --bins --tests --doc --all-targets --all
            --workspace --no-fail-fast --no-run --offline --locked --no-?capture --show-output
            --exact --list""",
            valued={"-p --package --test --bin": _NAME, "--skip": TEXT, "--test-threads": COUNT},
        ),
    ),
    Runner(
        "ctest",
        ("ctest",),
        Options(
            switches=r"""-VV? --verbose -Q --quiet -N --output-on-failure --rerun-failed
            --stop-on-failure -j\d{1,2}""",
            valued={
                "-R --tests-regex -E --exclude-regex -L --label-regex -LE": TEXT,
                "-C": _NAME,
                "-j": r"\d{1,2}",
                "--test-dir": PATH,
            },
        ),
        lambda operands, _: not operands,
    ),
    Runner(
        "prove",
        ("prove",),
        Options("bflqQrv", "--verbose --lib --recurse --quiet --failures --nocolor", {"-I": PATH}),
    ),
    Runner(
        "maven",
        ("mvn", "mvnw"),
        Options(
            switches=r"""-q --quiet -B --batch-mode -o --offline -e --errors -ntp -am
            -D(surefire\.)?failIfNo(Specified)?Tests=false""",
            valued={"-Dtest": _JVM_TESTS, "-pl": rf":?{_NAME}([/,]{_NAME})*"},
        ),
        _are_tasks("test"),
    ),
    Runner(
        "gradle",
        ("gradle", "gradlew"),
        Options(
            switches="""-q --quiet -i --info --stacktrace --offline --no-daemon --console=plain
            --continue --fail-fast --rerun""",
            valued={"--tests": _JVM_TESTS},
        ),
        _are_tasks(rf":?({_NAME}:)*test"),
    ),
)
