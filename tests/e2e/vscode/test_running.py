"""Starting, watching and interrupting a goal."""

import re
import subprocess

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
    VERIFIED,
    reached,
    until,
)
from tests.support.model.steps import Hold, use


def test_a_goal_is_typed_steered_paused_and_followed_up(window, project):
    second_round, last_round, follow_up = Hold(), Hold(bill.CLAIM), Hold(bill.CLAIM)
    first_round = bill.READ, bill.WRONG_FIX, bill.FALSE_CLAIM
    model = window.script(*first_round, second_round, bill.RIGHT_FIX, last_round, follow_up)
    window.open(project)
    window.show_runs()

    window.command("Ralph: Start Goal")
    window.see(ROW, "Limits")
    window.do("type", bill.OBJECTIVE[:12])
    window.pick("Limits", "Start Goal in bill-splitter")
    window.pick("Turns", "Limits")
    window.enter("2", "Turns")
    window.pick("Turns: 2; Rounds in a turn: 5", "Start Goal in bill-splitter")
    window.pick("Hours", "Limits")
    window.enter("90m", "Hours")
    window.see(ROW, "Hours: 90m")
    window.typed("Start Goal in")
    window.do("type", bill.OBJECTIVE[12:])
    assert window.typed("Start Goal in") == bill.OBJECTIVE
    window.screenshot("form")
    window.press("Enter")
    window.see(ROW, f"Use these {bill.CHECK}")
    window.screenshot("checks")
    window.press("Enter")
    window.choose("None", "2 tests failed before any work")

    reached(second_round)
    window.see(STATUS, "turn 1/2 · round 2 · failing 2")
    window.see(f"{STATUS} .codicon-modifier-spin")
    window.see(TREE_ROW, "Round 2 the agent is working")
    window.see(PANEL, "The agent claims that it is done")
    assert window.texts('[id="status.progress"]') == []
    tooltip = window.tooltip(STATUS, "Limits: 2 turns of 5 rounds")
    assert "Started: today at" in tooltip
    assert "Budget: 1.5 h" in tooltip
    window.screenshot("tooltip")

    window.command("Ralph: Steer")
    window.enter("Use divmod", "Steer")
    window.see(PANEL, "You: Use divmod")
    window.take("Pause", "turn 1/2")
    window.see(STATUS, "Paused")
    window.start("/goal resume 8")
    window.notice("/goal resume --max-turns 8")
    window.command("Ralph: Resume")

    reached(last_round)
    assert "Use divmod" in model.requests[-1].text
    window.take("Steer", "round 3")
    window.enter("Add a docstring", "Steer")
    window.see(PANEL, "You: Add a docstring")
    last_round.release.set()
    reached(follow_up)
    assert "Add a docstring" in model.requests[-1].last

    window.take("Steer", "round 4")
    window.see(".quick-input-title", "Steer")
    window.do("type", "Thank you")
    follow_up.release.set()
    window.see(STATUS, f"{VERIFIED}: 2 failing tests now pass; all 3 starting tests pass")
    window.press("Enter")
    window.answer_notice("as the run is complete", "More…")
    window.see(ROW, "Follow Up")
    window.screenshot("menu")
    window.pick("Follow Up", VERIFIED)
    assert window.typed("Follow Up") == "Thank you"
    window.dismiss()

    window.command("Ralph: Show Status")
    window.see(DIALOG)
    window.screenshot("status")
    assert f"{bill.CHECK}: passed" in window.choose("Close", VERIFIED)
    window.command("Ralph: Clear")
    window.see_no(STATUS, "Complete")
    window.see(TREE_ROW, bill.OBJECTIVE)


def test_a_detached_run_goes_on_through_a_reload_and_is_answered_after_it(window, project):
    held = Hold()
    window.script(held, use("run", command="touch allowed.txt"), *bill.FIX)
    window.open(project)
    window.start(bill.GOAL)
    reached(held)
    window.take("Detach", "round 1")
    window.see(STATUS, "detached")
    window.reload()
    window.answer_notice("the agent asks to run touch allowed.txt", "Allow Once")
    window.notice("Complete, verified")
    assert (project / "allowed.txt").exists()


def test_a_run_outlives_a_reload_a_killed_server_and_unsaved_text(window, project):
    first, second, third = Hold(bill.WRONG_FIX), Hold(), Hold()
    window.script(first, bill.FALSE_CLAIM, second, third, bill.RIGHT_FIX, bill.CLAIM)
    source = project / "bill.py"
    window.open(project)
    window.edit("bill.py")
    window.do("type", "# before the start\n")
    window.see(f"{TAB}.dirty")
    window.start(bill.GOAL)
    assert "bill.py" in window.choose("Save and Continue", "Save 1 file first?")
    reached(first)
    assert source.read_text().startswith("# before the start\n")

    window.edit("bill.py")
    window.do("type", "# during the round\n")
    window.see(f"{TAB}.dirty")
    first.release.set()
    window.answer_notice("you have unsaved edits", "Compare")
    window.see(EDITOR, "round(cents / people)")
    window.see(EDITOR, "# during the round")
    reached(second)

    max(window.code_server.servers(), key=lambda server: server.create_time()).kill()
    window.see(NEEDS_USER, "server stopped")
    window.answer_notice("ended unexpectedly", "Restart Server")
    window.answer_notice("after a crash", "Resume")
    window.choose("Cancel", "Save 1 file first?")
    window.see(EDITOR, "# during the round")
    window.command("File: Revert File")
    window.see_no(f"{TAB}.dirty")
    window.take("Resume", "Paused")
    reached(third)

    window.reload()
    window.see(STATUS, "Paused, editor closed · round 3")
    window.answer_notice(f"Resume “{bill.OBJECTIVE}”?", "Resume")
    assert "round 4" in window.see(STATUS, VERIFIED)
    window.see(PANEL, "-- Round 4")

    source.write_text(bill.ORIGINAL)
    held = Hold(bill.WRONG_FIX)
    model = window.script(held, bill.RIGHT_FIX, bill.CLAIM)
    window.show_runs()
    command = [window.code_server.program, "run", "From a terminal", "--verify", bill.CHECK]
    command += ["--agent", "openai/scripted", "--base-url", model.url]

    def is_noticed():
        (project / ".ralph-server/memory.md").touch()  # The editor's file watcher may start late.
        return "A terminal" in window.see(STATUS)

    with subprocess.Popen(command, cwd=project, env=window.code_server.env) as terminal:
        try:
            reached(held)
            until(is_noticed, lambda: window.texts(STATUS))
            window.see(TREE_ROW, "Round 1 the agent is working")
        finally:
            held.release.set()
    assert terminal.returncode == 0
    assert "round 1" in window.see(STATUS, VERIFIED)

    journals = window.code_server.folder.glob("state/workspaces/*/runs/*/journal.jsonl")
    (journal,) = (path for path in journals if "From a terminal" in path.read_text())
    journal.write_text(re.sub(r'"at":\d+', '"at":1583409600', journal.read_text()))
    window.command("Ralph: Restart Server")
    window.see(TREE_ROW, "Mar 5, 2020 · From a terminal")
