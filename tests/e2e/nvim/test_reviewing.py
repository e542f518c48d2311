"""Seeing what the agent changed, and accepting or undoing it."""

import pytest

from tests.e2e.nvim.desk import BROKEN, FIXED, GOAL, HALF_FIXED, TESTS, WEAKENED, write
from tests.support.model.steps import Hold, Say, claim, use


@pytest.mark.every_neovim
def test_a_round_and_the_whole_run_open_in_diff_mode(desk):
    desk.script(write(HALF_FIXED), Say("Closer."), write(FIXED), write("hi\n", "new%.md"), claim())
    nvim = desk.open("calc.py")
    nvim.type(GOAL)
    nvim.sees("Complete, verified")

    nvim.type(":Ralph diff 1")
    nvim.sees("calc.py before round 1", "calc.py after round 1")
    assert nvim.sides == [BROKEN.splitlines(), HALF_FIXED.splitlines()]
    nvim.keys("q")

    nvim.type(":Ralph diff")
    nvim.sees("calc.py before the run", "added     new%.md")
    assert nvim.sides == [BROKEN.splitlines(), FIXED.splitlines()]
    nvim.keys("]f")
    nvim.sees("new%.md before the run (no such file)")
    assert nvim.sides == [[""], ["hi"]]
    nvim.keys("q")
    nvim.loses_sight_of("Changed files")
    assert nvim.sides == []
    assert nvim.lua("return vim.fn.getcompletion('ralph://', 'buffer')") == []

    nvim.type(":Ralph diff 7")
    nvim.sees("there is no round 7")


def test_undo_goes_back_to_the_best_round_and_spares_what_the_user_saved(desk):
    hold = Hold(Say("Worse."))
    worse = "def double(n):\n    return 0\n"
    edits = [write(worse), write("agent\n", "notes.txt"), write("agent\n", "copy.txt")]
    desk.script(write(HALF_FIXED), Say("Closer."), *edits, write("x\n", "new.txt"), hold)
    (desk.folder / "notes.txt").write_text("notes\n")
    nvim = desk.open("calc.py")
    nvim.type(":split notes.txt")
    nvim.type(f"{GOAL} --max-turns 1 --max-iterations 2")
    nvim.until(lambda: hold.reached.is_set() and nvim.lines() == ["agent"])

    nvim.keys("omine<Esc>")
    nvim.type(":silent write | silent 2write! copy.txt")
    nvim.type(":Ralph status")  # Its answer shows that the server has read the saves.
    nvim.sees("Goal: fix double")
    hold.release.set()
    nvim.sees("Budget limited")

    nvim.type(":Ralph undo")
    nvim.pick("End of round 1 · failing 1, 1 file (best)")
    nvim.sees("Nothing was changed", "notes.txt")
    nvim.pick("Undo the rest")
    nvim.sees("To be put back:", "end of round 1?")
    nvim.sees("To be deleted:", "new.txt")
    assert desk.read("calc.py") == worse
    nvim.pick("Undo")
    nvim.sees("Back at the end of round 1", "return n + 1")
    assert desk.read("calc.py") == HALF_FIXED
    assert (desk.read("notes.txt"), desk.read("copy.txt")) == ("agent\nmine\n", "mine\n")

    nvim.type(":Ralph undo 2")
    nvim.pick("Undo")
    nvim.sees("return 0")
    assert desk.read("calc.py") == worse


def test_an_undo_that_conflicts_can_keep_the_file_and_a_recheck_judges_it(desk):
    desk.script(write(HALF_FIXED), write("x\n", "new.txt"), Say("Closer."))
    nvim = desk.open("calc.py")
    nvim.type(f"{GOAL} --max-turns 1 --max-iterations 1")
    nvim.sees("Budget limited")
    (desk.folder / "calc.py").write_text(FIXED)
    nvim.type(":Ralph undo 0")
    nvim.sees("The undo conflicts", "calc.py")
    nvim.pick("Undo the rest")
    nvim.sees("To be deleted:", "new.txt")
    nvim.pick("Undo")
    nvim.sees("Back at the start")
    assert (desk.read("calc.py"), (desk.folder / "new.txt").exists()) == (FIXED, False)
    nvim.type(":Ralph recheck")
    nvim.sees("Complete, verified")


def test_changed_tests_are_shown_first_and_accepted(desk):
    desk.script(write(HALF_FIXED), write(WEAKENED, "test_calc.py"), claim(), claim("It adds one."))
    nvim = desk.open("test_calc.py")
    nvim.type(GOAL)
    nvim.sees("Needs review, tests changed", ":Ralph review", ":Ralph accept")
    assert nvim.lines() == WEAKENED.splitlines()

    nvim.type(":Ralph diff")
    nvim.sees("test_calc.py after the run")
    assert nvim.sides == [TESTS.splitlines(), WEAKENED.splitlines()]
    nvim.type(":Ralph accept")
    nvim.sees("Complete, accepted by you, not verified")
    assert (nvim.status["state"], nvim.status["verified"]) == ("complete", False)


@pytest.mark.every_neovim
def test_a_review_shows_the_failing_test_and_the_file_as_it_is_and_is_rejected(desk):
    cheat = [write(HALF_FIXED), write(WEAKENED, "test_calc.py"), claim(), claim("It adds one.")]
    mend = [use("read_file", path="test_calc.py"), write(TESTS, "test_calc.py"), write(FIXED)]
    model = desk.script(*cheat, *mend, claim())
    nvim = desk.open("test_calc.py")
    nvim.type(GOAL)
    nvim.sees("Needs review, tests changed")
    (objection,) = nvim.until(lambda: nvim.lua("return vim.diagnostic.get(0)"))
    assert (objection["severity"], "6 != 10" in objection["message"]) == (2, True)

    nvim.type(":Ralph review")
    nvim.sees("Does not pass:", "test_five", "6 != 10", "ga Accept   gr Reject", "on disk")
    assert nvim.sides == [TESTS.splitlines(), WEAKENED.splitlines()]
    assert "> It adds one." in nvim.lines()

    nvim.keys("gTGo<C-U># mine<Esc>")
    nvim.type(":silent write | tabnext")
    nvim.until(lambda: nvim.sides[1:] == [[*WEAKENED.splitlines(), "# mine"]])

    nvim.keys("gr")
    nvim.sees("Tell the agent what to change: I reject this. Put test_calc.py back")
    nvim.type(" Multiply.")
    nvim.sees("Complete, verified")
    assert "mending the source. Multiply." in model.requests[4].text
    assert nvim.lua("return vim.fn.tabpagenr('$')") == 1
