"""Checks to offer the user, read from the project's files. They are never run unasked."""

import os
from pathlib import Path, PurePosixPath

from ralph_server.core.test_functions import TestFunction, language_of
from ralph_server.host.projects import compiled, guides, node, python
from ralph_server.host.projects.folder import Folder

_MAX_SUGGESTIONS = 8
_SINGLE_TEST = {
    "python": python.single_test,
    "javascript": node.single_test,
    "go": compiled.single_go_test,
    "rust": compiled.single_rust_test,
}


def suggest_checks(workspace: Path) -> list[str]:
    """Best first: what a plan names, then test commands, then linters."""
    folder = Folder(workspace)
    found = [
        *guides.validation_commands(folder),
        *python.tests(folder),
        *node.tests(folder),
        *compiled.tests(folder),
        *compiled.make_targets(folder, "test", "tests", "check"),
        *guides.mentioned_tests(folder),
        *python.linters(folder),
        *node.linters(folder),
        *compiled.make_targets(folder, "lint"),
    ]
    return list(dict.fromkeys(found))[:_MAX_SUGGESTIONS]


def single_test_check(workspace: Path, path: str, test: TestFunction) -> str | None:
    """The command that runs only this test, from the workspace. `path` is relative to it."""
    file = PurePosixPath(path.replace(os.sep, "/"))
    language = language_of(path)
    if language is None or file.is_absolute() or ".." in file.parts:
        return None
    return _SINGLE_TEST[language](Folder(workspace), file, test)
