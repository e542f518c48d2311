"""Worktrees, and verifying a branch."""

from urllib.parse import unquote

from tests.e2e.vscode import bill
from tests.e2e.vscode.window import (
    EDITOR,
    PAGE,
    PAGE_BUTTON,
    PANEL,
    STATUS,
    TREE_ROW,
    VERIFIED,
    reached,
    until,
)
from tests.support.model.steps import Hold, claim
from tests.support.scenario import git


def test_goals_run_side_by_side_and_one_is_applied_discarded_and_verified(window, project):
    bill.commit_all(project)
    source = project / "bill.py"
    in_place, notes, fix = Hold(), Hold(bill.write("NOTES.md", "Notes\n")), Hold(bill.WRONG_FIX)
    model = window.script(in_place, notes, fix, bill.RIGHT_FIX, bill.CLAIM, claim())
    window.open(project)
    window.show_runs()
    window.start("Think it over --verify true")
    reached(in_place)
    window.start("Write notes --verify true")
    window.answer_notice("A goal is running", "Start in a Worktree")
    reached(notes)
    window.command("Ralph: Start Goal in a Worktree")
    window.enter(bill.GOAL, "Start Goal in")
    reached(fix)
    window.see(STATUS, "2 more running")
    window.see(TREE_ROW, "ralph/write-notes in a worktree")
    window.screenshot("worktrees")

    window.command("Ralph: Pause")
    window.pick("Think it over", "Which Run?")
    window.see(STATUS, "1 more running")
    fix.release.set()
    window.notice(VERIFIED)
    assert "Write notes" not in window.see(PANEL, VERIFIED)
    window.screenshot("worktree-done")
    assert source.read_text() == bill.ORIGINAL
    window.answer_notice(VERIFIED, "Show Diff")
    window.see(EDITOR, "divmod(cents, people)")

    source.write_text(bill.ORIGINAL.replace("cents // people", "int(cents / people)"))
    window.command("Ralph: Apply the Worktree")
    window.notice("these files conflict: bill.py")
    window.screenshot("conflict")
    source.write_text(bill.ORIGINAL)
    window.answer_notice("these files conflict", "Settle by Hand")
    window.notice("Applied 1 file, uncommitted. The checks pass here.")
    assert "divmod" in source.read_text()

    notes.release.set()
    window.see(STATUS, "ralph/write-notes): Complete")
    window.take("Open the Worktree", "Complete")
    (opened,) = until(lambda: window.do("closeOthers"), lambda: "No window opened.")
    assert unquote(opened).partition("folder=")[2] in bill.git(project, "worktree", "list")
    window.take("Discard the Worktree", "Complete")
    window.choose("Discard the Worktree", "Discard the worktree?")
    window.notice("stay on the branch ralph/write-notes")
    assert "write-notes" not in bill.git(project, "worktree", "list")
    assert bill.git(project, "show", "ralph/write-notes:NOTES.md") == "Notes\n"
    window.clear_notices()

    calls = len(model.requests)
    window.command("Ralph: Verify the Branch")
    window.enter("mian", "Verify the Branch")
    window.pick("Use these", "Checks")
    window.answer_notice("mian", "Try Again")
    assert window.typed("Verify the Branch") == "mian"
    window.enter("main", "Verify the Branch")
    window.pick("Use these", "Checks")
    window.see(PAGE, "all 3 starting tests pass")
    window.see(PAGE_BUTTON, "Copy as Markdown")
    window.screenshot("verify")
    assert len(model.requests) == calls


def test_a_branch_is_synced_once_main_has_moved(window, project):
    bill.commit_all(project)
    window.script(bill.WRONG_FIX, bill.RIGHT_FIX, bill.CLAIM)
    window.open(project)
    window.show_runs()
    window.command("Ralph: Start Goal in a Worktree")
    window.enter(bill.GOAL, "Start Goal in")
    window.notice(VERIFIED)
    git(project, "commit", "-q", "--allow-empty", "-m", "Later")
    window.command("Ralph: Sync the Branch")
    window.notice("Merged 1 commit of")
    assert git(project, "rev-list", "--count", "--merges", "--branches") == "1\n"
