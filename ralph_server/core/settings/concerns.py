"""The judges of `WorkspaceMay`: what a workspace's file changes that could cost the user."""

import math
from collections.abc import Iterator
from typing import Literal

Limit = float | Literal["unlimited"] | None


def checks_changed(key: str, now: list[str], before: list[str]) -> Iterator[str]:
    yield from (f"runs `{command}`" for command in now if command not in before)
    yield from (f"drops the check `{command}`" for command in before if command not in now)


def command_run(key: str, now: str | None, before: str | None) -> Iterator[str]:
    if now and now != before:
        yield f"runs `{now}` for {key}"


def files_freed(key: str, now: list[str], before: list[str]) -> Iterator[str]:
    yield from (f"unprotects {glob}" for glob in now if glob not in before)


def protection_lost(key: str, now: list[str], before: list[str]) -> Iterator[str]:
    yield from (f"unprotects {glob}" for glob in before if glob not in now)
    yield from (f"unprotects {glob[1:]}" for glob in set(now) - set(before) if glob[0] == "!")


def limit_raised(key: str, now: Limit, before: Limit) -> Iterator[str]:
    new, old = (math.inf if n is None or n == "unlimited" else n for n in (now, before))
    if new > old:
        yield f"lifts {key}" if new == math.inf else f"raises {key} to {new:g}"


def cap_raised(key: str, now: float, before: float) -> Iterator[str]:
    """A cap is a limit that 0 lifts."""
    return limit_raised(key, now or None, before or None)


def tests_tolerated(key: str, now: list[str], before: list[str]) -> Iterator[str]:
    yield from (f"tolerates a failure of {test}" for test in now if test not in before)


def turned_on(key: str, now: bool, before: bool) -> Iterator[str]:
    if now and not before:
        yield f"turns on {key}"


def turned_off(key: str, now: bool, before: bool) -> Iterator[str]:
    if before and not now:
        yield f"turns off {key}"
