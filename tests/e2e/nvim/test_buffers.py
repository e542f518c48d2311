"""The user's buffers, the log and the quickfix list while the agent works."""

import itertools

import pytest

from tests.e2e.nvim.desk import BROKEN, FIXED, GOAL, HALF_FIXED, SETTINGS, write
from tests.support.model.steps import Hold, Say, claim, use


def test_unsaved_buffers_are_brought_up_before_a_start_and_a_resume(desk):
    hold = Hold()
    model = desk.script(hold, write(FIXED), claim())
    nvim = desk.open("calc.py")
    nvim.keys("Go# one<Esc>")

    nvim.type(GOAL)
    nvim.sees("Not saved:", "Save first?")
    nvim.pick("Cancel")
    assert (desk.read("calc.py"), desk.servers(nvim), model.requests) == (BROKEN, [], [])

    nvim.type(GOAL)
    nvim.pick("Save and go on")
    nvim.until(hold.reached.is_set)
    assert desk.read("calc.py") == f"{BROKEN}# one\n"

    nvim.keys("o# two<Esc>")
    nvim.type(":Ralph pause")
    nvim.sees("Paused")
    nvim.type(":Ralph resume")
    nvim.pick("Go on without saving")
    nvim.sees("Complete, verified")
    assert nvim.lines()[-2:] == ["# one", "# two"]


@pytest.mark.every_neovim
def test_buffers_reload_in_mid_round_and_unsaved_text_is_kept(desk):
    first, last = Hold(write(FIXED)), Hold(claim())
    removal = use("run", command="rm old.txt")
    desk.script(first, write("new notes\n", "notes.txt"), removal, last)
    (desk.folder / "notes.txt").write_text("notes\n")
    (desk.folder / "old.txt").write_text("old\n")
    nvim = desk.open("notes.txt", init=f"{SETTINGS}\nvim.o.autoread = false")
    nvim.type(":edit old.txt | edit calc.py")
    nvim.type(f"{GOAL} --permissions auto")
    nvim.until(first.reached.is_set)

    nvim.keys("Go# mine<Esc>")
    nvim.sees("# mine")
    first.release.set()
    nvim.sees("calc.py changed on disk. Your unsaved text is kept.", "old.txt is gone")
    nvim.until(lambda: nvim.lines("notes.txt") == ["new notes"])
    last.release.set()
    nvim.sees("Complete, verified")
    assert nvim.lines() == [*BROKEN.splitlines(), "# mine"]
    assert nvim.lines("old.txt") == ["old"]

    nvim.type(":Ralph compare")
    nvim.sees("calc.py on disk", "return 2 * n", "# mine")
    nvim.type(":silent write")
    nvim.sees("The file has been changed since reading it")
    assert desk.read("calc.py") == FIXED
    nvim.type("y")
    nvim.until(lambda: desk.read("calc.py") == f"{BROKEN}# mine\n")


def test_a_file_that_the_agent_creates_under_a_new_buffer_opens_no_dialog(desk):
    desk.script(write("agent\n", "empty.txt"), write("agent\n", "typed.txt"), write(FIXED), claim())
    nvim = desk.open("empty.txt")
    nvim.type(":edit typed.txt")
    nvim.keys("imine<Esc>")
    nvim.type(GOAL)
    nvim.pick("Go on without saving")
    nvim.sees("Complete, verified", "typed.txt changed on disk")
    assert (nvim.lines("empty.txt"), nvim.lines("typed.txt")) == (["agent"], ["mine"])

    nvim.type(":edit!")
    nvim.loses_sight_of("typed.txt changed on disk")
    assert nvim.lines() == ["agent"]


