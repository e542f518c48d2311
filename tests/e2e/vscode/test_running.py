"""Starting, watching, answering and resuming a goal."""

import subprocess

from ralph_server.demo.steps import Hold, Say, use
from tests.e2e.vscode import bill
from tests.e2e.vscode.window import (
    DIALOG,
    EDITOR,
    HOVER,
    INPUT,
    NEEDS_USER,
    PANEL,
    QUICK_INPUT,
    ROW,
    STATUS,
    TAB,
    TREE_ROW,
    reached,
    until,
)

VERIFIED = "Complete, verified"


def test_start_pause_resume_and_verify(window, project):
    second_round = Hold()
    first_round = bill.READ, bill.WRONG_FIX, bill.FALSE_CLAIM
    model = window.script(*first_round, second_round, bill.RIGHT_FIX, bill.CLAIM)
    window.open(project)
    window.edit("test_bill.py")
    window.show_runs()

    window.command("Ralph: Start Goal")
    window.pick("Limits", "Start Goal in bill-splitter")
    window.pick("Turns", "Limits")
    window.enter("2", "Turns")
    window.see(ROW, "2 turns of 5 rounds")
    window.screenshot("form")
    window.enter(bill.OBJECTIVE, "Start Goal in")
    window.see(ROW, bill.CHECK)
    window.screenshot("checks")
    window.press("Enter")

    reached(second_round)
    window.see(STATUS, "turn 1/2 · round 2 · failing 2")
    window.see(f"{STATUS} .codicon-modifier-spin")
    window.see(TREE_ROW, "Round 2 the agent is working")
    window.see(PANEL, "The agent claims that it is done")
    assert window.texts('[id="status.progress"]') == []
    assert "Spent:" in window.tooltip(STATUS, "Limits: 2 turns of 5 rounds")
    window.screenshot("tooltip")

    window.command("Ralph: Steer")
    window.enter("Use divmod", "Steer")
    window.see(PANEL, "You: Use divmod")
    window.click(STATUS)
    window.see(ROW, "Pause")
    window.screenshot("menu")
    window.pick("Pause", "Ralph: turn 1/2")
    window.see(STATUS, "Paused")
    window.command("Ralph: Resume")
    window.see(STATUS, VERIFIED)
    assert "Use divmod" in model.requests[-1].text
    assert "divmod" in (project / "bill.py").read_text()
    window.see(TREE_ROW, "Round 3 checks pass")
    window.screenshot("verified")

    window.command("Ralph: Show Status")
    window.see(DIALOG)
    window.screenshot("status")
    assert f"{bill.CHECK}: passed" in window.choose("Close", VERIFIED)
    window.command("Ralph: Clear")
    window.see_no(STATUS, "Complete")

    model.steps.append(bill.CLAIM)
    window.start("Look it over")
    window.see(STATUS, "not verified: no file changed")
    window.see(PANEL, f"Check passed: {bill.CHECK}")


def test_permission_prompts_stay_until_answered_and_hold_no_markup(window, project):
    markup = "[click](command:workbench.action.quit) $(bug)"
    window.script(
        use("run", command=f"echo '{markup}' > allowed.txt"),
        use("run", command="touch denied.txt"),
        *bill.FIX,
    )
    window.open(project)
    window.show_runs()
    window.start(f'{markup} **now** http://example.com --verify "{bill.CHECK}"')

    window.see(NEEDS_USER, "needs permission")
    window.see(TREE_ROW, f"Asks to run echo '{markup}'")
    window.tooltip(STATUS, f"{markup} **now** http://example.com")
    assert window.texts(f"{HOVER} a, {HOVER} .codicon-bug") == []
    assert markup in window.notice("the agent asks to run echo")
    assert window.texts(".notification-list-item-message a, .codicon-bug") == []
    window.screenshot("permission")
    window.answer_notice("the agent asks to run echo", "Allow Once")

    window.notice("touch denied.txt")
    window.command("Notifications: Clear All Notifications")
    window.click(NEEDS_USER)
    window.pick("Answer", "needs permission")
    window.choose("Deny", "touch denied.txt")
    window.see(STATUS, VERIFIED)
    assert (project / "allowed.txt").read_text() == f"{markup}\n"
    assert not (project / "denied.txt").exists()


