"""Work whose cost grows with its input, kept off the event loop."""

import contextlib
import gc
import importlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar, TypeVarTuple

import anyio.to_thread

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")
READ_BYTES = 256 * 1024
"""For a file that a thread parses as it reads. With small reads the thread lets go of the
interpreter and takes it again so often that it is never made to give the event loop a turn."""
_queue: ContextVar[anyio.CapacityLimiter | None] = ContextVar("queue", default=None)


class _Uncollected:
    """A collection of garbage stops every thread while it walks the heap. A parse sets off several
    just when the heap is full of its tokens, which are freed by themselves a moment later."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._was_on = False

    def __enter__(self) -> None:
        with self._lock:
            self._was_on = self._was_on if self._inside else gc.isenabled()
            self._inside += 1
            gc.disable()

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._inside -= 1
            if self._was_on and not self._inside:
                gc.enable()


_uncollected = _Uncollected()


async def computed(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Call a function in a thread. A pause does not wait, so it must write and record nothing."""

    def compute() -> Result:
        with _uncollected:
            return function(*arguments)

    return await anyio.to_thread.run_sync(compute, abandon_on_cancel=True, limiter=_queue.get())


@contextlib.contextmanager
def queued(queue: anyio.CapacityLimiter) -> Iterator[None]:
    """Make this task's `computed` calls wait their turn. Python runs one thread at a time anyway,
    and each further one makes the event loop wait longer for its own turn."""
    token = _queue.set(queue)
    try:
        yield
    finally:
        _queue.reset(token)


async def load(module: str) -> None:
    """Import a module that takes longer to load than a status may wait."""
    if module not in sys.modules:
        await computed(importlib.import_module, module)
