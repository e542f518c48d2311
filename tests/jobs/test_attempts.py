"""Several tries at one goal, which race."""

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support.jobs import on_branch, planned
from tests.support.scenario import (
    CLAIM,
    FIX,
    PYTEST,
    QUICK,
    WHY,
    commit_all,
    ending,
    git,
    is_alive,
    until,
    write,
)

DONE = ("complete", None)
GREEN = {"calc.py": "def add(a, b):\n    return a + b\n"}


@pytest.fixture
def project(calc):
    commit_all(calc.path)
    git(calc.path, "config", "user.name", "Test")
    git(calc.path, "config", "user.email", "test@example.invalid")
    return calc


def by_attempt(*scripts):
    cases = "".join(f"{n})\n{script}\n;;\n" for n, script in enumerate(scripts, 1))
    return f"case $RALPH_ATTEMPT in\n{cases}esac"


def states(status):
    return [job.state for job in status.jobs]


def test_the_first_proven_try_wins_and_the_others_stop(project, shell_agent, gate):
    cheat = f"sed -i 's/== 5/== -1/' tests/test_calc.py; {CLAIM}"
    late = f"until [ -e '{gate.path}' ]; do sleep 0.02; done; {FIX}; {CLAIM}"
    status = project.play(shell_agent(by_attempt(gate.wait, cheat, late)), PYTEST, attempts=3)

    assert (ending(status), status.goal_shown) == (DONE, True)
    assert (states(status), is_alive(gate.reached())) == (["lost", "lost", "won"], False)
    assert git(project.path, "diff", "--name-only", "HEAD", status.branch) == "calc.py\n"
    assert (
        "| **attempt 3** (taken) | command (sh) | verified | 2 | 1 round"
        in project.report().markdown
    )
    assert git(project.path, "status", "--porcelain") == ""


def test_a_slower_try_that_shows_the_goal_beats_one_that_does_not(project, shell_agent, tmp_path):
    commit_all(write(project.path, GREEN))
    test = "printf 'import calc\\ndef test_one(): assert calc.ONE == 1\\n' > tests/test_one.py"
    journal = f"cat '{tmp_path}'/state/workspaces/*/runs/*/*.jsonl"
    slow = f"until {journal} | grep -q job_ended; do sleep 0.05; done\n"
    slow += f"echo 'ONE = 1' >> calc.py; {test}"
    agent = shell_agent(by_attempt(f"echo '# x' >> calc.py; {WHY}; {CLAIM}", f"{slow}; {CLAIM}"))
    status = project.play(agent, PYTEST, attempts=2, sandbox="off")

    assert (status.goal_shown, states(status)) == (True, ["lost", "won"])


def test_with_nothing_shown_the_smallest_verified_diff_wins(project, shell_agent):
    commit_all(write(project.path, GREEN))
    scripts = (f"seq {lines} > notes.txt; {CLAIM}" for lines in (9, 2, 5))
    status = project.play(shell_agent(by_attempt(*scripts, CLAIM)), QUICK, attempts=4)

    assert (status.verified, status.goal_shown) == (True, False)
    assert on_branch(project, status, "notes.txt") == "1\n2\n"


def test_with_none_verified_the_best_is_kept_and_can_be_finished(project, shell_agent):
    worse, better = "echo 'def add(a, b): return None' > calc.py", "echo '# tried' >> calc.py"
    agent = shell_agent(f'[ -z "$RALPH_ATTEMPT" ] && {FIX}; {by_attempt(worse, better)}')
    status = project.play(agent, PYTEST, attempts=2, maxIterations=1, maxTurns=1)

    assert (ending(status), states(status)) == (
        ("budget_limited", "max_iterations"),
        ["lost", "won"],
    )
    assert "+# tried" in project.diff()["calc.py"].patch
    assert ending(project.resume(maxTurns=2)) == DONE


def test_another_agent_can_race(project, shell_agent):
    idle, other = shell_agent("echo thinking"), shell_agent(f"{FIX}; {CLAIM}")
    status = project.play(idle, QUICK, race=[other.spec])
    assert (ending(status), states(status)) == (DONE, ["lost", "won"])


def test_a_paused_race_goes_on_with_each_try_s_work(project, shell_agent, gate, open_editor):
    first = f"[ -e half ] && {{ {FIX}; {CLAIM}; exit; }}; touch half; {gate.wait}"
    editor = open_editor(project.path)
    editor.start(shell_agent(by_attempt(first, "sleep 600")), QUICK, attempts=2)
    pid = gate.reached()
    editor.request("ralph/pause")
    until(lambda: not is_alive(pid))

    status = project.resume()
    assert (ending(status), on_branch(project, status, "half")) == (DONE, "")


def test_a_plan_has_no_attempts(tmp_path, shell_agent):
    with pytest.raises(Refusal, match="this is a plan"):
        planned(tmp_path / "p", "a").play(shell_agent(CLAIM), "true", file="PLAN.md", attempts=2)


def test_work_that_the_reviewer_turned_down_does_not_win_as_complete(project, shell_agent):
    worker, reviewer = shell_agent(f"{FIX}; {CLAIM}"), shell_agent("echo 'Not good enough.'")
    limits = {"maxIterations": 1, "maxTurns": 1}
    status = project.play(worker, QUICK, attempts=2, review=True, reviewer=reviewer.spec, **limits)

    assert ending(status) == ("budget_limited", "max_iterations")
    assert git(project.path, "diff", "--name-only", "HEAD", status.branch) == ""
