"""Finding the real programs that some suites need."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
OUTER_ENV = dict(os.environ)
"""The environment from before the tests emptied it, for installers and toolchains only."""


def require(found, what, how):
    """Skip the test if a program is missing; in CI, fail it."""
    if found and Path(found).exists():
        return Path(found)
    message = f"{what} is not installed. Get it with: {how}"
    if OUTER_ENV.get("RALPH_REQUIRE_PROGRAMS"):
        pytest.fail(message)
    pytest.skip(message)
