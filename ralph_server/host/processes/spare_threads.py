"""Threads for work that blocks, kept for the next such work.

Each process needs several, and the event loop waits while a new one starts. The standard library's
pool will not do: it joins its threads at exit, and one that reads a pipe may never return.
"""

import os
import queue
import sys
import threading
from collections.abc import Callable

_Inbox = queue.SimpleQueue[Callable[[], object]]
_idle: list[_Inbox] = []

if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)  # A forked process has none of them.


def start(work: Callable[[], object]) -> None:
    """Start work in a thread at once, however much other work is still blocked."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = _Inbox()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    inbox.put(work)


def _serve(inbox: _Inbox) -> None:
    while True:
        inbox.get()()
        _idle.append(inbox)