def test_the_log_has_what_came_before_it_was_opened_and_follows_the_run(desk):
    hold = Hold(write(FIXED))
    desk.script(write(HALF_FIXED), Say("Closer."), hold, claim("Doubled."))
    nvim = desk.open()
    nvim.type(GOAL)
    nvim.until(hold.reached.is_set)

    nvim.type(":Ralph log")
    nvim.sees("-- Round 1", "Closer.", "-- Round 2")
    hold.release.set()
    nvim.until(lambda: "Complete, verified" in nvim.lines()[-2])
    shown = "\n".join(nvim.lines())
    assert shown == desk.log().replace(
        "use --pass-env OPENAI_API_KEY", "add OPENAI_API_KEY to passEnv"
    )
    assert nvim.lua("return vim.fn.line('.') == vim.fn.line('$')")


def test_the_log_fills_in_what_a_stopped_neovim_missed(desk):
    first, last = Hold(Say("Begun.")), Hold(claim("Ended."))
    # More than the server queues for a client that does not read.
    rounds = [(write(f"{n}\n", "count.txt"), Say(f"{n}: {'x' * 90_000}")) for n in range(10)]
    desk.script(first, *itertools.chain(*rounds), last)
    nvim = desk.open()
    nvim.type(":Ralph goal count to nine")
    nvim.until(first.reached.is_set)
    nvim.type(":Ralph log")
    nvim.sees("-- Round 1")
    nvim.keys("q")
    nvim.loses_sight_of("-- Round 1")

    with nvim.suspended():
        first.release.set()
        nvim.until(last.reached.is_set)
    nvim.type(":Ralph status")  # Its answer comes after all that was queued.
    nvim.sees("Goal: count to nine")
    assert not any(line.startswith("  | 9: x") for line in nvim.lines("ralph://log"))
    last.release.set()
    nvim.until(lambda: "Complete" in nvim.lines("ralph://log")[-2])
    rounds_shown = "\n".join(nvim.lines("ralph://log")).partition("-- Round 1")[2]
    assert rounds_shown == desk.log().partition("-- Round 1")[2] != ""


@pytest.mark.every_neovim
def test_failures_are_diagnostics_and_a_quickfix_list_beside_the_users_own(desk):
    hold = Hold(write(FIXED))
    desk.script(write(HALF_FIXED), Say("Closer."), hold, claim())
    nvim = desk.open()
    nvim.type(":silent vimgrep /double/j *.py")
    nvim.type(f'{GOAL} --verify "grep -c 2 calc.py"')
    nvim.until(hold.reached.is_set)
    nvim.sees("round 2")

    def current_list():
        return nvim.lua("return vim.fn.getqflist({ title = 0, size = 0 })")

    theirs = current_list()
    assert "vimgrep" in theirs["title"]
    nvim.type(":Ralph failures")
    nvim.sees("Ralph: failing checks", "test_calc.py|11 col 1", "Failed: grep -c 2 calc.py")
    nvim.keys("<CR>")
    nvim.until(lambda: nvim.place == "test_calc.py:11")
    (diagnostic,) = nvim.lua("return vim.diagnostic.get(0)")
    assert (diagnostic["lnum"], diagnostic["source"]) == (10, "ralph")
    assert "6 != 10" in diagnostic["message"]

    hold.release.set()
    nvim.sees("Complete, verified")
    nvim.until(lambda: nvim.lua("return vim.diagnostic.get()") == [])
    nvim.until(lambda: current_list() == {"title": "Ralph: failing checks", "size": 0})
    nvim.type(":silent colder")
    nvim.until(lambda: current_list() == theirs)


def test_a_run_waits_for_the_command_line_window_to_close_before_it_touches_buffers(desk):
    hold = Hold(write(HALF_FIXED))
    desk.script(hold, Say("Closer."))
    nvim = desk.open("calc.py")
    nvim.type(f"{GOAL} --max-turns 1 --max-iterations 1")
    nvim.until(hold.reached.is_set)

    nvim.keys("q:")
    nvim.sees("[Command Line]")
    hold.release.set()
    nvim.until(lambda: nvim.status["state"] == "budget_limited")
    nvim.type(":quit")
    nvim.sees("Budget limited", "return n + 1")
