"""Find and end the processes that this program started, wherever they have moved since.

A process group is not enough: agents start each command in a session of its own. So every child
carries marks that its descendants inherit. One mark is an environment variable. On Linux a second
one is the soft RLIMIT_LOCKS, which the kernel does not enforce and which survives `env -i` and
daemons that overwrite their environment. macOS hides the environment of Apple's own programs, such
as `sh` and `make`, so a process is ours too if one of ours is its parent or began its session.
No other is ever signalled. Windows has `jobs` in place of all this.

Run as a script, this file is the watcher that cleans up after a SIGKILL. That is why it imports
nothing from the package, and psutil only when there is work to do.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Container

TYPE_CHECKING = False
if TYPE_CHECKING:
    import psutil

RLIMIT_LOCKS = 10
SERIAL_BITS = 28
_FEW_PIDS = 500


def variable(owner: int) -> str:
    """Return the marking variable. Each owner has its own, as a check may start a server."""
    return f"RALPH_OWNER_{owner:X}"


def limit_mark(owner: int, serial: int) -> int:
    """Return the resource limit that marks one child."""
    return owner << SERIAL_BITS | serial


def has_mark(process: psutil.Process, owner: int, serial: int | None) -> bool:
    """Return whether a process descends from one child of an owner, or with no serial any."""
    if sys.platform == "linux":
        import resource

        soft = resource.prlimit(process.pid, RLIMIT_LOCKS)[0]
        if soft >> SERIAL_BITS == owner:
            return serial is None or soft == limit_mark(owner, serial)
    import psutil

    try:
        value = process.environ().get(variable(owner), "")
    except (psutil.AccessDenied, SystemError):  # psutil 7.2.2 raises the second on macOS.
        return False
    return bool(value) and (serial is None or value == str(serial))


def pids_since(first: int | None, but: Container[int] = ()) -> list[int]:
    """The pids that may belong to a process started since `first`, which is too recent for pids to
    have come full circle. Linux tells the last pid given out, which spares a look at every one.
    Those in the sessions `but` may be left out."""
    last = 0
    if first and sys.platform == "linux":
        try:
            with open("/proc/sys/kernel/ns_last_pid", "rb", buffering=0) as file:
                last = int(file.read(32))
        except (OSError, ValueError):
            pass
    if first and 0 <= last - first < _FEW_PIDS:
        return [pid for pid in range(first, last + 1) if _in_another_session(pid, but)]
    import psutil

    return psutil.pids()


def _in_another_session(pid: int, but: Container[int]) -> bool:
    """Our own threads take pids too. No child of ours is in our session."""
    try:
        return (session := os.getsid(pid)) != os.getsid(0) and session not in but
    except OSError:
        return False


def find(
    owner: int, serial: int | None, sessions: set[int], since: int | None = None
) -> set[psutil.Process]:
    """The live descendants of one child, or with no serial of all. `sessions` are those known to be
    ours, and it gains any that a descendant has begun."""
    import psutil

    ours: dict[int, psutil.Process] = {}
    others: list[tuple[int, int, psutil.Process]] = []
    for pid in pids_since(since):
        if pid == os.getpid():
            continue
        try:
            os.kill(pid, 0)  # It sends nothing, and fails for another user's, as after `sudo`.
            process = psutil.Process(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                continue
            if (session := os.getsid(pid)) in sessions or has_mark(process, owner, serial):
                ours[pid] = process
            else:
                others.append((process.ppid(), session, process))
        except (psutil.Error, OSError, ValueError):
            continue
    while unmarked := {
        process.pid: process
        for parent, session, process in others
        if (parent in ours or session in ours) and process.pid not in ours
    }:
        ours |= unmarked
    sessions |= {session for _, session, _ in others if session in ours}
    return set(ours.values())


def reap(
    owner: int, serial: int | None, sessions: set[int], since: int | None = None, grace: float = 0.3
) -> dict[int, str]:
    """Ask with TERM, then KILL after `grace` seconds, and return their names by pid."""
    import psutil

    start = time.monotonic()
    asked: set[psutil.Process] = set()
    names: dict[int, str] = {}
    while time.monotonic() - start < grace + 1:
        alive = find(owner, serial, sessions, since) | set(filter(_is_alive, asked))
        if not alive:
            break
        # Parents first. A test runner that outlived a hung test would report it as just failed.
        for process in sorted(alive, key=_birth):
            # psutil compares creation times before it signals, so a reused pid is safe.
            try:
                names.setdefault(process.pid, process.name())
                if time.monotonic() - start >= grace:
                    process.kill()
                elif process not in asked:
                    process.terminate()
            except psutil.Error:
                continue
        asked |= alive
        time.sleep(0.01)
    return names


def _birth(process: psutil.Process) -> tuple[float, int]:
    import psutil

    try:
        return process.create_time(), process.pid
    except psutil.Error:
        return 0, process.pid


def _is_alive(process: psutil.Process) -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


if __name__ == "__main__":
    # Stdin is a pipe from the owner, which ends when the owner does, however it does. Until then
    # it tells of each child that starts, as +PID, and that has been stopped, as -PID.
    running: set[int] = set()
    for news in map(int, sys.stdin.buffer):
        running.add(news) if news > 0 else running.discard(-news)
    sys.path += sys.argv[2:]
    reap(int(sys.argv[1]), None, running, grace=0.1)
