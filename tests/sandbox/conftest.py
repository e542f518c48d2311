import itertools
from pathlib import Path

import pytest

from tests.support import repositories, sandbox
from tests.support.scenario import commit_all


@pytest.fixture(autouse=True)
def bubblewrap(scratch_env):
    sandbox.require()


@pytest.fixture
def home():
    return Path.home()


@pytest.fixture
def repo(calc):
    repositories.identify()
    commit_all(calc.path)
    return calc


@pytest.fixture
def attempts(tmp_path):
    serials = itertools.count()
    return lambda *commands: sandbox.Attempts(tmp_path / f"tries-{next(serials)}", *commands)
