"""The judges of `WorkspaceMay`, which word what a workspace's file asks the user to confirm."""

import math
from collections.abc import Iterator
from typing import Literal

from ralph_server.core.settings.setting import Judge

Limit = float | Literal["unlimited"] | None


def checks_changed(key: str, now: list[str], before: list[str]) -> Iterator[str]:
    """Yield each check that is added or dropped."""
    yield from (f"runs `{command}`" for command in now if command not in before)
    yield from (f"drops the check `{command}`" for command in before if command not in now)


def command_run(key: str, now: str | None, before: str | None) -> Iterator[str]:
    """Yield a new command."""
    if now and now != before:
        yield f"runs `{now}` for {key}"


def added(phrase: str) -> Judge:
    """Return a judge that puts each new entry of a list into the phrase."""
    return lambda key, now, before: (phrase.format(entry) for entry in now if entry not in before)


def protection_lost(key: str, now: list[str], before: list[str]) -> Iterator[str]:
    """Yield each glob that is no longer protected, or is excepted with a `!`."""
    yield from (f"unprotects {glob}" for glob in before if glob not in now)
    yield from (f"unprotects {glob[1:]}" for glob in set(now) - set(before) if glob[0] == "!")


def limit_raised(key: str, now: Limit, before: Limit) -> Iterator[str]:
    """Yield a limit that is raised or lifted."""
    new, old = (math.inf if n is None or n == "unlimited" else n for n in (now, before))
    if new > old:
        yield f"lifts {key}" if new == math.inf else f"raises {key} to {new:g}"


def cap_raised(key: str, now: float, before: float) -> Iterator[str]:
    """Yield a cap that is raised, or lifted by a 0."""
    return limit_raised(key, now or None, before or None)


def turned(way: Literal["on", "off"]) -> Judge:
    """Return a judge of a switch that is turned this way."""
    asks_at = way == "on"
    return lambda key, now, before: [f"turns {way} {key}"] if before != now == asks_at else []
