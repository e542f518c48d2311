"""Running a function where the only network is a loopback of its own."""

import ctypes
import fcntl
import functools
import multiprocessing
import os
import socket
import struct
import sys
import traceback
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def leave_network(uid=None):
    """With another `uid`, a user namespace shows this user under that id. Programs then take the
    paths of that id, with its capabilities, but the files that they own stay the same."""
    unshare = ctypes.CDLL(None, use_errno=True).unshare
    user, group = os.getuid(), os.getgid()
    if uid not in (None, user) or unshare(CLONE_NEWNET) != 0:
        if unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), "no network namespace can be made")
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user if uid is None else uid} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group if uid is None else uid} {group} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def run_offline(function, enter_network=leave_network):
    """Return the traceback of the function's failure, or None.

    It runs in a fork because only a process with one thread may enter a user namespace, and
    because there is no way back out of one.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def inside():
        try:
            enter_network()
            function()
        except BaseException:
            sender.send(traceback.format_exc())
        else:
            sender.send(None)

    fork = context.Process(target=inside)
    fork.start()
    sender.close()
    try:
        return receiver.recv()
    finally:
        receiver.close()
        fork.kill()
        fork.join()


@functools.cache
def available():
    return sys.platform == "linux" and run_offline(lambda: None) is None
