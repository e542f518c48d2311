"""The one place that starts processes.

Every child has its own working directory and session, inherits no stdio, and is ended together
with all its descendants, but for the process of a detached run. Pipes are served by threads, which
works alike on every platform and keeps a flood of output away from the event loop.
"""

import asyncio
import contextlib
import errno
import functools
import importlib.util
import itertools
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

import anyio
import anyio.lowlevel
import anyio.to_thread

from ralph_server.core.agent.ports import Sink, Variables
from ralph_server.host.processes import programs, reaper, spare_threads

if sys.platform == "win32":
    from ralph_server.host.processes import jobs

Ended = Callable[[dict[int, str]], None]
"""Is told the names, by pid, of the descendants that had to be ended."""
Helper = subprocess.Popen[bytes]
_sessions: set[int] = set()
"""Of the children that have not been stopped. No process can join another child's session."""

_serials = itertools.count(1)
_spawning = threading.Lock()
# Pids are not reused this quickly, so after a short command only new pids need a look.
_PID_REUSE_SECONDS = 2
_FITS_A_PIPE = 4096
_CHUNK = 1 << 16
_TRIAL_SECONDS = 30


class Child:
    """A running process. Whoever creates one must `stop` it."""

    def __init__(
        self,
        command: Sequence[str] | str,
        *,
        cwd: Path,
        env: Variables | None = None,
        stdout: Sink,
        stderr: Sink | None = None,
        stdin: bytes | None = None,
        ended: Ended | None = None,
        unwrap: Callable[[], None] | None = None,
    ) -> None:
        """Start an argv, or a string through the shell. Raises OSError if it cannot start.

        `env` is laid over this process's environment; None removes a variable. With no `stderr`
        sink, both streams go to `stdout` in the order written. `stdin` is the whole input;
        without it, input stays open for `write`. With `unwrap`, the program only wraps the real
        one, which is its child, and `unwrap` is called once both have ended.
        """
        self._loop = asyncio.get_running_loop()
        self._ended = ended
        self._unwrap = unwrap
        self._serial = next(_serials)
        merged = {k: v for k, v in {**os.environ, **(env or {})}.items() if v is not None}
        if not isinstance(command, str):
            command = [locate(command[0], cwd, merged.get("PATH")), *command[1:]]
        with _spawning:
            self._owner = owner()
            merged[reaper.variable(self._owner)] = str(self._serial)
            _tell_watcher("")
            self._started = time.monotonic()
            with _marked(reaper.limit_mark(self._owner, self._serial)):
                self._popen = subprocess.Popen(
                    command,
                    shell=isinstance(command, str),
                    cwd=cwd,
                    env=merged,
                    bufsize=0,
                    stdin=subprocess.DEVNULL if stdin == b"" else subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE if stderr else subprocess.STDOUT,
                    start_new_session=True,
                    creationflags=_creation_flags(),
                )
        self.pid = self._popen.pid
        if sys.platform == "win32":
            try:
                self._job = jobs.Job(self.pid)
            except OSError:
                self._popen.kill()
                raise
        _tell_watcher(f"+{self.pid}\n")
        _sessions.add(self.pid)
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._stopped = False
        self._exited = self._in_thread(self._popen.wait)
        self._drained = [
            self._in_thread(functools.partial(_pump, pipe, sink))
            for pipe, sink in ((self._popen.stdout, stdout), (self._popen.stderr, stderr))
            if pipe and sink
        ]
        if stdin:
            self.write(stdin)
            self.close_stdin()
        if self._popen.stdin and stdin and len(stdin) <= _FITS_A_PIPE:
            _feed(self._popen.stdin, self._input)
        elif self._popen.stdin:
            self._in_thread(functools.partial(_feed, self._popen.stdin, self._input))

    @property
    def exit_code(self) -> int | None:
        """None while the child runs."""
        return self._popen.returncode

    def write(self, data: bytes) -> None:
        """Queue input. A child that has stopped reading loses it silently."""
        self._input.put(data)

    def close_stdin(self) -> None:
        """End the input once all that is queued has been written."""
        self._input.put(None)

    async def wait(self) -> int:
        """Return the exit code of the child itself, whatever its descendants still do."""
        await self._exited.wait()
        return self._popen.returncode

    async def finish(self, timeout: float | None) -> int | None:
        """Wait for the child, stop it, and return its exit code, or None if the time ran out."""
        try:
            with anyio.move_on_after(timeout):
                return await self.wait()
            return None
        finally:
            await self.stop()

    async def stop(self) -> None:
        """End the child and all its descendants, and finish reading their output."""
        if self._stopped:
            return
        self._stopped = True
        _sessions.discard(self.pid)
        self.close_stdin()
        with anyio.CancelScope(shield=True):
            started = {self.pid, *self._wrapped()}
            names = {
                pid: name for pid, name in (await self._end_all()).items() if pid not in started
            }
            if self._unwrap:
                self._unwrap()
            if names and self._ended:
                self._ended(names)
            if not self._exited.is_set():
                self._popen.kill()
            with anyio.move_on_after(1):
                for done in (self._exited, *self._drained):
                    await done.wait()

    def _wrapped(self) -> list[int]:
        """Return the pid of the real program, while a wrapper is still waiting for it."""
        if self._unwrap is None or self.exit_code is not None:
            return []
        import psutil

        with contextlib.suppress(psutil.Error):
            return [child.pid for child in psutil.Process(self.pid).children()]
        return []

    async def _end_all(self) -> dict[int, str]:
        if sys.platform == "win32":
            return await anyio.to_thread.run_sync(self._job.end)
        young = time.monotonic() - self._started < _PID_REUSE_SECONDS
        since, names = self.pid if young else None, {}
        if pids := reaper.pids_since(since, but=_sessions):
            # If the child is gone and its pid is in use, that session is somebody else's.
            is_reused = self.exit_code is not None and not young and self.pid in pids
            sessions = set() if is_reused else {self.pid}
            names = await anyio.to_thread.run_sync(
                reaper.reap, self._owner, self._serial, sessions, since
            )
        _tell_watcher(f"-{self.pid}\n")
        return names

    def _in_thread(self, work: Callable[[], object]) -> asyncio.Event:
        done = asyncio.Event()

        def serve() -> None:
            try:
                work()
            finally:
                with contextlib.suppress(RuntimeError):  # The loop may have closed.
                    self._loop.call_soon_threadsafe(done.set)

        spare_threads.start(serve)
        return done


