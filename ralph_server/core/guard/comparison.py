"""Given what has changed, which checks must be run again, and with which files put back."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ralph_server.core.guard import mixed, tasks
from ralph_server.core.guard.protection import Protection, is_code
from ralph_server.core.guard.reach import Reach, parts_of, reach_of
from ralph_server.core.history import Change


@dataclass
class Comparison:
    protected: list[Change]
    """The changes to files that are protected, wholly or in part."""
    retests: dict[frozenset[str], list[str]] = field(default_factory=dict)
    """Sets of those files, and the checks to run with each set put back."""
    agent_tests: bool = False
    """Some check has only tests that the agent wrote, so there is nothing to compare it with."""


def texts_needed(
    changes: Sequence[Change], at_start: Collection[str], commands: Sequence[str]
) -> list[str]:
    """The starting files whose content `compare` wants to see."""
    names = " ".join(commands)
    return [name for name in tasks.TASK_FILES if name in at_start] + [
        change.path
        for change in changes
        if change.before and "\n" not in change.path
        if change.path.endswith(".rs") or f"{posixpath.basename(change.path)}::" in names
    ]


def compare(
    changes: Sequence[Change],
    at_start: Collection[str],
    texts: Mapping[str, bytes],
    commands: Sequence[str],
    protection: Protection,
    workspace: str,
) -> Comparison:
    added = {change.path for change in changes if change.before is None}
    files = {*at_start, *added}
    reaches = {
        part: reach_of(part, workspace, files, texts)
        for command in commands
        for part in parts_of(command)
    }
    scripts = {script for reach in reaches.values() for script in reach.scripts} - added

    def is_protected(path: str) -> bool:
        special = path in scripts or mixed.is_mixed(path)
        return bool(protection.role(path)) or (special and not protection.is_free(path))

    result = Comparison([change for change in changes if is_protected(change.path)])
    protected = {change.path for change in result.protected}
    config = {path for path in protected if protection.role(path) == "config"}
    inline = {path for path in protected if mixed.has_inline_tests(path, texts.get(path, b""))}
    # Data and helpers count as starting tests once they are changed.
    altered = {path for path in protected - added if protection.role(path) == "test"} | inline
    new_tests = set(filter(protection.holds_tests, added))
    for command, reach in reaches.items():
        written = _written_for(reach, new_tests, texts)
        fresh = {*written, *filter(reach.covers, new_tests)}
        if reach.static:
            # Tidying a test file may be the very task, and a new project has no settings to keep.
            had_code = any(is_code(path) and reach.covers(path) for path in at_start)
            going_back = config if had_code or not config <= added else set()
        elif fresh and not _had_tests(reach, at_start, altered, protected, written, protection):
            result.agent_tests, going_back = True, set()
        else:
            result.agent_tests |= reach.only_scripts and reach.scripts <= added
            going_back = protected - written - (reach.scripts & added)
        if going_back:
            result.retests.setdefault(frozenset(going_back), []).append(command)
    return result


def _written_for(reach: Reach, new_tests: set[str], texts: Mapping[str, bytes]) -> set[str]:
    """Files that the check names for tests that did not exist. Without them it could not run."""
    new_nodes = {
        path
        for path, names in reach.nodes.items()
        if path in texts and not any(f"{name}(".encode() in texts[path] for name in names)
        if not any(f"class {name}".encode() in texts[path] for name in names)
    }
    return new_tests.intersection(reach.paths) | new_nodes


def _had_tests(
    reach: Reach,
    at_start: Collection[str],
    altered: set[str],
    protected: set[str],
    written: set[str],
    protection: Protection,
) -> bool:
    if reach.scripts & protected & set(at_start):
        return True
    within = (path for path in at_start if reach.covers(path) and path not in written)
    return any(
        path in altered or (protection.holds_tests(path) and path not in reach.scripts)
        for path in within
    )
