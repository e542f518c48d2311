"""Joining each call of pytest. No plugin's name is involved, so no option turns this off.

If sitecustomize did not run, pytest loads this as the plugin that PYTEST_ADDOPTS names. It is then
found through an override of the `pythonpath` setting, which it undoes. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import shlex
import sys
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


def pytest_addoption(pluginmanager: Any) -> None:
    """Attaches the reporter, in the earliest hook that a plugin gets."""
    config = pluginmanager.get_plugin("pytestconfig")
    _restore_pythonpath(config)
    startup.start()
    join(config)


def _restore_pythonpath(config: Any) -> None:
    from _pytest.config.findpaths import load_config_dict_from_file

    settings = config.inipath and load_config_dict_from_file(config.inipath)
    setting: Any = (settings or {}).get("pythonpath", [])
    setting = getattr(setting, "value", setting)
    for override in config.known_args_namespace.override_ini or ():
        if override.startswith("pythonpath=") and override != variables.OVERRIDE:
            setting = override.partition("=")[2]
    base = config.inipath.parent if config.inipath else config.invocation_params.dir
    paths = [
        base / path for path in (shlex.split(setting) if isinstance(setting, str) else setting)
    ]
    sys.path[:] = [*map(str, paths), *(path for path in sys.path if path != variables.SITE)]
    config._inicache["pythonpath"] = paths
