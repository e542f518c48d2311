"""Calls of `go test`: those to suggest, and its harmless options."""

import re
from pathlib import PurePosixPath

from ralph_server.ecosystems.commands.harmless.options import TEXT, Runner, are_files
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.folder import Folder, inside, quoted
from ralph_server.ecosystems.syntax.source import TestFunction


def tests(folder: Folder) -> list[str]:
    """Returns the command for the project's tests."""
    return ["go test ./..."] if folder.has("go.mod") else []


def single_test(root: Folder, file: PurePosixPath, test: TestFunction) -> str:
    """Returns the command that runs only this test."""
    home = root.nearest(file, "go.mod")
    package = file.parent.relative_to(home)
    pattern = quoted(f"^{test.name}$")
    return inside(
        home, f"go test -run {pattern} {quoted(f'./{package}' if package.parts else '.')}"
    )


def _are_packages(operands: list[str], place: Place) -> bool:
    """Go looks any other name up among all modules."""
    return all(re.match(r"[./]", name) for name in operands) and are_files(operands, place)


RUNNERS = (
    Runner(
        name="go",
        calls=("go test",),
        switches="-v -short -failfast -json -race -cover",
        valued={"-run -skip -list": TEXT, "-count": r"\d{1,2}", "-timeout": r"[1-9]\d*[sm]"},
        takes=_are_packages,
    ),
)
