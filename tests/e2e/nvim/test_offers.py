"""Starting from what is in the buffer: lenses, code actions, and diagnostics while typing."""

import pytest

from tests.e2e.nvim.desk import CHECK, FIXED, ONLY_AGENT, write
from tests.support.model.steps import Hold, Say, claim

ALWAYS = f"""
vim.g.ralph_server = {{
  autostart = 'always',
  settings = {{ agent = 'openai/scripted', verify = {{ commands = {{ '{CHECK}' }} }} }},
}}
vim.keymap.set('n', 'L', '<Plug>(ralph-lens)')
"""


@pytest.mark.every_neovim
def test_a_lens_offers_the_task_file_and_then_shows_the_run(desk):
    hold = Hold(write(FIXED))
    model = desk.script(hold, claim())
    (desk.folder / "PROMPT.md").write_text("Make double work.\n")
    nvim = desk.open("PROMPT.md", init=ALWAYS)
    nvim.sees("Make double work. Run with Ralph")

    nvim.keys("oKeep it short.<Esc>ggL")
    nvim.pick("Save and go on")
    nvim.sees("Goal: Make double work. Keep it short.", f"Checks: {CHECK}", "Limits: 5 turns")
    nvim.pick("Cancel")
    nvim.sees("Make double work. Run with Ralph")
    assert model.requests == []

    nvim.keys("L")
    nvim.pick("Start")
    nvim.sees("Make double work. Ralph: turn 1/5 · round 1")
    hold.release.set()
    nvim.until(lambda: nvim.status.get("verified"))
    nvim.keys("<Esc>")
    nvim.sees("Make double work. Run with Ralph | Ralph: Complete, verified")
    assert "Keep it short." in model.requests[0].text


@pytest.mark.every_neovim
def test_a_code_action_makes_the_test_under_the_cursor_pass(desk):
    model = desk.script(write(FIXED), claim())
    nvim = desk.open("test_calc.py")
    nvim.type(":Ralph attach")
    nvim.sees("code actions and diagnostics are on")

    nvim.keys("11Ggra")
    nvim.pick("Ralph: make this test pass")
    nvim.sees("Goal: Make the test DoubleTest > test_five in test_calc.py pass.")
    nvim.pick("Start")
    nvim.sees("Complete, verified")
    assert "test_five" in nvim.status["checks"][0]["command"]
    assert "Make the test DoubleTest > test_five" in model.requests[0].text


def test_a_mistake_in_a_budget_file_is_marked_while_typing(desk):
    nvim = desk.open(init=ALWAYS)
    nvim.type(":edit budget.yaml")
    nvim.keys("ibudget: { dolars: 5 }<Esc>")
    (diagnostic,) = nvim.until(lambda: nvim.lua("return vim.diagnostic.get(0)"))
    assert "dollars" in diagnostic["message"]

    nvim.type(":s/dolars/dollars/")
    nvim.until(lambda: nvim.lua("return vim.diagnostic.get(0)") == [])
    assert nvim.lua("return vim.fn.getqflist({ nr = '$' }).nr") == 0


@pytest.mark.every_neovim
def test_a_workspaces_own_check_is_confirmed_first_and_a_failing_test_gets_a_lens(desk):
    desk.script(Say("No idea."))
    (desk.folder / "ralph-server.toml").write_text(f'[verify]\ncommands = ["{CHECK}"]\n')
    nvim = desk.open("test_calc.py", init=ONLY_AGENT)
    nvim.type(":Ralph goal fix double --max-turns 1 --max-iterations 1")
    nvim.sees(CHECK, "Go ahead?")
    nvim.pick("Allow")
    nvim.sees("Budget limited")
    nvim.keys("<Esc>")
    nvim.sees("def test_five(self): Run with Ralph")


def test_a_goal_with_no_check_is_offered_one_and_the_old_failures(desk):
    desk.script(write(FIXED), claim())
    old = "import unittest\nclass Old(unittest.TestCase):\n    def test_old(self): self.fail()\n"
    (desk.folder / "test_old.py").write_text(old)
    nvim = desk.open(init=ONLY_AGENT)
    nvim.type(":Ralph goal fix test_calc.py")
    nvim.sees("Suggested check:", "-m unittest")
    nvim.pick("Pick old failures")
    nvim.sees("Which may go on failing?", "test_old")
    nvim.pick("This one")
    nvim.sees("Complete, verified")
    assert nvim.status["proof"]["toleratedCount"] == 1
