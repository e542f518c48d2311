"""Seeing what happened, and taking it back."""

import re

from tests.e2e.vscode import bill
from tests.e2e.vscode.window import (
    DIALOG,
    EDITOR,
    HOVER,
    NOT_SHOWN,
    PAGE,
    PAGE_BUTTON,
    PANEL,
    PROBLEMS,
    ROW,
    STATUS,
    TAB,
    TREE_ROW,
    VERIFIED,
    reached,
    until,
)
from tests.support.model.steps import Hold, claim

BEFORE = ".editor.original .view-lines"
AFTER = ".editor.modified .view-lines"
MARKUP = (
    "[click](command:workbench.action.quit) <b>now</b> ![x](http://127.0.0.1/x) http://127.0.0.1"
)


def test_each_round_has_its_failures_output_and_diff_and_the_run_a_report(window, project):
    second_round = Hold(bill.RIGHT_FIX)
    notes = bill.write("NOTES.md", "Odd cents go first.\n")
    window.script(bill.WRONG_FIX, bill.FALSE_CLAIM, second_round, notes, claim(MARKUP))
    window.open(project)
    window.start(bill.GOAL)
    reached(second_round)
    window.see(PROBLEMS, "2")
    window.click(PROBLEMS)
    window.see(PANEL, "999 != 1000")
    second_round.release.set()
    window.see(STATUS, VERIFIED)
    window.see_no(PROBLEMS, "2")
    window.clear_notices()
    window.press("Control+j")

    window.show_runs()
    assert re.match(r"\d\d:\d\d · ", window.see(TREE_ROW, bill.OBJECTIVE))
    window.click(TREE_ROW, "bill.py")
    window.see(TAB, "bill.py (round 2)")
    window.see(BEFORE, "round(cents / people)")
    window.see(AFTER, "divmod(cents, people)")
    window.click(TREE_ROW, "Round 1")
    window.click(f'{TREE_ROW}:has-text("{bill.CHECK}")', "2 failing")
    window.see(TAB, "Round 1, check 1")
    window.see(EDITOR, "Traceback (most recent call last)")
    assert "999 != 1000" in window.see(TREE_ROW, "test_no_cent_is_lost")
    window.screenshot("output")
    window.click(TREE_ROW, "test_no_cent_is_lost")
    window.see(f"{TAB}.active", "test_bill.py")
    window.see('[id="status.editor.selection"]', "Ln 11,")
    window.see(f".part.editor {HOVER}", "999 != 1000")
    window.screenshot("failure")

    window.click(TREE_ROW + ":has(.codicon-book)", "all 3 starting tests pass")
    window.see("page: h1", bill.OBJECTIVE)
    assert MARKUP in window.see(PAGE, "all 3 starting tests pass")
    assert window.texts(f"{PAGE} :is(a, b, img)") == []
    window.screenshot("report")
    window.click(PAGE_BUTTON, "Copy as Markdown")
    window.notice("the report is copied")
    assert window.do("clipboard").startswith(f"# {bill.OBJECTIVE}\n")
    window.clear_notices()

    window.click(PAGE_BUTTON, "Show Diff")
    window.pick("Whole run", "Show Diff")
    window.see(TAB, "Ralph: whole run")
    window.see(EDITOR, "Odd cents go first.")
    window.reload()
    window.see(EDITOR, "Odd cents go first.")
    window.see(EDITOR, "cents // people")
    window.screenshot("whole-run")


def test_after_an_undo_everything_describes_the_files_as_they_are(window, project):
    source, notes = project / "bill.py", project / "notes.txt"
    notes.write_text("Notes\n")
    first_round = Hold(bill.WRONG_FIX)
    second_round = bill.write("new.txt", "x"), bill.RIGHT_FIX, bill.CLAIM
    model = window.script(first_round, bill.FALSE_CLAIM, *second_round)
    window.open(project)
    window.show_runs()
    window.start(bill.GOAL)
    reached(first_round)
    window.edit("notes.txt")
    window.do("type", "My ")
    window.press("Control+s")
    until(lambda: notes.read_text() == "My Notes\n", notes.read_text)
    window.see_no(f"{TAB}.dirty")
    first_round.release.set()
    window.see(STATUS, VERIFIED)
    fixed = source.read_text()

    window.command("Ralph: Undo")
    assert "round 2" in window.see(ROW, "fewest failures")
    window.screenshot("undo-rounds")
    window.pick("The end of round 1", "Undo")
    window.see(DIALOG, "To be put back: bill.py To be deleted: new.txt")
    assert source.read_text() == fixed
    window.choose("Undo", "Go back to the end of round 1")
    window.see(STATUS, "Complete, then undone · back at round 1 · failing 2")
    window.see(PROBLEMS, "2")
    window.see(TREE_ROW, "Round 2 checks pass, 2 files, undone")
    window.see(TREE_ROW, "the files are here")
    window.see(TREE_ROW, "test_no_cent_is_lost")
    window.screenshot("undone")

    window.answer_notice("put back 2 files", "Take Back")
    window.choose("Undo", "Take back the last undo?")
    window.see(STATUS, VERIFIED)
    window.see_no(PROBLEMS, "2")
    assert source.read_text() == fixed

    model.steps += [bill.write("bill.py", fixed.replace("\n", "  # Later.\n")), bill.CLAIM]
    window.start(f'Add a comment --verify "{bill.CHECK}"')
    window.see(TREE_ROW, f"Add a comment {NOT_SHOWN}")  # Until then, the rows below it move.
    window.do("hover", f'{TREE_ROW}:has-text("{bill.OBJECTIVE}")')
    window.click(f'{TREE_ROW}:has-text("{bill.OBJECTIVE}") [aria-label="Show Menu"]')
    window.pick("Undo", VERIFIED)
    window.pick("The start", "Undo")
    window.see(DIALOG, "changed: bill.py. Undo that run first.")
    window.choose("Undo the Rest", "The undo conflicts")
    window.see(DIALOG, "To be deleted: new.txt")
    window.screenshot("undo-preview")
    window.choose("Undo", "Go back to the start")
    window.notice("put back 1 file")
    assert source.read_text().endswith("# Later.\n")
    assert notes.read_text() == "My Notes\n"
    assert not (project / "new.txt").exists()
