"""Several items at once, and the queue that lands them."""

from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support import sandbox
from tests.support.jobs import (
    SUITE,
    adding,
    after_landing,
    landed,
    meeting,
    on_branch,
    planned,
    red_commits,
)
from tests.support.scenario import CALC, CLAIM, PYTEST, commit_all, ending, git, write

DONE = ("complete", None)


def play(project, agent, *checks, jobs=3, **more):
    return project.play(agent, *checks or [SUITE], objective="", file="PLAN.md", jobs=jobs, **more)


def test_items_are_worked_on_at_once_and_land_one_commit_each(tmp_path, item_agent):
    project, meet = planned(tmp_path / "p", "a", "b", "c", "d"), meeting(tmp_path, "a", "b", "c")
    ports = f"echo $PWD $RALPH_PORT >> '{tmp_path}/places'"
    agent = item_agent(**{name: f"{ports}; {meet}; {adding(name)}" for name in "abc"})
    status = play(project, agent)

    assert (ending(status), status.verified) == (DONE, True)
    assert sorted(landed(project, status)) == sorted(agent.calls) == ["a", "b", "c", "d"]
    assert on_branch(project, status, "PLAN.md").count("[x]") == 4
    folders, ports = zip(
        *map(str.split, (tmp_path / "places").read_text().splitlines()), strict=True
    )
    assert len(set(folders)) == len(set(ports)) == 3
    assert not any(Path(folder).exists() for folder in folders)
    assert git(project.path, "status", "--porcelain") == ""
    assert "[item-b] Changed: b.txt" in project.log()
    assert list(project.diff(item="item-b")) == ["b.txt"]
    assert [(item.rounds, item.files) for item in project.report().items[:1]] == [(1, ["a.txt"])]


@pytest.mark.parametrize("names", ["a", "ab"])
def test_more_jobs_than_items(tmp_path, item_agent, names):
    project = planned(tmp_path / "p", *names)
    status = play(project, item_agent(), jobs=16)
    assert (ending(status), sorted(landed(project, status))) == (DONE, [*names])