async def run(
    command: Sequence[str] | str,
    *,
    cwd: Path,
    env: Variables | None = None,
    input: bytes | None = None,
    stdout: Sink,
    stderr: Sink | None = None,
    timeout: float | None,
) -> int | None:
    """Run a command to its end and return its exit code, or None if the time ran out."""
    await anyio.lowlevel.checkpoint_if_cancelled()
    child = Child(command, cwd=cwd, env=env, stdout=stdout, stderr=stderr, stdin=input or b"")
    return await child.finish(timeout)


def locate(program: str, cwd: Path, path: str | None = None) -> str:
    """Return the file that a program name means, `.cmd` shims on Windows included."""
    file = programs.find(str(cwd / program) if os.path.dirname(program) else program, path)
    if file is None:
        raise FileNotFoundError(errno.ENOENT, "no such executable program", program)
    return file


def trial(argv: Sequence[str]) -> int | None:
    """Return the exit code of a program that answers at once and starts no other. None if it gave
    none, as on a machine that is short of time or of memory."""
    nothing = subprocess.DEVNULL
    try:
        code = subprocess.call(
            argv, stdin=nothing, stdout=nothing, stderr=nothing, timeout=_TRIAL_SECONDS
        )
    except (subprocess.TimeoutExpired, OSError):
        return None
    return code if code >= 0 else None


