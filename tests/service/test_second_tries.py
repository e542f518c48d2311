"""What a plan remembers when its items, questions and follow-ups come round again."""

import anyio

from ralph_server.cli.terminal import Terminal, with_service
from ralph_server.core.view import requests as rq
from tests.support.scenario import CLAIM, FIX, PYTEST, QUICK, TEST, ending, write

PLAN = {"objective": "", "file": "plan.md", "maxIterations": 2}
ASK = "echo '<blocked>Which?</blocked>'"


def test_unchecked_work_stays_unverified_when_its_item_is_tried_again(calc, shell_agent):
    write(calc.path, {"plan.md": f"- [ ] Other\n- [ ] Fix add verify: `{QUICK}`\n"})
    agent = shell_agent(f"echo 'broken(' > other.py; {CLAIM}", f"{FIX}; {CLAIM}", ASK)
    assert calc.play(agent, **PLAN).evidence == "none"
    calc.edit({"plan.md": calc.read("plan.md").replace("[x]", "[ ]", 1)})
    assert calc.resume().question == "Which?"
    calc.skip("other")
    status = calc.resume()
    assert (status.state, status.verified) == ("complete", False)
    assert "some items had none of their own" in status.detail


def test_a_follow_up_does_not_replace_the_tests_that_the_user_accepted(calc, shell_agent):
    write(calc.path, {"plan.md": "- [ ] Fix add\n"})
    agent = shell_agent(
        f"{FIX}; {CLAIM}",
        f"sed -i 's/a + b/a + b + (b > 0)/' calc.py; sed -i 's/== 5/== 6/' {TEST}; {CLAIM}",
        CLAIM,
        f"sed -i 's/== 6/> 0/' {TEST}; {CLAIM}",
        f"sed -i 's/(b > 0)/9 * b/' calc.py; {CLAIM}",
    )
    assert calc.play(agent, PYTEST, **PLAN).verified
    assert calc.resume(message="Add one").state == "needs_review"
    calc.accept()
    assert calc.resume(message="Loosen the test").state == "complete"
    assert ending(calc.resume(message="Break it")) == ("needs_review", "tests_changed")


def test_an_answered_question_is_closed_though_its_item_was_paused(calc, shell_agent, gate):
    write(calc.path, {"plan.md": "- [ ] One\n- [ ] Two\n"})
    armed = calc.path.parent / "armed"
    agent = shell_agent(ASK, ASK, f"echo $RALPH_ROUND > done; {CLAIM}")
    calc.play(agent, f"if [ -e '{armed}' ]; then {gate.wait}; fi", **PLAN)
    armed.touch()

    async def answer_and_pause(service):
        await service.resume(rq.ResumeParams(workspace=str(calc.path), item="two", message="B"))
        await anyio.to_thread.run_sync(gate.reached)
        await service.pause(rq.RunParams(workspace=str(calc.path)))

    with_service(Terminal(), answer_and_pause)
    armed.unlink()
    assert calc.resume(message="A").state == "complete"


def test_unchecked_work_stays_unverified_when_another_item_takes_its_id(calc, shell_agent):
    checked = f"- [ ] Fix add verify: `{QUICK}`\n"
    write(calc.path, {"plan.md": f"- [ ] Fix add too\n{checked}"})
    agent = shell_agent(f"echo 'broken(' > other.py; {CLAIM}", f"{FIX}; {CLAIM}", CLAIM)
    assert calc.play(agent, **PLAN).evidence == "none"
    for title in ("Fix add", "Fix add too"):
        calc.edit({"plan.md": checked.replace("[ ] Fix add", f"[x] {title}")})
        status = calc.resume(message="Look again")
        assert (status.state, status.verified) == ("complete", False)
