"""The plugin that PYTEST_ADDOPTS names. pytest gets this far only if sitecustomize did not run.

It is found through an override of the `pythonpath` setting, which it undoes. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import shlex
import sys
from typing import Any

from . import pytest_start, startup, variables


def pytest_addoption(pluginmanager: Any) -> None:
    """Attaches the reporter, in the earliest hook that a plugin gets."""
    config = pluginmanager.get_plugin("pytestconfig")
    _restore_pythonpath(config)
    startup.start()
    pytest_start.join(config)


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
