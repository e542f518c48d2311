"""Diagnostics, diffs, undo and review."""

from ralph_server.demo.steps import Hold, claim, use
from tests.e2e.vscode import bill
from tests.e2e.vscode.window import (
    DIALOG,
    EDITOR,
    NEEDS_USER,
    PANEL,
    ROW,
    STATUS,
    TAB,
    TREE_ROW,
    reached,
    until,
)

BEFORE = ".editor.original .view-lines"
AFTER = ".editor.modified .view-lines"
PROBLEMS = '[id="status.problems"]'


def test_failures_are_problems_and_each_round_has_a_diff(window, project):
    second_round = Hold(bill.RIGHT_FIX)
    notes = use("write_file", path="NOTES.md", content="Odd cents go first.\n")
    window.script(bill.READ, bill.WRONG_FIX, bill.FALSE_CLAIM, second_round, notes, bill.CLAIM)
    window.open(project)
    window.start(bill.GOAL)
    reached(second_round)

    window.see(PROBLEMS, "2")
    window.click(PROBLEMS)
    window.see(PANEL, "999 != 1000")
    second_round.release.set()
    window.see(STATUS, "Complete, verified")
    window.see_no(PROBLEMS, "2")

    window.show_runs()
    window.see(TREE_ROW, "NOTES.md")
    window.click(TREE_ROW, "bill.py")
    window.see(TAB, "bill.py (round 2)")
    window.see(BEFORE, "round(cents / people)")
    window.see(AFTER, "divmod(cents, people)")
    window.command("Ralph: Show Log")
    window.see(PANEL, "Check passed")
    window.command("Notifications: Clear All Notifications")
    window.screenshot("diff")

    window.command("Ralph: Show Diff")
    window.pick("Whole run", "Show Diff")
    window.see(TAB, "Ralph: whole run")
    window.see(EDITOR, "Odd cents go first.")
    window.see(EDITOR, "cents // people")
    window.screenshot("whole-run")


def test_undo_keeps_what_the_user_saved_and_can_be_undone(window, project):
    source, notes = project / "bill.py", project / "notes.txt"
    notes.write_text("Notes\n")
    first_round = Hold(bill.WRONG_FIX)
    new = use("write_file", path="new.txt", content="x")
    window.script(first_round, bill.FALSE_CLAIM, new, bill.RIGHT_FIX, bill.CLAIM)
    window.open(project)
    window.start(bill.GOAL)
    reached(first_round)
    window.edit("notes.txt")
    window.do("type", "My ")
    window.press("Control+s")
    until(lambda: notes.read_text() == "My Notes\n", notes.read_text)
    window.see_no(f"{TAB}.dirty")
    first_round.release.set()
    window.see(STATUS, "Complete, verified")
    fixed = source.read_text()
    (project / "data.csv").write_text("1,2\n")

    window.command("Ralph: Undo")
    assert "round 2" in window.see(ROW, "fewest failures")
    window.screenshot("undo-rounds")
    window.pick("The start", "Undo")
    window.see(
        DIALOG, "Put back: bill.py Delete: new.txt Left alone, because you edited them: notes.txt"
    )
    window.screenshot("undo-preview")
    assert source.read_text() == fixed
    window.choose("Undo", "Go back to the start")
    window.see(STATUS, "Complete, then undone")
    assert source.read_text() == bill.ORIGINAL
    assert notes.read_text() == "My Notes\n"
    assert (project / "data.csv").exists()

    window.command("Ralph: Undo")
    window.pick("Before the last undo", "Undo")
    window.choose("Undo", "Take back the last undo?")
    window.see(STATUS, "Complete, verified")
    assert source.read_text() == fixed


def test_changed_tests_are_reviewed_and_accepted(window, project):
    tests = (project / "test_bill.py").read_text()
    weakened = tests[: tests.index("\n    def test_no_cent_is_lost")]
    rewrite = use("write_file", path="test_bill.py", content=weakened)
    window.script(rewrite, claim(), claim("Odd cents no longer matter."))
    window.open(project)
    window.start(bill.GOAL)

    window.see(NEEDS_USER, "Needs review, tests changed")
    window.notice("Needs review")
    window.screenshot("needs-review")
    window.answer_notice("Needs review", "Review Test Changes")
    window.see(TAB, "test_bill.py (whole run)")
    window.see(EDITOR, "test_no_cent_is_lost")
    window.command("Ralph: Accept")
    window.see(DIALOG, "Odd cents no longer matter.")
    window.screenshot("accept")
    window.choose("Accept", "Accept this result?")
    window.see(STATUS, "accepted by you, not verified")
    assert window.texts(NEEDS_USER) == []
