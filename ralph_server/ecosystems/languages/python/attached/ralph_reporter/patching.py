"""Standing in for a runner's function."""

from __future__ import annotations

import functools
from typing import Any, Callable


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """The decorated function is called in place of `owner.name`, with the original first."""

    def replace(function: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*arguments: Any, **options: Any) -> Any:
            return function(original, *arguments, **options)

        setattr(owner, name, replacement)

    return replace
