"""Given what has changed, which checks must be run again, and with which files put back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ralph_server.core.guard import mixed
from ralph_server.core.guard.protection import Protection
from ralph_server.core.guard.reach import reach_of
from ralph_server.core.history import Change


@dataclass
class Comparison:
    protected: list[Change]
    """The changes to files that are protected, wholly or in part."""
    with_all: list[str] = field(default_factory=list)
    """Checks to run with all of those put back."""
    with_config: list[str] = field(default_factory=list)
    """Linters. Tidying a test file may be the very task, so only their settings go back."""
    agent_tests: list[str] = field(default_factory=list)
    """Checks whose only tests are the agent's, so that there is nothing to compare with."""


def compare(
    changes: Sequence[Change],
    at_start: Collection[str],
    commands: Sequence[str],
    protection: Protection,
    workspace: str,
) -> Comparison:
    added = {change.path for change in changes if change.before is None}
    changed = {change.path for change in changes}
    files = {*at_start, *added}
    reaches = {command: reach_of(command, workspace, files) for command in commands}
    scripts = {script for reach in reaches.values() for script in reach.scripts}

    def is_protected(path: str) -> bool:
        special = path in scripts or mixed.is_mixed(path)
        return bool(protection.role(path)) or (special and not protection.is_free(path))

    result = Comparison([change for change in changes if is_protected(change.path)])
    new_tests = [path for path in added if protection.role(path) == "test"]
    old_tests = [p for p in at_start if protection.role(p) == "test"] if new_tests else []
    old_tests = [path for path in old_tests if _holds_tests(path) and path not in scripts]
    for command, reach in reaches.items():
        only_new = any(map(reach.covers, new_tests)) and not any(map(reach.covers, old_tests))
        new_project = bool(new_tests) and not old_tests
        if reach.static:
            result.with_config += [] if new_project else [command]
        elif (reach.scripts and reach.scripts <= added) or (
            (only_new or new_project) and not reach.scripts & changed
        ):
            result.agent_tests.append(command)
        else:
            result.with_all.append(command)
    return result


def _holds_tests(path: str) -> bool:
    """Scaffolding in an otherwise empty test folder is no test."""
    return not path.endswith(("/__init__.py", "/.gitkeep", "/.keep", "/.gitignore", "/README.md"))
