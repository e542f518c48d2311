"""Saving in Neovim while the agent works."""

import pytest

from tests.e2e.nvim.desk import GOAL, TESTS, WEAKENED, write
from tests.support.model.steps import Hold
from tests.support.scenario import Project


@pytest.mark.every_neovim
def test_a_save_in_mid_call_keeps_the_users_lines_apart_from_the_agents(desk):
    hold = Hold()
    desk.script(write(WEAKENED, "test_calc.py"), hold)
    nvim = desk.open("test_calc.py")
    nvim.type(GOAL)
    nvim.until(hold.reached.is_set)
    nvim.until(lambda: nvim.lines() == WEAKENED.splitlines())
    nvim.keys("ggO# mine<Esc>")
    nvim.type(":silent write")
    nvim.type(":Ralph pause")
    nvim.sees("Paused")
    Project(desk.folder).undo(toRound=0)
    assert desk.read("test_calc.py") == f"# mine\n{TESTS}"
