"""A Windows job object, which holds a child and all its descendants.

No process can leave it, and Windows ends them all when its owner dies, however that happens. So
Windows needs neither the marks nor the watcher of `reaper`.
"""

import ctypes
import os
import sys
import time
from ctypes import wintypes

import psutil

assert sys.platform == "win32"

SUSPENDED = 0x4
"""The creation flag that keeps a child from starting others before it is in its job."""
_PROCESS_IDS, _LIMITS = 3, 9
_KILL_ON_CLOSE = 0x2000
_SET_QUOTA_AND_TERMINATE = 0x101
_QUERY = 0x1000
_MOST_LISTED = 1_000
_ENDING_SECONDS = 2

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are used."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("priorities", wintypes.DWORD * 2),
        ("counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class _ProcessIds(ctypes.Structure):
    _fields_ = (
        ("assigned", wintypes.DWORD),
        ("listed", wintypes.DWORD),
        ("ids", ctypes.c_size_t * _MOST_LISTED),
    )


class Job:
    """A process and its descendants. Whoever creates one must `end` it."""

    def __init__(self, pid: int) -> None:
        """Take in a suspended process, and let it start."""
        self._job = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        limits = _Limits(flags=_KILL_ON_CLOSE)
        size = ctypes.sizeof(limits)
        process = wintypes.HANDLE(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
        try:
            _checked(
                _kernel.SetInformationJobObject(self._job, _LIMITS, ctypes.byref(limits), size)
            )
            _checked(_kernel.AssignProcessToJobObject(self._job, process))
        except OSError:
            _kernel.CloseHandle(self._job)
            raise
        finally:
            _kernel.CloseHandle(process)
        psutil.Process(pid).resume()

    def end(self) -> dict[int, str]:
        """End every process, and return the names, by pid, of those that were still there."""
        names = {pid: name for pid in self._pids() if (name := _name(pid))}
        _kernel.TerminateJobObject(self._job, 1)
        # Until a process is gone, the files that it has open cannot be replaced.
        deadline = time.monotonic() + _ENDING_SECONDS
        while self._pids() and time.monotonic() < deadline:
            time.sleep(0.01)
        _kernel.CloseHandle(self._job)
        return names

    def _pids(self) -> list[int]:
        ids = _ProcessIds()
        size = ctypes.sizeof(ids)
        _kernel.QueryInformationJobObject(self._job, _PROCESS_IDS, ctypes.byref(ids), size, None)
        return list(ids.ids[: ids.listed])


def _name(pid: int) -> str:
    """Empty if the process has gone."""
    path = ctypes.create_unicode_buffer(32_768)
    size = wintypes.DWORD(len(path))
    process = wintypes.HANDLE(_kernel.OpenProcess(_QUERY, False, pid))
    _kernel.QueryFullProcessImageNameW(process, 0, path, ctypes.byref(size))
    _kernel.CloseHandle(process)
    return os.path.basename(path.value)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
