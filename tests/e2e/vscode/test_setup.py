"""Finding the server, settings and folders."""

import json
import sys

from ralph_server.demo import project as demo
from tests.e2e.vscode import bill
from tests.e2e.vscode.window import (
    INPUT,
    NEED,
    NEEDS_USER,
    ROW,
    STATUS,
    TREE_ROW,
    VERIFIED,
    reached,
)
from tests.support.model.steps import Hold, Say

LATER_SERVER = f"""#!{sys.executable}
import ralph_server.version
ralph_server.version.PROTOCOL_VERSION = 99
from ralph_server.cli.main import main
main()
"""


def test_the_server_is_found_and_checked_and_a_repository_cannot_choose_what_runs(
    window, project, tmp_path
):
    planted = {
        "ralph.serverPath": "/bin/false",
        "ralph.agent": {"command": ["touch", "planted"]},
        "ralph.verify.commands": ["touch planted"],
        "ralph.permissions": "auto",
        "ralph.maxTurns": 99,
        "ralph.budget.outputTokens": 0,
    }
    (project / ".vscode").mkdir()
    (project / ".vscode/settings.json").write_text(json.dumps(planted))
    own = f'maxIterations = 2\n[verify]\ncommands = ["{bill.CHECK}"]\n'
    (project / "ralph-server.toml").write_text(own)
    window.script(*bill.FIX, **{"budget.hours": 1})
    window.code_server.program.unlink()
    window.open(project)
    window.see(NEEDS_USER, "server not found")
    window.command("Ralph: Start Goal")
    assert "pipx install /path/to/clone" in window.notice("not found on PATH")
    window.screenshot("missing")

    window.code_server.install_server()
    program = tmp_path / "ralph-server"
    program.symlink_to(sys.executable)
    window.configure(serverPath=str(program))
    window.answer_notice("the new ralph.serverPath", "Restart Server")
    window.notice("is not ralph-server")
    program.unlink()
    program.write_text(LATER_SERVER)
    program.chmod(0o755)
    window.answer_notice("is not ralph-server", "Try Again")
    window.notice("speaks protocol 99")
    window.configure(serverPath=None)
    window.answer_notice("speaks protocol 99", "Try Again")
    window.see_no(NEEDS_USER)

    window.command("Ralph: Start Goal")
    window.see(ROW, "Attended")
    window.see(ROW, "Turns: 5; Rounds in a turn: 2; Hours: 1; Output tokens: 10,000,000")
    window.enter(bill.OBJECTIVE, "Start Goal in")
    window.choose("Allow", f"ralph-server.toml runs `{bill.CHECK}`")
    window.see(STATUS, VERIFIED)
    assert not (project / "planted").exists()
    window.command("Ralph: Open Settings")
    window.see(".settings-editor", "Who does the work")


def test_two_folders_have_their_own_drafts_and_one_list_of_needs(window, tmp_path):
    north, south = (demo.create(tmp_path / name) for name in ("north", "south"))
    both = tmp_path / "both.code-workspace"
    both.write_text(json.dumps({"folders": [{"path": "north"}, {"path": "south"}]}))
    in_south = Hold(Say("<blocked>Which coins?</blocked>"))
    window.script(in_south, Say("<blocked>Who pays?</blocked>"), *bill.FIX)
    window.open(both)
    window.show_runs()
    window.command("Ralph: Start Goal")
    window.pick("north", "Start Goal In")
    window.see(ROW, "Limits")
    window.do("type", bill.GOAL)
    window.dismiss()
    window.command("Ralph: Start Goal")
    window.pick("south", "Start Goal In")
    window.see(ROW, "Limits")
    assert window.do("value", INPUT) == ""
    window.enter(f'Count the coins --verify "{bill.CHECK}"', "Start Goal in south")
    reached(in_south)

    window.see(TREE_ROW, "Count the coins")
    window.click(TREE_ROW, "Start Goal")
    assert window.typed("Start Goal in north") == bill.GOAL
    window.click_input()
    window.press("Enter")
    window.see(STATUS, "1 more waiting for you")
    in_south.release.set()
    window.see(NEED, "Count the coins south")
    window.see(NEED, f"{bill.OBJECTIVE} north")
    window.screenshot("two-folders")

    window.command("Ralph: Answer the Agent")
    window.pick("Who pays?", "Needs You")
    window.enter("The first people", "Answer")
    window.notice(f"Ralph (north): {VERIFIED}")
    window.see(NEEDS_USER, "Ralph (south): Paused")
    window.click(NEED, "Clear")
    window.see_no(NEED)
    window.see(STATUS, f"Ralph (north): {VERIFIED}")
    assert "divmod" in (north / "bill.py").read_text()
    assert (south / "bill.py").read_text() == bill.ORIGINAL
