"""Calling a parser in a worker process, since a native one can crash on what it is given."""

import contextlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar, TypeVarTuple, cast

from ralph_server.host.processes import process, worker

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

# It goes before the rest of the path, which may start with the project and its new files.
_INSTALLED_IN = str(Path(__file__).parents[3])
_SILENT = (OSError, EOFError, pickle.UnpicklingError)
_idle: list[process.Helper] = []

if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)  # They answer only one process.


class Crashed(ValueError):
    """The worker died, or was stuck, before it had answered."""


class CannotStart(Crashed):
    """No worker got as far as the call, so the text is not at fault and none can be parsed."""

    def __init__(self, cause: object) -> None:
        super().__init__(f"The process that parses source files could not start: {cause}.")


def isolated(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Return what the function returns, or raise what it raises, or else `Crashed`. This blocks.

    The call is pickled. A new worker imports the function's module, so that should import little.
    """
    call = pickle.dumps((function, arguments))
    try:
        result, error = _ask(_idle.pop(), call)
    except (IndexError, Crashed):
        # A used worker may have ended while it was idle, or been damaged by an earlier call.
        result, error = _ask(_start(), call)
    if isinstance(error, ImportError):  # A grammar is loaded at its first use.
        raise CannotStart(error)
    if error:
        raise error
    return cast(Result, result)


@contextlib.contextmanager
def reading(path: str) -> Iterator[None]:
    """Make a `Crashed` name the file that was being read."""
    try:
        yield
    except CannotStart:
        raise
    except Crashed as error:
        raise Crashed(f"{path} could not be read, as {error}.") from None


def _start() -> process.Helper:
    folders = map(os.path.abspath, [_INSTALLED_IN, *sys.path])
    try:
        return process.start_helper([worker.__file__, *folders])
    except OSError as error:
        raise CannotStart(error) from None


def _ask(helper: process.Helper, call: bytes) -> tuple[object, Exception | None]:
    assert helper.stdin
    assert helper.stdout
    with contextlib.suppress(OSError):  # A worker that has ended may have said why.
        helper.stdin.write(call)
        helper.stdin.flush()
    try:
        refusal = pickle.load(helper.stdout)
    except _SILENT:
        _end(helper)
        raise CannotStart(f"{sys.executable} ended with status {helper.returncode}") from None
    if refusal:
        _end(helper)
        raise CannotStart(refusal)
    try:
        result, error = pickle.load(helper.stdout)
    except _SILENT:
        _end(helper)
        raise Crashed("it crashed the parser") from None
    _idle.append(helper)
    return result, error


def _end(helper: process.Helper) -> None:
    with contextlib.suppress(OSError), helper:
        helper.kill()
