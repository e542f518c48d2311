"""Each failure offers a step, and that step leads to a run that succeeds."""

import dataclasses

from tests.e2e.vscode import bill
from tests.e2e.vscode.window import (
    EDITOR,
    NEEDS_USER,
    QUICK_INPUT,
    ROW,
    STATUS,
    TAB,
    TREE_ROW,
    VERIFIED,
    reached,
)
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import Fail, Hold, Say


def start_again(window, project, line=bill.GOAL):
    window.see(STATUS, VERIFIED)
    window.clear_notices()
    (project / "bill.py").write_text(bill.ORIGINAL)
    window.start(line)


def test_a_key_an_endpoint_and_an_agent_are_put_right(window, project):
    model = window.script(Fail(401), *bill.FIX, agent=None, showLogOnStart=False)
    window.open(project)
    window.start(bill.GOAL)
    window.see(QUICK_INPUT, "No agent program is on PATH")
    window.enter("opnai/chosen", "Agent")
    assert "--" not in window.notice("opnai")
    window.answer_notice("opnai", "Choose an Agent")
    assert window.typed("Agent") == "opnai/chosen"
    window.enter("openai/chosen", "Agent")

    window.notice("key or login refused")
    window.screenshot("key-refused")
    servers = window.code_server.servers()
    window.answer_notice("key or login refused", "Set API Key")
    window.enter("key-from-secret-storage", "OPENAI_API_KEY")
    window.see(STATUS, VERIFIED)
    assert "authorization" not in model.requests[0].headers
    assert model.requests[-1].body["model"] == "chosen"
    assert model.requests[-1].headers["authorization"] == "Bearer key-from-secret-storage"
    assert set(window.code_server.servers()) <= set(servers)

    held = Hold()
    with ScriptedModel(held) as dying:
        window.configure(agent="openai/from-settings", baseUrl=dying.url)
        start_again(window, project)
        reached(held)
        window.take("Pause", "round 1")
        window.see(STATUS, "Paused")
    assert dying.requests[0].body["model"] == "from-settings"
    model.steps += bill.FIX
    model.aside = lambda request: (
        None if (name := request.body["model"]) == "third" else Fail(404, f"No model {name}.")
    )
    window.configure(baseUrl=model.url)
    window.command("Ralph: Resume")
    assert "Tolerate" not in window.notice("No model from-settings.")
    window.screenshot("agent-error")
    window.take("Resume with Another Agent", "agent error")
    window.enter("openai/second", "Resume with Another Agent")
    window.notice("No model second.")
    window.take("Resume with a Fallback Agent", "agent error")
    window.enter("openai/third", "Resume with a Fallback Agent")
    window.see(STATUS, VERIFIED)
    assert model.steps == []

    start_again(window, project)
    window.take("Resume at Another Endpoint", "agent error")
    assert window.typed("Resume at Another Endpoint") == model.url
    with ScriptedModel(*bill.FIX) as other:
        window.enter(other.url, "Resume at Another Endpoint")
        window.see(STATUS, VERIFIED)
    assert other.steps == []


