"""Finding the server, keys, settings and folders."""

import json
import sys

from ralph_server.demo import project as demo
from ralph_server.demo.steps import Fail, Hold
from tests.e2e.vscode import bill
from tests.e2e.vscode.window import NEEDS_USER, PANEL, QUICK_INPUT, ROW, STATUS, TREE_ROW, reached

LATER_SERVER = f"""#!{sys.executable}
import ralph_server.version
ralph_server.version.PROTOCOL_VERSION = 99
from ralph_server.cli.main import main
main()
"""


def test_a_missing_server_gives_a_hint_and_is_found_once_installed(window, project):
    window.code_server.program.unlink()
    window.open(project)
    window.see(NEEDS_USER, "server not found")

    window.command("Ralph: Start Goal")
    assert "pipx install /path/to/clone" in window.notice("not found on PATH")
    window.screenshot("missing")
    window.code_server.install_server()
    window.answer_notice("not found on PATH", "Try Again")
    window.see_no(NEEDS_USER)
    window.command("Ralph: Start Goal")
    window.see(ROW, "Agent not chosen")


def test_the_setting_beats_path_and_the_program_is_checked(window, project, tmp_path):
    program = tmp_path / "ralph-server"
    program.symlink_to(sys.executable)
    window.script(serverPath=str(program))
    window.open(project)
    window.click(NEEDS_USER)
    window.notice("is not ralph-server")

    program.unlink()
    program.write_text(LATER_SERVER)
    program.chmod(0o755)
    window.answer_notice("is not ralph-server", "Try Again")
    window.notice("speaks protocol 99")
    window.see(NEEDS_USER)


def test_a_chosen_agent_and_a_stored_key_reach_the_model(window, project):
    model = window.script(Fail(401), *bill.FIX, agent=None)
    window.open(project)
    window.start(bill.GOAL)
    window.see(QUICK_INPUT, "No agent program is on PATH")
    window.enter("openai/chosen", "Agent")

    window.answer_notice("key or login refused", "Set API Key")
    window.pick("OPENAI_API_KEY", "Set API Key")
    window.enter("key-from-secret-storage", "OPENAI_API_KEY")
    window.notice("OPENAI_API_KEY is stored")
    window.command("Ralph: Resume")
    window.see(STATUS, "Complete, verified")
    assert model.requests[-1].body["model"] == "chosen"
    assert model.requests[-1].headers["authorization"] == "Bearer key-from-secret-storage"


def test_a_repository_cannot_choose_what_runs(window, project):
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
    window.open(project)

    window.command("Ralph: Start Goal")
    window.see(ROW, "Attended")
    window.see(ROW, "5 turns of 2 rounds; 1 h, 10M output tokens")
    window.enter(bill.OBJECTIVE, "Start Goal in")
    window.choose("Allow", f"ralph-server.toml runs `{bill.CHECK}`")
    window.see(STATUS, "Complete, verified")
    assert not (project / "planted").exists()
    window.command("Ralph: Open Settings")
    window.see(".settings-editor", "Who does the work")
    window.screenshot("settings")


def test_two_folders_run_side_by_side(window, tmp_path):
    north, south = (demo.create(tmp_path / name) for name in ("north", "south"))
    both = tmp_path / "both.code-workspace"
    both.write_text(json.dumps({"folders": [{"path": "north"}, {"path": "south"}]}))
    in_south, in_north = Hold(), Hold(bill.WRONG_FIX)
    window.script(in_south, in_north, bill.RIGHT_FIX, bill.CLAIM)
    window.open(both)
    window.show_runs()
    for name, hold in ("south", in_south), ("north", in_north):
        window.command("Ralph: Start Goal")
        window.pick(name, "Start Goal In")
        window.enter(bill.GOAL, f"Start Goal in {name}")
        reached(hold)
    window.see(STATUS, "1 more running")
    window.see(TREE_ROW, "south")
    window.see(TREE_ROW, "north")
    window.see(PANEL, "-- Round 1")
    window.screenshot("two-folders")

    window.command("Ralph: Pause")
    window.pick("south", "Which Folder?")
    window.see_no(STATUS, "more running")
    in_north.release.set()
    window.see(STATUS, "Ralph (north): Complete, verified")
    window.see(TREE_ROW, "Paused")
    assert "divmod" in (north / "bill.py").read_text()
    assert (south / "bill.py").read_text() == bill.ORIGINAL
