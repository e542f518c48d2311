"""The harmless options of Maven and Gradle."""

import re
from collections.abc import Callable

from ralph_server.ecosystems.commands.harmless.options import KnownOptions
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.commands.harmless.runners import NAME, Runner

# The wrapper scripts of Maven and Gradle have a shell read their arguments again.
_JVM_TESTS = r"[\w.*#,+: -]+"


def _are_tasks(pattern: str) -> Callable[[list[str], Place], bool]:
    """With none, the build's default tasks would run."""
    return lambda tasks, _: bool(tasks) and all(re.fullmatch(pattern, task) for task in tasks)


RUNNERS = (
    Runner(
        "maven",
        ("mvn", "mvnw"),
        KnownOptions(
            switches=r"""-q --quiet -B --batch-mode -o --offline -e --errors -ntp -am
            -D(surefire\.)?failIfNo(Specified)?Tests=false""",
            valued={"-Dtest": _JVM_TESTS, "-pl": rf":?{NAME}([/,]{NAME})*"},
        ),
        _are_tasks("test"),
    ),
    Runner(
        "gradle",
        ("gradle", "gradlew"),
        KnownOptions(
            switches="""-q --quiet -i --info --stacktrace --offline --no-daemon --console=plain
            --continue --fail-fast --rerun""",
            valued={"--tests": _JVM_TESTS},
        ),
        _are_tasks(rf":?({NAME}:)*test"),
    ),
)
