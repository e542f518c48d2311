"""Waits for a test runner to be imported. Every Python program pays for this, so it does little."""

import os
import sys

from . import variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

folder = os.environ.get(variables.FOLDER, "")
_ADAPTERS = {
    "_pytest.config": ("pytest_start", "adapt"),
    "unittest": ("unittest_start", "adapt"),
    "django.test.runner": ("unittest_start", "adapt_django"),
    "tox.execute.request": ("patching", "adapt_tox"),
}


def start() -> None:
    """Adapts the runners that are loaded, and watches for the import of the others."""
    if not folder or any(isinstance(finder, _Watcher) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, _Watcher())
    for name in [name for name in _ADAPTERS if name in sys.modules]:
        _call(*_ADAPTERS[name], sys.modules[name])
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if len(paths) > 1 and variables.SITE_FOR_NOTHING in paths and variables.SITE in sys.path:
        # `PYTHONPATH=$PYTHONPATH:src` would have had an empty entry, which means this folder.
        sys.path[sys.path.index(variables.SITE)] = os.getcwd()
    script = os.path.basename(sys.argv[0])
    if script.endswith("_test.py") or (script.startswith("test") and script.endswith(".py")):
        _call("unittest_start", "expect_tests_in", sys.argv[0])


def _call(module: str, function: str, argument: object) -> None:
    try:
        getattr(__import__(f"{__package__}.{module}", fromlist=[function]), function)(argument)
    except Exception:
        return  # The runner then gives no report, which the server notices.


class _Watcher:
    def __init__(self) -> None:
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _ADAPTERS or name in self._finding:
            return None
        self._finding.add(name)
        try:
            for finder in sys.meta_path:
                spec: Any = hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
                if spec:
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = _Loader(spec.loader)
                    return spec
            return None
        finally:
            self._finding.discard(name)


class _Loader:
    def __init__(self, real: "Any") -> None:
        self._real = real

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._real, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self._real
        self._real.exec_module(module)
        _call(*_ADAPTERS[module.__spec__.name], module)
