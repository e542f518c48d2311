"""tox gives its commands only the variables that it is told to. This adds the reporter's."""

from __future__ import annotations

import os
from typing import Any

from . import startup, variables
from .patching import around


def adapt(module: Any) -> None:
    """Makes `tox.execute.request` hand the reporter's variables to each command."""

    @around(module.ExecuteRequest, "__init__")
    def request(original: Any, self: Any, *arguments: Any, **options: Any) -> None:
        original(self, *arguments, **options)
        if os.environ.get(variables.INSIDE) != startup.folder:
            self.env = {
                **self.env,
                variables.FOLDER: startup.folder,
                "PYTHONPATH": variables.with_site(self.env.get("PYTHONPATH", "")),
            }
