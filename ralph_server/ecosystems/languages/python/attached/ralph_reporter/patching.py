"""Standing in for a runner's function."""

from __future__ import annotations

import functools
import os
from typing import Any, Callable

from . import startup, variables


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """The decorated function is called in place of `owner.name`, with the original first."""

    def replace(function: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*arguments: Any, **options: Any) -> Any:
            return function(original, *arguments, **options)

        setattr(owner, name, replacement)

    return replace


def adapt_tox(module: Any) -> None:
    """Makes `tox.execute.request` hand the reporter's variables to each command.

    tox gives its commands only the variables that it is told to.
    """

    @around(module.ExecuteRequest, "__init__")
    def request(original: Any, self: Any, *arguments: Any, **options: Any) -> None:
        original(self, *arguments, **options)
        if os.environ.get(variables.INSIDE) != startup.folder:
            self.env = {
                **self.env,
                variables.FOLDER: startup.folder,
                "PYTHONPATH": variables.with_site(self.env.get("PYTHONPATH", "")),
            }
