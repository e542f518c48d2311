"""Seeing what happened: the runs tree, a check's output, and the report."""

import re

import pytest

from tests.e2e.nvim.desk import CHECK, FIXED, HALF_FIXED, SETTINGS, write
from tests.support.model.steps import Hold, Say, claim

TRAP = "vim: set shiftwidth=7 :"


@pytest.mark.every_neovim
def test_the_tree_leads_from_a_run_to_its_failures_and_follows_an_undo(desk):
    hold = Hold(write(FIXED))
    desk.script(write(HALF_FIXED), Say("Closer."), hold, write("", ".env"), claim("Doubled."))
    (desk.folder / "db.sh").write_text(
        f"test -e .env && exit\necho 'FATAL: DATABASE_URL is not set'\necho '{TRAP}'\nexit 1\n"
    )
    nvim = desk.open("calc.py", init=f"{SETTINGS}\nvim.o.modeline = true")
    nvim.type(":Ralph runs")
    nvim.sees("No run yet")
    nvim.type(f':Ralph goal fix 100%{{x}} --verify "{CHECK}" --verify "sh db.sh"')
    nvim.until(hold.reached.is_set)
    nvim.keys("<Esc>")
    nvim.sees("Round 2", "working", f"✗ {CHECK}", "6 != 10", "FATAL: DATABASE_URL is not set")
    assert re.fullmatch(r"▾ \w{3} \d\d \d\d:\d\d  fix 100%\{x\}", nvim.lines()[1])

    nvim.go_to("sh db.sh")
    hold.release.set()
    nvim.sees("Complete, verified: 2 failing tests now pass; all 2", "checks pass, 2 files")
    nvim.go_to("Start  ")
    nvim.keys("<Esc><CR>")
    nvim.go_to("sh db.sh")
    nvim.keys("<CR>")
    nvim.sees("At the start", "$ sh db.sh", "Failed (exit 1)", "FATAL: DATABASE_URL is not set")
    nvim.type(":silent doautocmd BufEnter")
    assert nvim.lua("return vim.bo.shiftwidth") == 8
    nvim.keys("q")

    nvim.go_to("test_five")
    nvim.keys("<CR>")
    nvim.until(lambda: nvim.place == "test_calc.py:11")
    nvim.sees("5 != 10")
    nvim.type(":Ralph failures 0")
    nvim.sees("failing checks of round 0", "test_calc.py|8 col 1")
    nvim.type(":cclose | Ralph report")
    nvim.sees("Report", "Doubled.")
    nvim.type(":silent %yank")
    yanked = nvim.until(lambda: nvim.lua("return vim.fn.getreg('0')"))
    assert yanked.startswith("# fix 100%{x}\n\n**Complete, verified")
    nvim.keys("q")

    nvim.type(":Ralph runs")
    nvim.go_to("Round 1")
    nvim.keys("u")
    nvim.pick("Undo")
    nvim.sees("Back at the end of round 1")
    nvim.keys("<Esc>")
    nvim.sees("Complete, then undone · back at round 1")
    nvim.until(lambda: nvim.lines()[-1].endswith("checks pass, 2 files, undone (best)"))
    (diagnostic,) = nvim.until(lambda: nvim.lua("return vim.diagnostic.get()"))
    assert "6 != 10" in diagnostic["message"]
    nvim.type(":Ralph failures")
    nvim.sees("test_calc.py|11 col 1", "Failed: sh db.sh")
    nvim.type(":Ralph output")
    nvim.pick(f"Failed: {CHECK}")
    nvim.sees("Round 1", "Traceback", "FAILED (failures=1)")
