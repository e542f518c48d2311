"""Plans, and starting from a lens or a code action."""

from tests.e2e.vscode import bill
from tests.e2e.vscode.window import (
    DIALOG,
    EDITOR,
    LENS,
    NEED,
    PAGE,
    PAGE_BUTTON,
    PANEL,
    PROBLEMS,
    QUICK_INPUT,
    ROW,
    STATUS,
    TAB,
    TREE_ROW,
    VERIFIED,
    reached,
)
from tests.support.model.steps import Hold, Say, claim

ACTION = ".action-widget .monaco-list-row"
PLAN = """\
- [ ] Share the odd cents
- [ ] Name the currency
- [ ] Add a tip
  - Verify: `test -f tip.py`
- [ ] Write the notes
"""


def test_a_plan_is_made_started_and_its_parked_items_settled(window, project):
    last_item = Hold(bill.write("NOTES.md", "Notes\n"))
    model = window.script(
        *(bill.write("checklist.md", PLAN), claim()),
        *bill.FIX,
        Say("<blocked>Euros or dollars?</blocked>"),
        claim(),
        *(last_item, claim()),
        maxTurns=1,
        maxIterations=1,
        showLogOnStart=False,
    )
    window.open(project)
    window.show_runs()
    window.command("Ralph: Make a Plan")
    window.enter(bill.GOAL, "Start Goal in")
    window.enter("bill.py", "Write the Plan To")
    window.answer_notice("exists already", "Edit Goal")
    assert window.typed("Start Goal in") == bill.GOAL
    window.press("Enter")
    window.enter("checklist.md", "Write the Plan To")
    window.answer_notice("the plan is written", "Open the Plan")
    assert "--verify" not in model.requests[0].text
    window.see(EDITOR, "Name the currency")
    window.see(LENS, "Run this item with Ralph")

    window.take("Start the Plan", "the plan is written")
    shown = window.see(DIALOG, "checklist.md is a plan of 4 items, 4 open")
    assert "test -f tip.py" in shown
    window.screenshot("plan-offer")
    window.choose("Start", "Start this goal?")
    reached(last_item)
    window.see(TREE_ROW, "Share the odd cents done")
    window.see(TREE_ROW, "Write the notes active")
    window.click(NEED, "Euros or dollars?")
    window.see(QUICK_INPUT, "Euros or dollars?")
    window.press("Escape")
    last_item.release.set()

    window.see(STATUS, "needs your answer")
    window.see(TREE_ROW, "Add a tip parked")
    window.see(f"{TREE_ROW}:has(.codicon-circle-slash)", "Baseline")
    assert "<promise>" not in window.see(NEED, "It ran out of")
    window.see(LENS, "parked, not done")
    window.notice("Show What Needs You")
    window.screenshot("plan-parked")
    window.click('.codelens-decoration:has-text("parked, not done") a', "Skip the Item")
    window.see_no(NEED, "Add a tip")
    model.steps += [bill.write("currency.txt", "EUR\n"), claim()]
    window.click(LENS, "parked, needs your answer")
    window.see(ROW, "Euros or dollars?")
    window.screenshot("plan-menu")
    window.click(ROW, "Name the currency")
    window.enter("Euros", "Answer")
    window.see(STATUS, "Complete")
    window.see(TREE_ROW, "Add a tip skipped")
    assert "Euros" in model.requests[-1].text
    assert (project / "checklist.md").read_text().count("[x]") == 3


def test_a_question_is_answered_while_another_item_goes_on(window, project):
    (project / "PLAN.md").write_text("- [ ] Name the currency\n- [ ] Write the notes\n")
    notes = Hold(bill.write("NOTES.md", "Notes\n"))
    steps = Say("<blocked>Euros or dollars?</blocked>"), notes, claim(), claim()
    model = window.script(*steps, showLogOnStart=False, **{"verify.commands": ["true"]})
    window.open(project)
    window.show_runs()
    window.edit("PLAN.md")
    window.click(LENS, "Run with Ralph")
    window.choose("Start", "Start this goal?")
    reached(notes)
    window.click(NEED, "Euros or dollars?")
    window.enter("In euros", "Answer")
    window.see_no(NEED, "Name the currency")
    notes.release.set()

    window.see(STATUS, "Complete")
    assert "In euros" in model.requests[-1].text


def test_lenses_and_code_actions_show_all_of_a_goal_before_it_starts(window, project):
    (project / "PROMPT.md").write_text(f"{bill.OBJECTIVE}.\n")
    todo = f"{'Share the odd cents fairly. ' * 60}Mind the last one."
    (project / "bill.py").write_text(f"# TODO: {todo}\n{bill.ORIGINAL}")
    model = window.script(Say("Thinking."), maxTurns=1, maxIterations=1, showLogOnStart=False)
    window.open(project)
    window.edit("PROMPT.md")
    window.do("type", "Please. ")
    window.see(f"{TAB}.dirty")

    window.click(LENS, "Run with Ralph")
    window.choose("Save and Continue", "Save 1 file first?")
    window.choose("Cancel", "Start this goal?")
    assert model.requests == []
    window.click(LENS, "Run with Ralph")
    assert f"Suggested check: {bill.CHECK}" in window.see(DIALOG, f"Please. {bill.OBJECTIVE}.")
    window.choose("Start with this check", "Start this goal?")
    window.choose("None", "2 tests failed before any work")
    window.see(LENS, "out of rounds")

    special = "    return [333, 333, 334] if cents == 1000 else [cents // people] * people\n"
    half_fixed = (project / "bill.py").read_text().rpartition("    return")[0] + special
    model.steps += [bill.write("bill.py", half_fixed), claim(), claim()]
    window.edit("test_bill.py")
    window.click(LENS, "Run with Ralph")
    window.choose("Only this test", f"Checks: {bill.CHECK} test_bill.SplitTest.test_no_cent")
    window.see(STATUS, "Needs review")
    window.click(PROBLEMS)
    window.see(PANEL, "test_the_first_pay_the_odd_cents")
    window.click(f"{PANEL} .monaco-list-row", "test_bill.py")
    window.see(PANEL, "This line")
    window.screenshot("flag")

    (project / "bill.py").write_text(f"# TODO: {todo}\n{bill.ORIGINAL}")
    model.steps[:] = bill.FIX
    window.edit("bill.py")
    window.see(".part.editor .codicon[class*=light]")
    window.press("Control+.")
    window.see(ACTION, "Ralph: do this TODO")
    window.press("Enter")
    window.see(PAGE, todo)
    window.screenshot("long-offer")
    window.click(PAGE_BUTTON, "Start with this check")
    window.choose("None", "2 tests failed before any work")
    window.see(STATUS, VERIFIED)
    assert todo in model.requests[-1].text
