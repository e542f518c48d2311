"""Checks to offer the user, read from the project's files. They are never run unasked."""

import os
from pathlib import Path, PurePosixPath

from ralph_server.ecosystems import table
from ralph_server.ecosystems.commands import guides
from ralph_server.ecosystems.folder import Folder
from ralph_server.ecosystems.syntax.source import TestFunction

_MAX_SUGGESTIONS = 8


def suggest_checks(workspace: Path) -> list[str]:
    """Returns checks, best first: what a plan names, then test commands, then linters."""
    folder = Folder(workspace)
    found = [
        *guides.validation_commands(folder),
        *table.every(
            lambda row: (
                row.suggestions.suggest_tests(folder) if row.suggestions.suggest_tests else ()
            )
        ),
        *guides.mentioned_tests(folder),
        *table.every(
            lambda row: (
                row.suggestions.suggest_linters(folder) if row.suggestions.suggest_linters else ()
            )
        ),
    ]
    return list(dict.fromkeys(found))[:_MAX_SUGGESTIONS]


def single_test_check(workspace: Path, path: str, test: TestFunction) -> str | None:
    """The command that runs only this test, from the workspace. `path` is relative to it."""
    file = PurePosixPath(path.replace(os.sep, "/"))
    row = table.row_of(path)
    if not (row and row.suggestions.single_test) or file.is_absolute() or ".." in file.parts:
        return None
    return row.suggestions.single_test(Folder(workspace), file, test)
