"""The harmless options of `go test`."""

import re

from ralph_server.ecosystems.commands.harmless.options import TEXT, KnownOptions
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.commands.harmless.runners import Runner, are_files


def _are_packages(operands: list[str], place: Place) -> bool:
    """Go looks any other name up among all modules."""
    return all(re.match(r"[./]", name) for name in operands) and are_files(operands, place)


RUNNERS = (
    Runner(
        "go",
        ("go test",),
        KnownOptions(
            switches="-v -short -failfast -json -race -cover",
            valued={"-run -skip -list": TEXT, "-count": r"\d{1,2}", "-timeout": r"[1-9]\d*[sm]"},
        ),
        _are_packages,
    ),
)
