"""The harmless options of Maven and Gradle."""

import re
from collections.abc import Callable

from ralph_server.ecosystems.commands.harmless.options import NAME, Runner
from ralph_server.ecosystems.commands.harmless.place import Place

# The wrapper scripts of Maven and Gradle have a shell read their arguments again.
_JVM_TESTS = r"[\w.*#,+: -]+"


def _are_tasks(pattern: str) -> Callable[[list[str], Place], bool]:
    """With none, the build's default tasks would run."""
    return lambda tasks, _: bool(tasks) and all(re.fullmatch(pattern, task) for task in tasks)


RUNNERS = (
    Runner(
        name="maven",
        calls=("mvn", "mvnw"),
        switches=r"""-q --quiet -B --batch-mode -o --offline -e --errors -ntp -am
        -D(surefire\.)?failIfNo(Specified)?Tests=false""",
        valued={"-Dtest": _JVM_TESTS, "-pl": rf":?{NAME}([/,]{NAME})*"},
        takes=_are_tasks("test"),
    ),
    Runner(
        name="gradle",
        calls=("gradle", "gradlew"),
        switches="""-q --quiet -i --info --stacktrace --offline --no-daemon --console=plain
        --continue --fail-fast --rerun""",
        valued={"--tests": _JVM_TESTS},
        takes=_are_tasks(rf":?({NAME}:)*test"),
    ),
)
