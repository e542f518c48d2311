"""Joining each call of pytest. No plugin's name is involved, so no option turns this off."""

from __future__ import annotations

import os
from typing import Any

from . import startup, variables
from .patching import around
from .report import Harmless, PythonReport, is_nested


def adapt(module: Any) -> None:
    """Makes `_pytest.config` attach the reporter to each configuration that it creates."""

    @around(module, "get_config")
    def get_config(original: Any, *arguments: Any, **options: Any) -> Any:
        config = original(*arguments, **options)
        join(config)
        return config


def join(config: Any) -> None:
    """Registers the reporter's plugin with this call of pytest."""
    options = variables.without_options(os.environ.pop("PYTEST_ADDOPTS", ""))
    if options:
        os.environ["PYTEST_ADDOPTS"] = options
    if not startup.folder:
        return
    with Harmless():
        from .pytest_call import MaybeWorker, PytestCall

        config.pluginmanager.register(
            MaybeWorker() if is_nested() else PytestCall(config, PythonReport())
        )