def output(argv: Sequence[str], *, cwd: Path, env: Variables, input: bytes) -> bytes:
    """Return what such a program prints, or nothing if it does not end in time. This blocks."""
    variables = {k: v for k, v in {**os.environ, **env}.items() if v is not None}
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    with contextlib.suppress(subprocess.TimeoutExpired, OSError):
        with _spawning:  # Or it could be born with another child's mark.
            child = subprocess.Popen(
                argv, cwd=cwd, env=variables, stdin=pipe, stdout=pipe, stderr=nothing
            )
        with child:
            try:
                return child.communicate(input, _TRIAL_SECONDS)[0]
            finally:
                child.kill()
    return b""


def start_helper(arguments: Sequence[str]) -> Helper:
    """Start a script of ours that talks through pipes, starts nothing and ends by itself."""
    with _spawning:  # Or it could be born with another child's mark, and be ended with that child.
        helper = subprocess.Popen(
            [sys.executable, "-I", "-S", *arguments],
            cwd=Path(sys.executable).anchor,
            env={**os.environ, reaper.variable(owner()): "helper"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    spare_threads.start(helper.wait)
    return helper


def start_detached(module: str, env: Mapping[str, str]) -> Helper:
    """Start a module of ours that is not ended with this process."""

    def start(flags: int = 0) -> Helper:
        with _spawning:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", module],
                cwd=Path(sys.executable).anchor,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                creationflags=flags,
            )

    if sys.platform == "win32":
        apart = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        try:
            started = start(apart | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:  # This process is in a job that lets nothing leave.
            started = start(apart)
    else:
        started = start()
    spare_threads.start(started.wait)
    return started


def _creation_flags() -> int:
    """Windows has no sessions. A group of its own keeps the terminal's Ctrl-C from a child."""
    if sys.platform == "win32":
        return subprocess.CREATE_NEW_PROCESS_GROUP | jobs.SUSPENDED
    return 0


def _pump(pipe: IO[bytes], sink: Sink) -> None:
    with pipe:
        while chunk := pipe.read(_CHUNK):
            sink(chunk)
            if len(chunk) == _CHUNK:
                # In a flood the next read returns before the event loop can wake for its turn.
                time.sleep(0.0001)
    sink(b"")


def _feed(pipe: IO[bytes], chunks: queue.SimpleQueue[bytes | None]) -> None:
    with contextlib.suppress(OSError), pipe:
        while (chunk := chunks.get()) is not None:
            rest = memoryview(chunk)
            while rest:
                rest = rest[pipe.write(rest) :]


@functools.cache
def owner() -> int:
    """Return the mark that this process puts on all that it starts."""
    return int.from_bytes(os.urandom(4)) | 1 << 32


def descends_from(other: int) -> bool:
    """Return whether this process carries the mark of another owner."""
    import psutil

    return reaper.has_mark(psutil.Process(), other, None)


def _tell_watcher(news: str) -> None:
    """The first call starts it."""
    if sys.platform != "win32" and (pipe := _watcher().stdin):
        with contextlib.suppress(OSError):
            os.write(pipe.fileno(), news.encode())


@functools.cache
def _watcher() -> subprocess.Popen[bytes]:
    """It reaps once this process is gone."""
    psutil = importlib.util.find_spec("psutil")
    libraries = [str(Path(psutil.origin).parents[1])] if psutil and psutil.origin else []
    return subprocess.Popen(
        [sys.executable, "-I", "-S", reaper.__file__, str(owner()), *libraries],
        cwd=Path(sys.executable).anchor,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


@contextlib.contextmanager
def _marked(mark: int) -> Iterator[None]:
    """Wear the limit mark for the instant of a spawn, so that the child is born with it."""
    if sys.platform != "linux":
        yield
        return
    import resource

    soft, hard = resource.getrlimit(reaper.RLIMIT_LOCKS)
    with contextlib.suppress(ValueError):  # A low hard limit leaves the other mark to do the job.
        resource.setrlimit(reaper.RLIMIT_LOCKS, (mark, hard))
    try:
        yield
    finally:
        resource.setrlimit(reaper.RLIMIT_LOCKS, (soft, hard))
