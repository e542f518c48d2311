"""Whatever state a run is in, the server takes each step that it offers."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from ralph_server.cli import arguments
from ralph_server.cli.terminal import Terminal, with_service
from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.wire import validate
from ralph_server.core.run.ending import PAUSED
from ralph_server.core.settings.spec import overlay
from ralph_server.core.view import requests as rq
from ralph_server.service.input import flags
from ralph_server.service.methods import METHODS
from tests.compat import recording
from tests.compat.test_stored_runs import RECORDINGS
from tests.lsp.desk import filled, ids, step_of
from tests.support.model.steps import Fail, Say
from tests.support.scenario import (
    CLAIM,
    PYTEST,
    QUICK,
    WORK,
    cli,
    commit_all,
    git,
    write,
)

ASK = "echo '<blocked>Which?</blocked>'"
SCRIPT = "tests/test_calc.sh"
WEAKEN = f"echo true > {SCRIPT}; {CLAIM}"
ONCE = {"maxTurns": 1, "maxIterations": 1}
TYPED = {"message": "Go on", "agent": "openai/a", "fallback": "openai/a"}
SHOWS = {
    "review": ("review", {}),
    "diff": ("diff", {}),
    "report": ("report", {}),
    "log": ("events", {}),
    "undo": ("undo", {"toRound": 0, "preview": True}),
}
FLAGS = {
    "resume": flags.RESUME_FLAGS,
    "verify": flags.VERIFY_FLAGS,
    "run": flags.FLAGS,
}


def send(name, params):
    async def work(service):
        result = await METHODS[name].serve(service, params)
        service.stop_all(PAUSED)
        await service.finished()
        return result

    return with_service(Terminal(trust=True), work)


def typed_params(step):
    _, verb, *words = shlex.split(step["command"])
    known = [*FLAGS.get(verb, [flags.ITEM]), *arguments.WHICH]
    return arguments.read(verb, words, known, "message" if verb == "steer" else None)


@pytest.fixture(autouse=True)
def in_the_workspace(workspace, monkeypatch):
    monkeypatch.chdir(workspace)


@pytest.fixture
def take_all(tmp_path, tmp_path_factory, monkeypatch, scripted):
    """Takes each step of a status and of its needs, every time from the same files."""
    monkeypatch.setenv("OPENAI_BASE_URL", scripted().url)

    def copy(source, target):
        for name in {path.name for path in (*source.iterdir(), *target.iterdir())}:
            if (source / name).is_dir():
                shutil.rmtree(target / name, ignore_errors=True)
                shutil.copytree(source / name, target / name, symlinks=True)

    def take_all(status):
        status, kept, refused = status.to_json(), tmp_path_factory.mktemp("kept"), []
        copy(tmp_path, kept)
        steps = [step for holder in (status, *status["needsYou"]) for step in holder["steps"]]
        for step in {(step["id"], str(step["params"])): step for step in steps}.values():
            asked = {ask["field"] for ask in step["asks"] if not ask["proposed"]}
            params = filled(step, **{name: TYPED[name] for name in asked})
            name, more = SHOWS.get(step["id"], (step["request"], {}))
            if step["command"]:
                typed = {"workspace": status["workspace"], **typed_params(step)}
                assert typed.keys() == {"workspace", *params}
                assert all(typed[key] == value for key, value in step["params"].items())
            if "path" in params and not Path(params["path"]).exists():
                refused.append((step["id"], "there is nothing to open"))
            try:
                _ = name and send(name, params | more)
            except Refusal as refusal:
                refused.append((step["id"], str(refusal)))
            if step["request"]:
                copy(kept, tmp_path)
                monkeypatch.chdir(status["workspace"])
        assert refused == []
        return status

    return take_all


@pytest.fixture
def committed(calc):
    write(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
    commit_all(write(calc.path, {SCRIPT: f"{QUICK}\n"}))


def test_a_plan_with_every_kind_of_parked_item_and_after_an_undo(calc, shell_agent, take_all):
    stories = [{"id": id, "title": id, "passes": False} for id in ("a b", "--it's $a", "3", "d")]
    write(calc.path, {"prd.json": json.dumps({"stories": stories})})
    write(calc.path, {SCRIPT: "test ! -e bad\n"})
    agent = shell_agent(f"touch bad; {WEAKEN}", f"{WORK}; {ASK}", f"{WORK}; {ASK}", WORK)
    parked = calc.play(agent, f"sh {SCRIPT}", file="prd.json", **ONCE)
    assert [need.kind for need in parked.needs_you] == ["question", "question", "review", "failing"]
    take_all(parked)

    calc.undo(toRound=1)
    status = take_all(calc.status())
    assert [need["kind"] for need in status["needsYou"]] == ["review"]
    assert (status["question"], status["item"]) == (None, None)
    assert status["summary"].startswith("Paused, then undone · 1 parked · back at round 1")
    assert "0 of 4 items done. Parked: 1." in status["detail"]
    report = send("report", {})
    assert [(i.question, i.files) for i in report.items[1:]] == [(None, [])] * 3


def test_a_complete_plan_is_resumed_after_an_undo(calc, shell_agent, take_all):
    write(calc.path, {"plan.md": "- [ ] Notes\n", ".gitignore": "plan.md\n"})
    assert calc.play(shell_agent(f"{WORK}; {CLAIM}"), file="plan.md").state == "complete"
    calc.undo(toRound=0)
    assert ids(take_all(calc.status()))[0] == "resume"


def test_a_question_and_spent_limits_then_undone_and_cleared(calc, shell_agent, take_all):
    agent = shell_agent(f"{WORK}; {ASK}")
    status = calc.play(agent, QUICK, **ONCE)
    calc.undo(toRound=0)
    assert (calc.status().question, "needs" in calc.status().summary) == (None, False)
    calc.clear()
    take_all(calc.status(runId=status.run_id))
    spent = calc.play(agent, QUICK, budget={"hours": 1e-9})
    assert [ask.field for ask in spent.steps[0].asks] == ["budget.hours"]
    take_all(spent)


def test_a_worktree_that_is_applied_taken_back_and_discarded(
    calc, committed, shell_agent, take_all
):
    run = calc.play(shell_agent(f"{WORK}; {WEAKEN}"), f"sh {SCRIPT}", worktree=True, **ONCE).run_id
    write(calc.path, {"notes.txt": "mine\n"})
    conflict = calc.apply(runId=run).status.to_json()
    (calc.path / "notes.txt").unlink()
    applied = send("apply", step_of(conflict, "applyAgain")["params"]).status.run_id
    calc.undo(runId=applied)
    assert "Applied" not in calc.status(runId=applied).detail
    assert "apply" in ids(take_all(calc.discard(runId=run).status))
    review = send("review", {"runId": run})
    assert ([file.after for file in review.files], review.on_disk) == (["true\n"], False)


def test_a_plan_starts_with_the_agent_that_wrote_it_from_any_folder(
    calc, shell_agent, take_all, tmp_path
):
    agent = shell_agent(f"[ -e PLAN.md ] || echo '- [ ] Sum' > PLAN.md; {CLAIM}")
    written = cli(tmp_path, "plan", "Add up", "--workspace", calc.path, *agent.flag)
    assert f"Next: cd {calc.path} && ralph-server run --file PLAN.md" in written.stderr
    assert "startPlan" in ids(take_all(calc.status()))
    calc.undo(toRound=0)
    take_all(calc.status())


def test_a_fallback_of_another_provider_is_asked_for_no_endpoint(calc, scripted, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", scripted(default=Fail(401, "No")).url)
    status = calc.play(scripted(default=Say("")), QUICK, fallback=["anthropic/a"]).to_json()
    assert step_of(status, "setKey")["params"]["name"] == "ANTHROPIC_API_KEY"
    assert "changeEndpoint" not in ids(status)


def test_a_branch_is_judged_again_on_the_same_terms(calc, committed):
    git(calc.path, "branch", "base")
    checks = {"commands": [QUICK], "testReports": False, "timeoutSeconds": 7.5, "repeat": 2}
    failed = send("verify", {"base": "base", "verify": checks, "prove": False}).status
    again = step_of(failed.to_json(), "verify")
    for params in (again["params"], typed_params(again)):
        spec = validate(rq.VerifyParams, overlay({"prove": True}, params))
        assert (spec.verify.to_json().items() >= checks.items(), spec.prove) == (True, False)


def test_the_test_that_is_to_be_fixed_is_not_offered_for_tolerating(calc, shell_agent):
    status = calc.play(shell_agent(WORK), PYTEST, **ONCE).to_json()
    assert (ids(status)[0], "tolerate" in ids(status)) == ("resume", False)


@pytest.mark.parametrize("recorded", ["review-plain", "plan-git"])
def test_a_run_of_the_first_release(recorded, tmp_path, take_all):
    recording.restore(RECORDINGS / f"{recorded}.json", tmp_path)
    write(tmp_path, {"agent.sh": CLAIM})
    take_all(send("status", {}))
