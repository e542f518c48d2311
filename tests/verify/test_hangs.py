"""A test that hangs is named, and is never taken for progress."""

from ralph_server.core.results.comparison import Exemptions, compare_results
from ralph_server.core.results.ledger import Ledger
from tests.support.scenario import PYTEST, TEST

HANGS = "printf 'import time\\ndef add(a, b): return time.sleep(600) if b else a\\n' > calc.py"


def test_the_prompt_and_the_status_name_it_and_claim_no_progress(calc, shell_agent):
    agent = shell_agent(HANGS, "echo idle")
    status = calc.play(agent, PYTEST, maxIterations=2, verify={"timeoutSeconds": 6})
    assert f"- {TEST}::test_add hangs" in agent.prompt(2)
    assert "Better" not in agent.prompt(2)
    assert status.checks[0].hanging == [f"{TEST}::test_add"]
    assert "hanging: test_add" in status.summary
    assert f"timed out while running {TEST}::test_add" in status.detail


def test_the_guard_puts_it_first_and_calls_no_test_gone():
    baseline = Ledger(outcomes=dict.fromkeys(["t::a", "t::b", "t::c"], "passed"))
    rerun = Ledger(outcomes={"t::c": "listed"}, timed_out=True, hanging=["t::c"])
    found = compare_results(baseline, rerun, baseline, Exemptions()).findings()
    assert [(finding.name, finding.message) for finding in found[:2]] == [
        ("t::c", "hangs: it was still running when the check timed out"),
        ("t::a", "has no result, as the check timed out while running t::c"),
    ]
