import contextlib

import pytest

from tests.support import detached
from tests.support.terminal import Terminal


@pytest.fixture(autouse=True)
def no_process_is_left(scratch_env):
    yield
    detached.kill_all()


@pytest.fixture
def open_terminal(workspace):
    with contextlib.ExitStack() as stack:
        yield lambda *words: stack.enter_context(contextlib.closing(Terminal(workspace, *words)))
