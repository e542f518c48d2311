import pytest

from tests.support.shipping import make_repository


@pytest.fixture
def repo(workspace):
    return make_repository(workspace)
