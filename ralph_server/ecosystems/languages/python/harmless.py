"""The harmless options of pytest and unittest."""

import os
import re

from ralph_server.ecosystems.commands.harmless.options import COUNT, PATH, TEXT, KnownOptions
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.commands.harmless.runners import PYTHON, Runner


def _are_unittests(operands: list[str], place: Place) -> bool:
    """unittest imports any dotted name that it is given, and calls what it finds there."""

    def is_ours(name: str) -> bool:
        if not re.fullmatch(r"\w+(\.\w+)*", name):
            return place.holds(name) and os.path.exists(place.resolved(name))
        top = name.partition(".")[0]
        here = any(place.holds(n) and os.path.exists(place.resolved(n)) for n in (top, f"{top}.py"))
        return here and "test" in name.removesuffix(".py").rpartition(".")[2].lower()

    return all(map(is_ours, operands[operands[:1] == ["discover"] :]))


RUNNERS = (
    Runner(
        "pytest",
        ("pytest", f"{PYTHON} -m pytest"),
        KnownOptions(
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
        KnownOptions(
            "bfqv",
            "--verbose --quiet --failfast --buffer --locals",
            {"-k": TEXT, "-p --pattern": r"[\w*]*test[\w*]*\.py", "-s --start-directory -t": PATH},
        ),
        _are_unittests,
        named_by="unittest",
    ),
)
