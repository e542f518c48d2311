"""What an exception tells the user: a short message, and a place in their files."""

from __future__ import annotations

import itertools
import os
import re
import sys
from traceback import walk_stack, walk_tb
from typing import Any, Iterable

from .patching import around
from .places import Places

_COLOUR = r"\x1b\[[0-9;]*m"
_RUNNERS = tuple(
    map(os.path.normpath, ("unittest/suite.py", "unittest/loader.py", "pluggy/_callers.py"))
)
skips: dict[str, list[str]] = {}
"""By its reason, the files on the stack as a SkipTest was made, innermost first. unittest passes
on only the reason. Emptied for each test."""


def note_skips(unittest: Any) -> None:
    """Makes each new SkipTest note its stack in `skips`."""

    @around(unittest.SkipTest, "__init__")
    def made(original: Any, self: Any, *arguments: Any, **options: Any) -> None:
        original(self, *arguments, **options)
        if len(arguments) < 2:
            stack = walk_stack(sys._getframe())
            skips[str(*arguments)] = [frame.f_code.co_filename for frame, _ in stack]


def frames(error: BaseException) -> list[tuple[str, int]]:
    """Returns the files and lines of the error's traceback, innermost first."""
    found = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        found.append((error.filename, error.lineno or 0))
    return found[::-1]


def cause_of_skip(places: Places, reason: str, error: BaseException | None = None) -> str | None:
    """Returns the user's file that asked for this skip."""
    files: Iterable[str] = skips.get(reason) or [f for f, _ in (frames(error) if error else ())]
    # What lies further out than the runner only started it.
    inner = itertools.takewhile(lambda file: not file.endswith(_RUNNERS), files)
    return next(filter(None, map(places.users, inner)), None)


def describe(places: Places, error: Any) -> dict[str, Any]:
    """Returns the error's message, and its place in the user's files if it has one."""
    if type(error).__name__ == "MultipleDoctestFailures":
        error = error.failures[0]
    if type(error).__module__ == "doctest":
        return _describe_example(error)
    found: dict[str, Any] = {"message": _message(error)}
    for file, line in frames(error):
        path = places.users(file)
        if path:
            return {**found, "path": places.relative(path), "line": line}
    return found


def _describe_example(failure: Any) -> dict[str, Any]:
    test, example = failure.test, failure.example
    got = failure.got if hasattr(failure, "got") else _message(failure.exc_info[1])
    want = example.want.strip() or "nothing"
    message = f"{example.source.strip()}\nExpected: {want}\nGot: {got.strip() or 'nothing'}"
    line = None if test.lineno is None else test.lineno + example.lineno + 1
    return {"message": message[:1000], "path": test.filename, "line": line}


def _message(error: BaseException) -> str:
    try:
        text = re.sub(_COLOUR, "", str(error)[:2000])
    except Exception:
        text = ""
    if isinstance(error, AssertionError) and text.startswith("assert "):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
