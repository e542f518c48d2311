"""The program behind list_files and search."""

import json
import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from ralph_server.agents.builtin.tools.workspace import OUTPUT_LIMIT, ToolError, Workspace
from ralph_server.host.processes.environment import LocalEnvironment

_CLUTTER = [".ralph-server/", ".ralph-tmp-*"]
# Well past what the model is shown, so that no key is cut in two before it is masked.
_LINE_LIMIT = 1_500

Rules = tuple[tuple[Path, GitIgnoreSpec], ...]
"""Each folder's ignore rules, the outermost first."""


def main() -> None:
    """Read a request on stdin, and write a line for each file or match on stdout."""
    request = json.loads(sys.stdin.buffer.read())
    root = Path(request["root"])
    workspace = Workspace(root, LocalEnvironment(root, caches=request["caches"]), str)
    start = Path(request["start"])
    try:
        wanted = GitIgnoreSpec.from_lines([request["glob"] or "*"])
        pattern = None if request["pattern"] is None else re.compile(request["pattern"])
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        sys.exit(f"The pattern or glob is not valid: {error}.")
    room = OUTPUT_LIMIT * 6
    for path in _walk(workspace, start) if start.is_dir() else [start]:
        name = workspace.name(path)
        if not (wanted.match_file(name) or wanted.match_file(path.relative_to(start))):
            continue
        for line in _matches(workspace, path, pattern) if pattern else [name]:
            sys.stdout.buffer.write(f"{line}\n".encode(errors="replace"))
            sys.stdout.buffer.flush()
            if (room := room - len(line) - 1) < 0:
                return


def _matches(workspace: Workspace, path: Path, pattern: re.Pattern[str]) -> Iterator[str]:
    name = workspace.name(path)
    try:
        text = workspace.read(workspace.locate(name)).text
    except (ToolError, OSError):
        return
    for number, line in enumerate(text.replace("\r\n", "\n").removesuffix("\n").split("\n"), 1):
        if pattern.search(line):
            yield f"{name}:{number}:{line[:_LINE_LIMIT]}"


def _walk(workspace: Workspace, start: Path) -> Iterator[Path]:
    """Breadth first, so that a listing that is cut short still shows the project's shape."""
    root = workspace.root
    rules: Rules = ((root, GitIgnoreSpec.from_lines([*_CLUTTER, *workspace.environment.caches])),)
    rules += _rules(workspace, root, ".git/info/exclude")
    for folder in reversed(start.parents):
        if folder.is_relative_to(root):
            rules += _rules(workspace, folder, ".gitignore")
    # Whoever names an ignored folder wants to see inside it.
    if start != root and _ignored(rules, start, is_folder=True):
        rules = ()
    waiting = deque([(start, rules)])
    while waiting:
        folder, rules = waiting.popleft()
        rules += _rules(workspace, folder, ".gitignore")
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
            if entry.name.lower() == ".git" or _ignored(rules, path, is_folder):
                continue
            if is_folder:
                waiting.append((path, rules))
            else:
                yield path


def _rules(workspace: Workspace, folder: Path, name: str) -> Rules:
    try:
        lines = workspace.read(folder / name).text.splitlines()
    except (ToolError, OSError):
        return ()
    return ((folder, GitIgnoreSpec.from_lines(filter(_valid, lines))),)


def _valid(line: str) -> bool:
    """Git passes over a malformed line, where pathspec raises."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _ignored(rules: Rules, path: Path, is_folder: bool) -> bool:
    suffix = "/" if is_folder else ""
    for folder, spec in reversed(rules):
        verdict = spec.check_file(path.relative_to(folder).as_posix() + suffix).include
        if verdict is not None:
            return verdict
    return False


if __name__ == "__main__":
    main()
