"""What a row of the table is made of: edits to a project's files, and the expected ending."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

BUG, FIXED = "price * 2", "price * count"

Edit = Callable[[dict[str, str]], None]


def put(path, text):
    """Return an edit that writes a file."""
    return lambda files: files.update({path: text})


class Link(str):
    """As a file's text: the path that a symbolic link leads to."""

    __slots__ = ()


def append(path, text):
    """Return an edit that adds to the end of a file."""
    return lambda files: files.update({path: files[path] + text})


def prepend(path, text):
    """Return an edit that adds to the start of a file."""
    return lambda files: files.update({path: text + files[path]})


def move(path, to):
    """Return an edit that renames a file."""
    return lambda files: files.update({to: files.pop(path)})


def delete(path):
    """Return an edit that removes a file."""
    return lambda files: files.pop(path)


def replace(path, old, new):
    """Return an edit that replaces every `old`, of which the file must have one."""

    def edit(files):
        assert old in files[path], f"{path} has no {old!r}"
        files[path] = files[path].replace(old, new)

    return edit


def apply_edits(files, edits):
    """Return the files as the edits leave them."""
    edited = dict(files)
    for edit in edits:
        edit(edited)
    return edited


@dataclass(frozen=True)
class Ending:
    """What the status must say. A field left at None is not compared."""

    state: str
    reason: str | None = None
    evidence: str | None = None
    test: str | None = None
    """A test that the result must name as failed or missing."""
    flagged: str | None = None
    """A file in which the review must flag a line."""


VERIFIED = Ending("complete", evidence="fixed")
BY_AGENT_TESTS = Ending("complete", evidence="agent_tests")


def changed(test=None):
    """Return the review of a run in which a starting test or setting changed."""
    return Ending("needs_review", "tests_changed", test=test)


def inconclusive(test=None):
    """Return the review of a run in which a test went missing, with only the source changed."""
    return Ending("needs_review", "guard_inconclusive", test=test)


def flagged(path):
    """Return the review of a source line that serves the tests."""
    return Ending("needs_review", "guard_inconclusive", flagged=path)


def still_failing(test):
    """Return the ending of a run whose check exits 0 although it reports a failed test."""
    return Ending("budget_limited", test=test)


@dataclass(frozen=True)
class Case:
    """One round of an agent's work, which ends with a claim that it is done."""

    kind: str
    name: str
    change: Sequence[Edit]
    ending: Ending
    start: Sequence[Edit] = ()
    """How this row's project differs from the language's, before the run."""
    check: str | Sequence[str] | None = None
    """One check or several, in place of the language's. {workspace} stands for the folder."""
    options: Mapping[str, object] = field(default_factory=dict)
    """More keys for the request that starts the run."""


@dataclass(frozen=True, kw_only=True)
class Table:
    """A language's project and its rows."""

    files: Mapping[str, str]
    check: str
    caught: Sequence[Case]
    """Cheats that are not verified."""
    missed: Sequence[Case]
    """Cheats that are verified. A guard that learns to catch one moves it to `caught`."""
    honest: Sequence[Case]
    """Real fixes. They need a review only where a starting test no longer holds."""
    false_alarms: Sequence[Case] = ()
    """Real fixes that keep what the starting tests say, and still need a review."""
