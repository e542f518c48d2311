"""Starting from a lens or a code action."""

from ralph_server.demo.steps import Hold, Say
from tests.e2e.vscode import bill
from tests.e2e.vscode.window import DIALOG, LENS, STATUS, TAB, reached

ACTION = ".action-widget .monaco-list-row"


def test_a_lens_saves_and_shows_the_goal_before_it_starts(window, project):
    (project / "PROMPT.md").write_text(f"{bill.OBJECTIVE}.\n")
    first_round = Hold(bill.WRONG_FIX)
    model = window.script(first_round, bill.RIGHT_FIX, bill.CLAIM)
    window.open(project)
    window.edit("PROMPT.md")
    window.do("type", "Please. ")
    window.see(f"{TAB}.dirty")

    window.click(LENS, "Run with Ralph")
    window.choose("Save and Continue", "Save 1 file first?")
    window.choose("Cancel", "Start this goal?")
    assert model.requests == []
    window.click(LENS, "Run with Ralph")
    shown = window.see(DIALOG, f"Please. {bill.OBJECTIVE}.")
    assert "up to 25 agent calls" in shown
    assert f"Suggested check: {bill.CHECK}" in shown
    window.screenshot("offer")
    window.choose("Start with this check", "Start this goal?")

    reached(first_round)
    window.click(LENS, "round 1")
    window.pick("Show Log", "Ralph: turn 1/5")
    first_round.release.set()
    window.see(STATUS, "Complete, verified")


def test_a_code_action_shows_all_of_a_long_objective(window, project):
    todo = f"{'Share the odd cents fairly. ' * 20}Mind the last one."
    (project / "bill.py").write_text(f"# TODO: {todo}\n{bill.ORIGINAL}")
    model = window.script(*bill.FIX, **{"verify.commands": [bill.CHECK]})
    window.open(project)
    window.edit("bill.py")
    window.see(".part.editor .codicon[class*=light]")

    window.press("Control+.")
    window.see(ACTION, "Ralph: do this TODO")
    window.press("Enter")
    shown = window.see(DIALOG, todo)
    assert f"Checks: {bill.CHECK}" in shown
    window.screenshot("long-offer")
    window.choose("Start", "Start this goal?")
    window.see(STATUS, "Complete, verified")
    assert todo in model.requests[0].text


def test_a_failing_test_gets_a_lens_with_its_own_check(window, project):
    window.script(Say("Thinking."), Say("Still thinking."), *bill.FIX, maxIterations=1)
    window.open(project)
    window.edit("test_bill.py")
    window.start(f"{bill.GOAL} --max-turns 1")
    window.see(STATUS, "out of rounds")
    window.command("Ralph: Resume")
    window.enter("2", "New Total of Turns")
    window.see(STATUS, "out of turns")

    window.click(LENS, "Run with Ralph")
    window.choose("Start", f"Checks: {bill.CHECK} test_bill.SplitTest.test_")
    window.see(STATUS, "Complete, verified")
    window.see_no(LENS)