def test_a_question_is_answered_and_a_spent_limit_raised(window, project):
    question = Say("<blocked>Who pays the odd cents?</blocked>")
    model = window.script(question, Say("Thinking."), *bill.FIX, maxTurns=2, maxIterations=1)
    window.open(project)
    window.start(f"{bill.GOAL} --max-turn 2")
    window.answer_notice("Did you mean --max-turns?", "Edit Goal")
    window.see(QUICK_INPUT, "Start Goal in")
    assert window.do("value", INPUT) == f"{bill.GOAL} --max-turn 2"
    window.enter(bill.GOAL, "Start Goal in")

    window.see(NEEDS_USER, "needs your answer")
    window.answer_notice("Who pays the odd cents?", "Answer")
    window.see(QUICK_INPUT, "Who pays the odd cents?")
    window.screenshot("question")
    window.enter("The first people", "Answer the Agent")

    window.see(NEEDS_USER, "out of turns")
    assert "The first people" in model.requests[-1].last
    window.answer_notice("out of turns", "Resume with")
    window.see(ROW, "all spent")
    window.screenshot("resume-with")
    window.pick("Turns", "Resume With")
    window.enter("3", "New Total of Turns")
    window.see(STATUS, VERIFIED)


def test_a_reload_in_round_2_resumes_at_round_3(window, project):
    second_round = Hold()
    window.script(bill.WRONG_FIX, bill.FALSE_CLAIM, second_round, bill.RIGHT_FIX, bill.CLAIM)
    window.open(project)
    window.start(bill.GOAL)
    reached(second_round)

    window.reload()
    window.see(STATUS, "Paused, editor closed · round 2")
    window.answer_notice(f"Resume “{bill.OBJECTIVE}”?", "Resume")
    assert "round 3" in window.see(STATUS, VERIFIED)
    window.see(PANEL, "-- Round 3")


def test_a_killed_server_is_restarted_and_the_run_resumed(window, project):
    first_round = Hold()
    window.script(first_round, *bill.FIX)
    window.open(project)
    window.start(bill.GOAL)
    reached(first_round)

    max(window.code_server.servers(), key=lambda server: server.create_time()).kill()
    window.see(NEEDS_USER, "server stopped")
    window.answer_notice("ended unexpectedly", "Restart Server")
    window.answer_notice("after a crash", "Resume")
    window.see(STATUS, VERIFIED)


def test_a_run_that_a_terminal_starts_is_shown(window, project):
    first_round = Hold(bill.WRONG_FIX)
    model = window.script(first_round, bill.RIGHT_FIX, bill.CLAIM)
    window.open(project)
    window.show_runs()
    window.see(".part.sidebar", "Give Ralph a goal")
    command = [window.code_server.program, "run", bill.OBJECTIVE, "--verify", bill.CHECK]
    command += ["--agent", "openai/scripted", "--base-url", model.url]

    def is_noticed():
        (project / ".ralph-server/memory.md").touch()  # The editor's file watcher may start late.
        return "A terminal" in window.see(STATUS)

    with subprocess.Popen(command, cwd=project, env=window.code_server.env) as terminal:
        try:
            reached(first_round)
            until(is_noticed, lambda: window.texts(STATUS))
            window.see(TREE_ROW, "Round 1 the agent is working")
        finally:
            first_round.release.set()
    assert terminal.returncode == 0
    window.see(STATUS, VERIFIED)


def test_unsaved_text_is_saved_first_and_never_lost(window, project):
    first_round = Hold(bill.WRONG_FIX)
    window.script(first_round, bill.FALSE_CLAIM, Hold(), bill.RIGHT_FIX, bill.CLAIM)
    source = project / "bill.py"
    window.open(project)
    window.edit("bill.py")
    window.do("type", "# before the start\n")
    window.see(f"{TAB}.dirty")

    window.start(bill.GOAL)
    assert "bill.py" in window.choose("Save and Continue", "Save 1 file first?")
    reached(first_round)
    assert source.read_text().startswith("# before the start\n")

    window.edit("bill.py")
    window.do("type", "# during the round\n")
    window.see(f"{TAB}.dirty")
    first_round.release.set()
    until(lambda: "round(" in source.read_text(), source.read_text)
    window.answer_notice("you have unsaved edits", "Compare")
    window.see(EDITOR, "round(cents / people)")
    window.see(EDITOR, "# during the round")
    window.screenshot("clash")

    window.see(STATUS, "round 2")
    window.command("Ralph: Pause")
    window.see(STATUS, "Paused")
    window.command("Ralph: Resume")
    window.choose("Cancel", "Save 1 file first?")
    window.see(EDITOR, "# during the round")
    assert "Paused" in window.see(STATUS)
