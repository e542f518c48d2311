"""Work whose cost grows with its input, kept off the event loop."""

import contextlib
import functools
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
_gc_lock = threading.Lock()
_gc_was_on: list[bool] = []
"""One for each thread that is computing: whether the collector was on before the first."""


@contextlib.contextmanager
def _without_gc() -> Iterator[None]:
    """A collection of garbage stops every thread while it walks the heap. A parse sets off several
    just when the heap is full of its tokens, which are freed by themselves a moment later."""
    with _gc_lock:
        _gc_was_on.append(_gc_was_on[0] if _gc_was_on else gc.isenabled())
        gc.disable()
    try:
        yield
    finally:
        with _gc_lock:
            if _gc_was_on.pop() and not _gc_was_on:
                gc.enable()


async def computed(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Call a function in a thread. A pause does not wait, so it must write and record nothing."""
    compute = _without_gc()(functools.partial(function, *arguments))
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
