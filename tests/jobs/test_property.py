"""Random plans with conflicts, red merges, questions, usage limits and kills."""

import contextlib
import random
import re
from collections import Counter

import psutil
import pytest

from tests.support.editor import ErrorReply, WarmEditor
from tests.support.jobs import SUITE, landed, on_branch, planned, red_commits
from tests.support.model.steps import Fail, Say, claim, use
from tests.support.scenario import until

JOBS, KILLS, TOKENS_A_REQUEST, CAP = 3, 3, 10, 120
# Each may be run again on what it left, or on another item's files.
WORK = {
    "plain": "true",
    "asks": "true",
    "conflicts": "grep -qw {0} shared.txt || echo $(cat shared.txt) {0} > shared.txt",
    "clashes": "echo owns 80 > own-{0}.txt; sh suite.sh || echo owns {0} > own-{0}.txt",
}
AIMS = (
    "job_started",
    "tool_used",
    "job_ended",
    "landing_started",
    "commit_judged",
    "item_finished",
)


def random_plan(chance):
    kinds = dict(zip("abcdef", chance.sample([*WORK] * 2, 6), strict=True))
    needs = {
        name: chance.choice([*kinds][:at])
        for at, name in enumerate(kinds)
        if at and chance.random() < 0.3
    }
    lines = [f"{name} (after: item-{needs[name]})" if name in needs else name for name in kinds]
    return kinds, needs, chance.sample(lines, len(lines))


def model_for(kinds, chance):
    def step(request):
        name = re.search(r"and no other:.*?item-(\w)", request.text, re.DOTALL)[1]
        if chance.random() < 0.1:
            return Fail(429, "Rate limit reached", headers={"retry-after": "1"})
        if kinds[name] == "asks" and "Teal" not in request.text:
            return Say("<blocked>Which colour?</blocked>")
        if request.messages[-1]["role"] == "tool":
            return claim()
        return use("run", command=f"echo {name} > {name}.txt; {WORK[kinds[name]].format(name)}")

    return step


def work_until(editor, aim):
    """Answer the questions that come. Return the ending, or None after an event of this type."""
    while True:
        event = editor.next("ralph/event")["params"]["event"]
        if event["type"] == "run_ended":
            return editor.request("ralph/status")
        if event["type"] == aim:
            return None
        if event["type"] == "job_ended" and event["question"]:
            with contextlib.suppress(ErrorReply):  # The run may be stopping.
                editor.request("ralph/resume", {"item": event["name"], "message": "Teal"})


def go_on(editor, status):
    spent, cap = status["spend"]["outputTokens"] or 0, status["budget"]["outputTokens"]
    # Each job may finish the call that it has begun, which is two requests.
    assert spent <= cap + JOBS * 2 * TOKENS_A_REQUEST
    terms = {"budget": {"outputTokens": spent + CAP}} if spent >= cap else {}
    asking = [need["item"] for need in status["needsYou"] if need["kind"] == "question"]
    editor.request(
        "ralph/resume", terms | ({"item": asking[0], "message": "Teal"} if asking else {})
    )


def processes_of(project):
    found = psutil.process_iter(["environ"])
    return [p for p in found if (p.info["environ"] or {}).get("RALPH_PROJECT") == str(project.path)]


@pytest.mark.parametrize("seed", range(4))
def test_every_item_lands_once_on_a_branch_that_is_never_red(tmp_path, scripted, seed):
    chance = random.Random(seed)
    kinds, needs, lines = random_plan(chance)
    project = planned(tmp_path / "p", *lines, shared="names:\n")
    model = scripted(default=model_for(kinds, random.Random(seed)))
    terms = {"jobs": JOBS, "permissions": "auto", "budget": {"outputTokens": CAP}}

    for life, aim in enumerate([*chance.choices(AIMS, k=KILLS), *[None] * 12]):
        with contextlib.closing(WarmEditor(project.path)) as editor:
            if not life:
                editor.start(model, SUITE, objective="", file="PLAN.md", **terms)
            elif (status := editor.request("ralph/status"))["state"] == "complete":
                break
            else:
                assert status["state"] in ("paused", "budget_limited"), status["detail"]
                go_on(editor, status)
            if not work_until(editor, aim):
                editor.process.kill()
        until(lambda: not processes_of(project))

    status = project.status()
    order = landed(project, status)
    assert (status.state, Counter(order)) == ("complete", Counter([*kinds])), project.log()
    assert all(order.index(first) < order.index(then) for then, first in needs.items())
    assert not red_commits(project, status, tmp_path / "clone")
    assert on_branch(project, status, "PLAN.md").count("[x]") == len(kinds)
    assert all(on_branch(project, status, f"{name}.txt") == f"{name}\n" for name in kinds)
    conflicting = [name for name in order if kinds[name] == "conflicts"]
    assert on_branch(project, status, "shared.txt").split()[1:] == conflicting