def test_limits_and_settings_are_put_right_and_nothing_typed_is_lost(window, project):
    costly = dataclasses.replace(bill.FALSE_CLAIM, output_tokens=1500)
    model = window.script(costly, Say("Thinking."), *bill.FIX, maxTurns=-3, showLogOnStart=False)
    (project / "ralph-server.toml").write_text("\nmaxIterations = = 2\n")
    window.open(project)
    window.command("Ralph: Start Goal")
    window.answer_notice("In the editor's settings, maxTurns", "Open Setting")
    window.see(".settings-editor .setting-item-label", "Max Turns")
    window.screenshot("settings")
    window.press("Escape")
    window.configure(maxTurns=2, maxIterations=1)
    window.command("Ralph: Start Goal")
    window.answer_notice("ralph-server.toml:2", "Open File")
    window.see('[id="status.editor.selection"]', "Ln 2,")
    (project / "ralph-server.toml").write_text("")

    window.start(f"{bill.GOAL} --output-token 500")
    window.answer_notice("Did you mean", "Edit Goal")
    assert window.typed("Start Goal in") == f"{bill.GOAL} --output-token 500"
    window.enter(f"{bill.GOAL} --output-tokens 500", "Start Goal in")
    assert "--" not in window.notice("out of tokens")
    window.screenshot("out-of-tokens")
    window.take("Resume with a Message", "out of tokens")
    window.enter("Use divmod", "Resume with a Message")
    window.see(QUICK_INPUT, "Output tokens in all")
    window.enter("1000", "Resume with a Message")
    window.answer_notice("Ralph: The", "Try Again")
    assert window.typed("Resume with a Message") == "Use divmod"
    window.press("Enter")
    window.see(QUICK_INPUT, "Output tokens in all")
    window.enter("2k", "Resume with a Message")

    window.see(NEEDS_USER, "out of turns")
    assert "Use divmod" in model.requests[-1].text
    window.command("Ralph: Steer")
    window.enter("Take care", "Steer")
    window.answer_notice("Not delivered yet", "Resume with a Higher Limit")
    window.see(QUICK_INPUT, "Turns in all")
    window.dismiss()
    window.command("Ralph: Resume with…")
    window.pick("Resume with Other Limits", "out of turns")
    window.pick("Hours", "Limits")
    window.enter("90m", "Hours in All")
    window.enter("1", "Resume with a Higher Limit")
    window.answer_notice("Try Again", "Try Again")
    window.enter("4", "Resume with a Higher Limit")
    window.see(STATUS, VERIFIED)
    assert "Take care" in model.requests[-1].text
    window.command("Ralph: Show Status")
    assert "Budget: 1.5 h" in window.choose("Close", VERIFIED)


def test_a_mistyped_check_is_corrected_and_old_failures_are_tolerated(window, project):
    model = window.script(*bill.FIX, showLogOnStart=False, maxTurns=1, maxIterations=1)
    window.open(project)
    window.show_runs()
    window.start(bill.OBJECTIVE)
    window.pick("edit or remove", "Checks")
    window.enter("pyton3 -m unittest", "Edit Check")
    window.pick("Use these", "Checks")
    assert "--verify" not in window.notice("a check cannot run")
    window.screenshot("check-error")

    window.start("Skip - for now - the slow tests")
    assert "pyton3" in window.see(f"{ROW}.focused", "edit or remove")
    window.dismiss()
    window.answer_notice("a check cannot run", "Resume with Other Checks")
    window.pick("edit or remove", "Resume with Other Checks")
    window.enter(bill.CHECK, "Edit Check")
    window.pick("Use these", "Resume with Other Checks")
    window.choose("None", "2 tests failed before any work")
    window.see(STATUS, VERIFIED)

    old = "import unittest\nclass Old(unittest.TestCase):\n    def test_old(self): self.fail()\n"
    (project / "test_old.py").write_text(old)
    model.steps += bill.FIX
    start_again(window, project, "With the corrected check")
    window.choose("None", "3 tests failed before any work")
    window.notice("Tolerate the Old Failures")
    window.screenshot("tolerate")
    window.answer_notice("Tolerate the Old Failures", "Tolerate the Old Failures")
    window.see(STATUS, "1 still fails (tolerated)")

    (project / "check.sh").write_text("echo 'FATAL: DATABASE_URL is not set'; exit 1\n")
    model.steps.append(bill.CLAIM)
    start_again(window, project, 'Migrate --verify "sh check.sh"')
    window.see(STATUS, "out of rounds")
    # The tree follows the status bar, and until then the same line stands under the baseline.
    window.see(f"{TREE_ROW}:has(.codicon-book)", "out of rounds")
    window.see_no(f'{TREE_ROW}[aria-expanded="true"]', "Baseline")
    window.click(TREE_ROW, "FATAL: DATABASE_URL is not set")
    window.see(TAB, "Round 1, check 1")
    window.see(EDITOR, "FATAL: DATABASE_URL is not set")
    window.screenshot("fatal")
