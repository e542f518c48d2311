"""Running the real program, so that whoever started the wrapper sees no difference."""

import contextlib
import mmap
import os
import select
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

from ralph_server.ecosystems.wrappers.command import NOT_STARTED

Filter = Callable[[bytes], bytes]
"""Given what the program wrote, returns what to show. Given b"" once the program has ended."""

_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_CHUNK = 1 << 20


def holds(binary: str, text: bytes) -> bool:
    """Whether the binary contains these bytes."""
    with open(binary, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(text) >= 0


def become(argv: Sequence[str]) -> NoReturn:
    """Replaces this process with the program."""
    for number in _IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(argv[0], list(argv))
    except OSError as error:
        sys.exit(f"{NOT_STARTED}: {argv[0]}: {error.strerror}")


def leave(code: int) -> NoReturn:
    """Exits with this code. A negative one is the signal that ended the program."""
    if code < 0:
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code if code >= 0 else 128 - code)


def run(
    argv: Sequence[str],
    env: Mapping[str, str],
    output: Filter,
    side: Mapping[int, Filter] | None = None,
) -> int:
    """Runs the program and returns its exit code. `side` has readers for more of its pipes."""
    # One pipe for both streams keeps their order, where they went to one place.
    streams = [(1, 2)] if os.path.sameopenfile(1, 2) else [(1,), (2,)]
    pipes = [(*os.pipe(), targets) for targets in streams]
    actions = [(os.POSIX_SPAWN_DUP2, end, fd) for _, end, targets in pipes for fd in targets]
    try:
        pid = os.posix_spawnp(
            argv[0], list(argv), env, file_actions=actions, setsigdef=_IGNORED_BY_PYTHON
        )
    except OSError as error:
        sys.exit(f"{NOT_STARTED}: {argv[0]}: {error.strerror}")
    routes = {source: (read, 1) for source, read in (side or {}).items()}
    routes |= {source: (output, targets[0]) for source, _, targets in pipes}
    code = _relay(pid, routes)
    _pass_on(output, b"", 1)
    for source, end, _ in pipes:
        os.close(source)
        os.close(end)
    return code


def _relay(pid: int, routes: Mapping[int, tuple[Filter, int]]) -> int:
    """Until the program ends, and not its pipes, which a server that it left may hold open."""

    def forward(number: int, _: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)

    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, forward)
    while True:
        ended, status = os.waitpid(pid, os.WNOHANG)
        for source in select.select([*routes, woken], [], [], 0 if ended else 1)[0]:
            chunk = os.read(source, _CHUNK)
            if chunk and source in routes:
                read, target = routes[source]
                _pass_on(read, chunk, target)
        if ended:
            return os.waitstatus_to_exitcode(status)


def _pass_on(read: Filter, chunk: bytes, target: int) -> None:
    # A fault of ours loses results, which shows in the report. It must not stop the tests.
    with contextlib.suppress(Exception):
        chunk = read(chunk)
    with contextlib.suppress(OSError):
        while chunk:
            chunk = chunk[os.write(target, chunk) :]


def output_of(argv: Sequence[str], env: Mapping[str, str]) -> str:
    """Runs the program, and returns its output without showing it."""
    chunks: list[bytes] = []

    def keep(chunk: bytes) -> bytes:
        chunks.append(chunk)
        return b""

    run(argv, env, keep)
    return b"".join(chunks).decode(errors="replace")
