"""Waiting for several things at once."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar, cast

import anyio
from anyio.abc import TaskGroup

Result = TypeVar("Result")
Other = TypeVar("Other")


async def both(
    first: Callable[[], Awaitable[Result]], second: Callable[[], Awaitable[Other]]
) -> tuple[Result, Other]:
    """Return the results of two calls of different types, which run `together`."""
    one, other = await together(first, second)
    return cast(Result, one), cast(Other, other)


async def together(*calls: Callable[[], Awaitable[Result]]) -> list[Result]:
    """Return the results of calls that run at once. All end before the first one's error is raised.

    A task group alone would raise a group of errors, which no caller's `except` matches.
    """
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    async def run(number: int) -> None:
        try:
            results[number] = await calls[number]()
        except Exception as error:
            errors[number] = error

    async with anyio.create_task_group() as tasks:
        for number in range(len(calls)):
            tasks.start_soon(run, number)
    if errors:
        raise errors[min(errors)]
    return [results[number] for number in range(len(calls))]


@contextlib.asynccontextmanager
async def task_group() -> AsyncIterator[TaskGroup]:
    """Yield a task group that raises the first of its errors, and no group of them."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
    except BaseExceptionGroup as group:
        raise group.exceptions[0] from None


class Signal:
    """An event that can happen again and again."""

    def __init__(self) -> None:
        self._event = anyio.Event()

    def next(self) -> anyio.Event:
        """Return an event that is set when this next fires."""
        return self._event

    def fire(self) -> None:
        """Wake those who wait."""
        self._event.set()
        self._event = anyio.Event()


class SharedLock:
    """A lock that many may hold to read, or one to write. Each waits for those who asked first."""

    def __init__(self) -> None:
        self._door = anyio.Lock()
        self._readers = 0
        self._left = Signal()

    @contextlib.asynccontextmanager
    async def reading(self) -> AsyncIterator[None]:
        """Hold it along with other readers."""
        async with self._door:
            self._readers += 1
        try:
            yield
        finally:
            self._readers -= 1
            self._left.fire()

    @contextlib.asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """Hold it alone."""
        async with self._door:
            while self._readers:
                await self._left.next().wait()
            yield
