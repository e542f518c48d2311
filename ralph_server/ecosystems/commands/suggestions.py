"""Checks to offer the user, read from the project's files and guides. None is run unasked."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from ralph_server.ecosystems import table
from ralph_server.ecosystems.folder import Folder
from ralph_server.ecosystems.syntax.source import TestFunction

_MAX_SUGGESTIONS = 8

_GUIDES = ("AGENTS.md", "AGENT.md", "CLAUDE.md", ".claude/CLAUDE.md", ".ralph/AGENT.md")
_PLANS = ("PROMPT.md", "TASK.md", "PRD.md", "PLAN.md", "IMPLEMENTATION_PLAN.md", "TODO.md")
_MAX_CHARS = 100_000
_LAUNCHERS = "|".join(table.every(lambda row: row.suggestions.launchers))
_TEST_COMMANDS = "|".join(table.every(lambda row: row.suggestions.test_commands))
_TEST_COMMAND = (
    rf"(?:cd [\w./-]+ && )?(?:[A-Z_]+=[\w.:/,-]* )*(?:(?:{_LAUNCHERS}) |[\w.]+/bin/)?"
    rf"(?:{_TEST_COMMANDS})(?: [\w ./=:,@+-]*)?"
)
_EXAMPLE = re.compile(r"watch|path/to|::|--ui\b|--update|--fix| -[kut] | -run |(?<!/)\.\.\.")


def suggest_checks(workspace: Path) -> list[str]:
    """Returns checks, best first: what a plan names, then test commands, then linters."""
    folder = Folder(workspace)
    rows = [row.suggestions for row in table.ECOSYSTEMS]
    found = [
        *_validation_commands(folder),
        *(check for row in rows if row.suggest_tests for check in row.suggest_tests(folder)),
        *_mentioned_tests(folder),
        *(check for row in rows if row.suggest_linters for check in row.suggest_linters(folder)),
    ]
    return list(dict.fromkeys(found))[:_MAX_SUGGESTIONS]


def single_test_check(workspace: Path, path: str, test: TestFunction) -> str | None:
    """The command that runs only this test, from the workspace. `path` is relative to it."""
    file = PurePosixPath(path.replace(os.sep, "/"))
    row = table.row_of(path)
    if not (row and row.suggestions.single_test) or file.is_absolute() or ".." in file.parts:
        return None
    return row.suggestions.single_test(Folder(workspace), file, test)


def _validation_commands(folder: Folder) -> list[str]:
    """Returns the commands that the project's guides and latest plans list for validation."""
    plans = [name for name in (folder / "docs/plans").names() if name.endswith(".md")]
    # Plans are usually named by date, so the last are the current ones.
    names = [*_GUIDES, *_PLANS, *(f"docs/plans/{name}" for name in reversed(plans[-3:]))]
    return [command for name in names for command in _validation_list(folder.text(name))]


def _validation_list(text: str) -> list[str]:
    """Returns the commands under a `Validation Commands` heading."""
    if not re.search("validation commands", text[:_MAX_CHARS], re.IGNORECASE):
        return []
    return [
        command
        for heading, command, leads in _code(text)
        if leads and heading.lower().strip(" :*") == "validation commands"
    ]


def _mentioned_tests(folder: Folder) -> list[str]:
    """Returns the guides' commands that start a known test tool and run as they stand."""
    commands = [command for name in _GUIDES for _, command, _ in _code(folder.text(name))]
    return [c for c in commands if re.fullmatch(_TEST_COMMAND, c) and not _EXAMPLE.search(c)]


def _code(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each code span or fenced line, with its heading and whether it is first in its place."""
    if "`" not in text:
        return
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").disable(["inline", "text_join"]).parse(text[:_MAX_CHARS])
    heading = ""
    for index, token in enumerate(tokens):
        found: list[tuple[str, bool]] = []
        if token.type == "heading_open":
            heading = tokens[index + 1].content
        elif token.type == "fence":
            found = [(line, True) for line in token.content.replace("\\\n", "").splitlines()]
        elif token.type == "inline":
            spans = re.findall("`([^`\n]+)`", token.content)
            found = [(span, n == 0 and token.level > 1) for n, span in enumerate(spans)]
        for code, leads in found:
            command = code.strip().removeprefix("$ ")
            if not re.search("['\"]", command):
                command = command.partition(" #")[0].strip()
            if command.isprintable() and 0 < len(command) <= 300 and command[0] != "#":
                yield heading, command, leads
