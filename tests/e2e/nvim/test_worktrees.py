"""Goals beside the user's own work, and a verdict on the branch."""

from pathlib import Path

from tests.e2e.nvim.desk import BROKEN, CHECK, FIXED, GOAL, HALF_FIXED, WEAKENED, write
from tests.support.model.steps import Hold, Say, claim


def test_goals_in_worktrees_are_watched_opened_applied_and_discarded(desk):
    desk.commit()
    mine, fixing, noting = Hold(), Hold(write(FIXED)), Hold()
    model = desk.script(mine, fixing, noting, claim(), write("Notes\n", "notes.txt"), claim())
    nvim = desk.open("calc.py")
    nvim.type(":Ralph goal think here")
    nvim.until(mine.reached.is_set)
    nvim.type(GOAL)
    nvim.sees("A goal is running")
    nvim.pick("Start in a Worktree")
    nvim.until(fixing.reached.is_set)
    nvim.type(":Ralph goal write notes --worktree")
    nvim.until(noting.reached.is_set)
    nvim.sees("think here: turn 1/5", "fix double: turn 1/5", "write notes: turn 1/5")
    notes, fix, _ = nvim.completions("Ralph pause --run ")

    nvim.type(":Ralph clear")
    nvim.pick("think here")
    nvim.loses_sight_of("think here: turn")
    nvim.type(":Ralph pause")
    nvim.pick("write notes")
    nvim.sees("Paused", "Goal: write notes", "In a worktree")
    fixing.release.set()
    nvim.sees("Complete, verified", "Goal: fix double", ":Ralph apply")
    assert desk.read("calc.py") == BROKEN
    nvim.type(f':Ralph resume --max-turns 7 --message "No --run x" --run {notes}')
    nvim.sees("Complete, not verified", "Goal: write notes")
    assert (nvim.status["maxTurns"], "No --run x" in model.requests[-1].text) == (7, True)

    nvim.type(f":Ralph open --run {fix}")
    nvim.until(lambda: nvim.status["runId"] == fix)
    nvim.type(":edit calc.py")
    nvim.sees("return 2 * n")
    nvim.type(":Ralph diff")
    nvim.sees("calc.py after the run")
    assert nvim.sides == [BROKEN.splitlines(), FIXED.splitlines()]
    nvim.keys("q")
    nvim.type(":tabonly | tabnew | tabclose 1")
    nvim.type(f":silent cd {desk.folder} | edit calc.py")

    (desk.folder / "calc.py").write_text(HALF_FIXED)
    nvim.type(":Ralph apply")
    nvim.pick("fix double")
    nvim.sees("the work conflicts with yours", "calc.py")
    (desk.folder / "calc.py").write_text(BROKEN)
    nvim.type(f":Ralph apply --run {fix}")
    nvim.sees("Complete, applied", "Apply: fix double", "The checks pass here")
    nvim.until(lambda: nvim.lines() == FIXED.splitlines())

    nvim.type(":Ralph runs")
    nvim.sees("think here  cleared")
    nvim.go_to("write notes  worktree")
    folder = Path(nvim.lua("return require('ralph_server.runs').by_id[...].workdir", notes))
    nvim.keys("a")
    nvim.pick("Discard the Worktree")
    nvim.sees("Discard this worktree?")
    nvim.pick("Discard")
    nvim.sees("The worktree is removed", "stay on the branch")
    assert not folder.exists()
    assert "write notes  worktree" not in "\n".join(nvim.lines())


def test_a_project_whose_only_run_is_in_a_worktree_is_taken_up_again_on_reopening(desk):
    desk.commit()
    hold = Hold()
    desk.script(hold, Say("<blocked>Twice?</blocked>"), write(FIXED), claim())
    nvim = desk.open()
    nvim.type(f"{GOAL} --worktree")
    nvim.until(hold.reached.is_set)
    desk.quit(nvim)

    nvim = desk.open()
    nvim.sees("Paused, editor closed", "Resume this goal?")
    nvim.pick("Resume")
    nvim.sees("Your answer:")
    nvim.keys("<Esc>")
    nvim.sees(":Ralph answer")
    desk.quit(nvim)

    nvim = desk.open()
    nvim.sees("needs you: 1")
    nvim.type(":Ralph answer Yes")
    nvim.sees("Complete, verified")


def test_the_branch_is_verified_against_the_base_that_the_server_proposes(desk):
    (desk.folder / "calc.py").write_text(FIXED)
    desk.commit()
    desk.git("switch", "-qc", "work")
    (desk.folder / "calc.py").write_text(HALF_FIXED)
    (desk.folder / "test_calc.py").write_text(WEAKENED)
    nvim = desk.open(init="")
    assert nvim.until(lambda: nvim.completions("Ralph verify m")) == ["main"]
    nvim.type(":Ralph verify")
    nvim.reply("Base: main")
    nvim.sees("there is no check")
    nvim.pick("Change verify.commands")
    nvim.reply("Check 1:", CHECK)
    nvim.reply("Check 2:")
    nvim.sees("Needs review, tests changed")
    nvim.type(":Ralph review")
    nvim.sees("Does not pass:", "6 != 10")
    assert "Accept" not in nvim.screen
    nvim.keys("q")

    desk.git("checkout", "-q", ".")
    (desk.folder / "calc.py").write_text(FIXED.replace("2 * n", "n + n"))
    nvim.type(f':Ralph verify --verify "{CHECK}"')
    nvim.sees("Complete, nothing broke: all 2 starting tests pass. No test shows the goal")


def test_a_branch_that_is_behind_is_synced_by_the_agent(desk):
    desk.commit()
    desk.script(write(FIXED), claim(), write(FIXED), claim())
    nvim = desk.open()
    nvim.type(f"{GOAL} --worktree")
    nvim.sees("Complete, verified")
    (desk.folder / "calc.py").write_text(HALF_FIXED)
    desk.git("commit", "-qam", "Try")
    nvim.type(":Ralph status")
    nvim.sees("1 commit behind main")
    nvim.type(":Ralph sync")
    nvim.sees("Merged 1 commit of main")
    desk.git("merge", "-q", "--ff-only", "ralph/fix-double")
    assert desk.read("calc.py") == FIXED
