"""Saving in VS Code while the agent works."""

import subprocess

from tests.e2e.vscode import bill
from tests.e2e.vscode.window import STATUS, TAB, VERIFIED, reached
from tests.support.model.steps import Hold


def test_a_test_saved_in_mid_call_becomes_the_starting_version(window, project):
    held = Hold(bill.RIGHT_FIX)
    window.script(bill.READ, bill.WRONG_FIX, held, bill.CLAIM)
    window.open(project)
    window.start(bill.GOAL)
    reached(held)
    window.edit("test_bill.py")
    window.do("type", "# mine\n")
    window.see(f"{TAB}.dirty")
    window.press("Control+s")
    window.see_no(f"{TAB}.dirty")
    held.release.set()
    window.see(STATUS, VERIFIED)
    command = [window.code_server.program, "status"]
    told = subprocess.check_output(command, cwd=project, env=window.code_server.env, text=True)
    assert "You saved test_bill.py" in told
