"""Calls of `go test`: those to suggest, its names for tests, and its harmless options."""

import re
from pathlib import PurePosixPath

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.commands.harmless.options import TEXT, Runner, are_files
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.ecosystems.folder import Folder, inside, quoted
from ralph_server.ecosystems.syntax.source import TestFunction, posix, same_file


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


def reported_as(test: TestFunction, path: str, finding: Finding) -> bool:
    """Whether the finding is about this test, or one of its subtests."""
    package, name = re.findall(r"(?s)(?:(\S+?)::)?([^/]*)", finding.name or "")[0]
    file = finding.path
    if name != test.name:
        return False
    if not (file and file.endswith("_test.go")):
        return True
    # A report gives whole paths, and its place may be a helper in another file of the package.
    return posix(file).parent == posix(path).parent if package else same_file(file, path)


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
