import pytest

from tests.support.jobs import ItemAgent


@pytest.fixture
def item_agent(tmp_path):
    return lambda **scripts: ItemAgent(tmp_path / "agent", **scripts)