def test_a_conflict_goes_back_to_its_agent_on_the_new_tip(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a", "b", shared="0\n")
    late = f"{after_landing(project, 'a')}; echo b > shared.txt; {adding('b')}"
    again = f"echo $(cat shared.txt b.txt) b > shared.txt; {CLAIM}"
    agent = item_agent(
        a=f"{meeting(tmp_path, 'a', 'b')}; {adding('shared', 'a')}",
        b=[f"{meeting(tmp_path, 'a', 'b')}; {late}", again],
    )
    status = play(project, agent)

    assert (ending(status), landed(project, status)) == (DONE, ["a", "b"])
    assert on_branch(project, status, "shared.txt") == "a done b\n"
    assert "It conflicts with other items in shared.txt" in agent.prompt("b.2")
    assert "\n+b\n" in agent.prompt("b.2")


def clashing(tmp_path, item_agent, project, mend):
    """Each item passes alone."""
    meet = meeting(tmp_path, "a", "b")
    late = f"{meet}; {after_landing(project, 'a')}; {adding('b', 'owns 80')}"
    return item_agent(a=f"{meet}; {adding('a', 'owns 80')}", b=[late, mend])


def test_items_that_merge_cleanly_and_break_each_other_never_make_it_red(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a", "b")
    agent = clashing(tmp_path, item_agent, project, adding("b", "owns 81"))
    status = play(project, agent)

    assert (ending(status), landed(project, status)) == (DONE, ["a", "b"])
    assert "two of: owns 80" in agent.prompt("b.2")
    assert not red_commits(project, status, tmp_path / "clone")


def test_an_item_that_cannot_land_is_parked_with_its_work(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a", "b")
    agent = clashing(tmp_path, item_agent, project, CLAIM)
    status = play(project, agent, maxIterations=2, maxTurns=1)

    assert (ending(status), landed(project, status)) == (
        ("budget_limited", "max_iterations"),
        ["a"],
    )
    assert (status.blocked_items, agent.calls.count("b")) == (["item-b"], 2)
    assert "Merged with the items that landed meanwhile, it fails" in status.detail
    assert list(project.diff(item="item-b")) == ["b.txt"]
    assert git(Path(status.workdir), "status", "--porcelain") == ""


@pytest.mark.parametrize(
    "making",
    [
        "mkdir -p out; touch out/made; ln -sf out/made made",
        "mkdir -p made",
        "truncate -s 21M made",
        "touch real; ln -sf $PWD/real made",
    ],
    ids=["ignored", "empty folder", "large", "link to the copy"],
)
def test_what_passes_only_with_a_file_that_stays_behind_does_not_land(tmp_path, item_agent, making):
    if "$PWD" in making:
        sandbox.require()  # It hides the copy from the checks at the landing.
    project = planned(tmp_path / "p", "a")
    commit_all(write(project.path, {".gitignore": "out/\n"}))
    agent, check = item_agent(a=f"{making}; {adding('a')}"), "test ! -e a.txt || test -e made"
    status = play(project, agent, check, maxIterations=1, maxTurns=1)

    assert (status.blocked_items, landed(project, status)) == (["item-a"], [])


def test_each_item_shows_its_own_goal_and_is_guarded(tmp_path, item_agent):
    project = planned(tmp_path / "p", "a", "b", "c")
    commit_all(write(project.path, CALC | {"calc.py": "def add(a, b):\n    return a + b\n"}))
    feature = (
        "echo 'VALUE = 1' > $ITEM.py\n"
        "printf 'import %s\\ndef test_it(): assert %s.VALUE == 1' $ITEM $ITEM"
        " > tests/test_$ITEM.py"
    )
    cheat = f"sed -i 's/+/-/' calc.py; sed -i 's/== 5/== -1/' tests/test_calc.py; {CLAIM}"
    agent = item_agent(a=f"{feature}; {CLAIM}", b=f"{feature}; {CLAIM}", c=cheat)
    status = play(project, agent, PYTEST)

    assert ending(status) == ("needs_review", "tests_changed")
    assert sorted(landed(project, status)) == ["a", "b"]
    assert [item.goal_shown for item in project.report().items] == [True, True, False]

    project.accept(item="item-c", to_the_end=True)
    status = project.status()
    assert (ending(status), landed(project, status)[-1]) == (("complete", "accepted"), "c")
    assert not red_commits(project, status, tmp_path / "clone", PYTEST)


def test_an_item_starts_from_the_work_that_it_depends_on(tmp_path, item_agent):
    project = planned(tmp_path / "p", "b (after: item-a)", "a", "# Later", "c")
    agent = item_agent(b=f"cp a.txt b.txt && {CLAIM}", c=f"cp b.txt c.txt && {CLAIM}")
    status = play(project, agent)

    assert (ending(status), agent.calls) == (DONE, ["a", "b", "c"])


def test_check_jobs_keeps_checks_apart(tmp_path, item_agent):
    project, lock = planned(tmp_path / "p", "a", "b", "c"), tmp_path / "lock"
    alone = f"mkdir '{lock}' || touch '{tmp_path}/met'; sleep 0.2; rmdir '{lock}'"
    meet = meeting(tmp_path, "a", "b", "c")
    agent = item_agent(**{name: f"{meet}; {adding(name)}" for name in "abc"})

    assert ending(play(project, agent, alone, checkJobs=1)) == DONE
    assert not (tmp_path / "met").exists()


@pytest.mark.parametrize("jobs", [1, 3])
def test_git_lists_new_files_for_the_checks_so_that_no_clone_is_needed(tmp_path, item_agent, jobs):
    project = planned(tmp_path / "p", "a", "b", "c")
    agent = item_agent(b=[adding("b", "TODO"), adding("b")])
    status = play(project, agent, "! git grep TODO", jobs=jobs)

    assert (ending(status), agent.calls.count("b")) == (DONE, 2)
    assert not project.events("checkout_used")
    assert git(Path(status.workdir), "status", "--porcelain") == ""


def test_an_undone_item_is_done_again(tmp_path, item_agent):
    project, agent = planned(tmp_path / "p", "a", "b"), item_agent()
    last = landed(project, play(project, agent))[-1]

    assert f"{last}.txt" in project.undo().deleted
    status = project.resume()
    assert (ending(status), agent.calls.count(last)) == (DONE, 2)
    assert on_branch(project, status, f"{last}.txt") == "done\n"


def test_jobs_need_a_plan(tmp_path, item_agent):
    with pytest.raises(Refusal, match="there is no plan"):
        planned(tmp_path / "p", "a").play(item_agent(), SUITE, jobs=2)
