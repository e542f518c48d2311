"""What holds for an item when one agent works holds for each job."""

import shutil
from pathlib import Path

from tests.support import sandbox
from tests.support.jobs import SUITE, adding, after_landing, landed, meeting, on_branch, planned
from tests.support.model.steps import Fail
from tests.support.scenario import CALC, CLAIM, PYTEST, commit_all, ending, git, write

DONE = ("complete", None)


def play(project, agent, check=SUITE, **more):
    return project.play(agent, check, objective="", file="PLAN.md", jobs=2, **more)


def test_tests_come_first_and_show_the_goal_after_a_conflict(tmp_path, item_agent):
    project, meet = planned(tmp_path / "p", "a", "b", shared="0\n"), meeting(tmp_path, "a", "b")
    commit_all(write(project.path, CALC | {"calc.py": "def add(a, b):\n    return a + b\n"}))
    test = "echo \"def test_it(): assert open('$ITEM.txt').read()\" > tests/test_$ITEM.py"
    tests, work = f"{meet}; {test}; {CLAIM}", f"echo $ITEM > shared.txt; {adding('$ITEM')}"
    agent = item_agent(a=[tests, work], b=[tests, f"{after_landing(project, 'a')}; {work}"])
    status = play(project, agent, PYTEST, testsFirst=True, approveTests=True)

    assert (ending(status), agent.calls.count("b")) == (DONE, 3), project.log()
    assert [item.goal_shown for item in project.report().items] == [True, True]


def test_each_item_needs_its_reviewer_and_its_own_check(tmp_path, item_agent, shell_agent):
    project = planned(tmp_path / "p", "a", "  - verify: `test -e a.txt`", "b")
    yes, no = """echo '{"done": true}'""", "echo 'Not good.'"
    reviewer = shell_agent(f"if [ -e b.txt ]; then {no}; else {yes}; fi")
    agent = item_agent(a=[CLAIM, adding("a")])
    limits = {"maxIterations": 2, "maxTurns": 1}
    status = play(project, agent, review=True, reviewer=reviewer.spec, **limits)

    assert (landed(project, status), status.blocked_items) == (["a"], ["item-b"]), project.log()


def test_no_job_calls_an_agent_that_is_at_a_long_usage_limit(tmp_path, item_agent, scripted):
    project = planned(tmp_path / "p", "a", "b (after: item-a)")
    model = scripted(default=Fail(429, "Rate limit reached", headers={"retry-after": "86400"}))
    status = play(project, model, fallback=[item_agent().spec])

    assert (ending(status), len(model.requests)) == (DONE, 1)


def test_an_agent_may_commit_on_a_branch_of_its_own(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a", "b (after: item-a)")
    own = "git checkout -qb $ITEM; echo done > $ITEM.txt; git add .; git commit -qm Mine"
    status = play(project, item_agent(**dict.fromkeys("ab", f"{own}; {CLAIM}")))

    assert (ending(status), landed(project, status)) == (DONE, ["a", "b"]), project.log()
    assert on_branch(project, status, "a.txt") == on_branch(project, status, "b.txt") == "done\n"


def test_a_job_writes_only_to_its_own_place(tmp_path, item_agent):
    sandbox.require()
    project, meet = planned(tmp_path / "p", "a", "b"), meeting(tmp_path, "a", "b")
    worktree = f"$(git -C '{project.path}' worktree list | tail -1 | cut -d' ' -f1)"
    decoys = f"'{project.path}' '{project.path}/.git' {worktree} $(cat '{tmp_path}/of-b')"
    tries = f'for to in {decoys}; do touch "$to/decoy" && echo "$to" >> open.txt; done'
    agent = item_agent(
        a=f"{meet}; {tries}; touch open.txt; {CLAIM}",
        b=f"pwd > '{tmp_path}/of-b'; {meet}; {after_landing(project, 'a')}; {adding('b')}",
    )
    status = play(project, agent)

    assert (status.sandbox, ending(status)) == (True, DONE)
    assert on_branch(project, status, "open.txt") == ""
    assert git(Path(status.workdir), "status", "--porcelain") == ""


def test_an_agents_tick_in_a_plan_outside_the_project_is_taken_back(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a", "b (after: item-a)")
    plan = shutil.copy(project.path / "PLAN.md", tmp_path)
    agent = item_agent(a=f"sed -i 's/\\[ ]/[x]/' '{plan}'; {adding('a')}")
    status = project.play(agent, SUITE, objective="", file=plan, jobs=2)

    assert (ending(status), landed(project, status)) == (DONE, ["a", "b"])
