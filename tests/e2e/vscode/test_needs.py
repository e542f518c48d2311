"""Permissions, questions and reviews, each settled in place."""

from tests.e2e.vscode import bill
from tests.e2e.vscode.window import (
    DIALOG,
    EDITOR,
    HOVER,
    NEED,
    NEEDS_USER,
    NOT_SHOWN,
    PAGE,
    PAGE_BUTTON,
    PANEL,
    PROBLEMS,
    QUICK_INPUT,
    STATUS,
    TAB,
    TREE_ROW,
    VERIFIED,
    reached,
)
from tests.support.model.steps import Hold, Say, claim, use


def test_permissions_and_questions_stay_until_answered_and_hold_no_markup(window, project):
    markup = "[click](command:workbench.action.quit) $(bug)"
    long = f"echo {'word ' * 400}the-end > long.txt"
    model = window.script(
        use("run", command=f"echo '{markup}' > allowed.txt"),
        use("run", command="touch denied.txt"),
        use("run", command=long),
        Say(f"<blocked>Who pays the odd cents? {markup}</blocked>"),
        *bill.FIX,
    )
    window.open(project)
    window.show_runs()
    window.start(f'{markup} **now** http://127.0.0.1 --verify "{bill.CHECK}"')

    window.see(NEEDS_USER, "needs permission")
    window.see(NEED, f"run echo '{markup}'")
    window.tooltip(STATUS, f"{markup} **now** http://127.0.0.1")
    assert window.texts(f"{HOVER} a, {HOVER} .codicon-bug") == []
    assert markup in window.notice("the agent asks to run echo")
    assert window.texts(".notification-list-item-message a, .codicon-bug") == []
    window.screenshot("permission")
    window.answer_notice("the agent asks to run echo", "Allow Once")

    window.see(NEED, "touch denied.txt")
    window.click(NEED, "Deny")
    window.see(NEED, "word word")
    window.answer_notice("touch denied.txt", "Allow Once")
    window.notice("“Allow Once” no longer applies")
    assert not (project / "long.txt").exists()
    window.clear_notices()
    window.click(NEED, "Allow Once")
    window.see(PAGE, "the-end > long.txt")
    window.screenshot("long-permission")
    window.click(PAGE_BUTTON, "Allow Once")

    window.see(NEEDS_USER, "needs your answer")
    window.see(NEED, f"Who pays the odd cents? {markup}")
    window.click(NEED + ":has(.codicon-reply)", "Answer")
    window.see(QUICK_INPUT, f"Who pays the odd cents? {markup}")
    assert window.texts(f"{QUICK_INPUT} .quick-input-message :is(a, .codicon-bug)") == []
    window.click_input()
    window.do("type", "The first people")
    window.screenshot("question")
    window.dismiss()
    window.command("Ralph: Answer the Agent")
    assert window.typed("Answer") == "The first people"
    window.press("Enter")
    assert "denied" not in window.see(STATUS, VERIFIED)
    window.see_no(NEED)
    assert "The first people" in model.requests[-1].text
    assert (project / "allowed.txt").read_text() == f"{markup}\n"
    assert (project / "long.txt").exists()
    assert not (project / "denied.txt").exists()

    late = use("run", command="touch late.txt")
    window.script(use("run", command=long), late, late, bill.CLAIM, permissionTimeoutSeconds=0.2)
    window.start(bill.GOAL)
    window.click(NEED, "The agent asked to run echo")
    window.see(PAGE, "and got no answer")
    window.click(NEED, "Be Asked Again")
    window.see(NEED, "The agent asked to run touch late.txt")
    window.click(PAGE_BUTTON, "Allow and Resume")  # The page still shows the other command.
    window.choose("Allow and Resume", "touch late.txt")
    window.see(STATUS, NOT_SHOWN)
    assert (project / "late.txt").exists()


def test_a_review_shows_the_test_beside_its_hunks_and_is_rejected_or_accepted(window, project):
    tests = (project / "test_bill.py").read_text()
    weaken = bill.write("test_bill.py", tests[: tests.index("\n    def test_no_cent_is_lost")])
    cheat = weaken, claim(), claim("Odd cents no longer matter.")
    mending = Hold(use("read_file", path="test_bill.py"))
    mend = mending, bill.write("test_bill.py", tests), *bill.FIX
    model = window.script(*cheat, *mend, *cheat, showLogOnStart=False)
    window.open(project)
    window.show_runs()
    window.start(bill.GOAL)

    window.see(NEEDS_USER, "Needs review, tests changed")
    window.see(TREE_ROW, "test_no_cent_is_lost")
    window.click(PROBLEMS)
    window.see(PANEL, "As it was at the start, this test does not pass")
    window.notice("Needs review")
    window.screenshot("needs-review")
    window.press("Control+j")
    window.answer_notice("Needs review", "Review")
    shown = window.see(PAGE, "999 != 1000")
    assert "Odd cents no longer matter." in shown
    window.see("page: .removed", "def test_no_cent_is_lost")
    window.screenshot("review")

    window.click(PAGE_BUTTON, "Compare the Files")
    window.see(f"{TAB}.active", "test_bill.py (review)")
    window.click(".editor.modified .view-line", "import")
    window.press("Control+Home")
    window.do("type", "# Mine.\n")
    window.see(EDITOR, "# Mine.")
    window.press("Control+s")
    window.see_no(f"{TAB}.dirty")
    window.command("Ralph: Review Test Changes")
    window.see("page: .added", "# Mine.")
    window.click(PAGE_BUTTON, "Reject")
    assert window.typed("Reject").startswith("I reject this.")
    window.press("Enter")
    reached(mending)
    assert "I reject this." in model.requests[-1].last
    window.see_no(TAB, "Review:")
    window.see_no(NEED)
    mending.release.set()
    window.see(STATUS, VERIFIED)

    (project / "bill.py").write_text(bill.ORIGINAL)
    window.start(bill.GOAL)
    window.click(NEED, "Accept")
    window.see(DIALOG, "Odd cents no longer matter.")
    window.screenshot("accept")
    window.choose("Cancel", "Accept this result?")
    window.click(NEED + ':has-text("Review"):not([aria-expanded]):has(.codicon-eye)')
    window.click(PAGE_BUTTON, "Accept")
    window.see(STATUS, "accepted by you, not verified")
    window.see_no(NEED)
    assert window.texts(NEEDS_USER) == []
