"""Every Python that a check starts runs this, even Python 2."""

import os
import sys

if sys.version_info >= (3, 8):  # noqa: UP036
    __import__("ralph_reporter.startup").startup.start()

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [_path for _path in sys.path if os.path.abspath(_path) != _here]

# Go on to the sitecustomize that this one hides. If there is none, Python expects the ImportError.
_this = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
