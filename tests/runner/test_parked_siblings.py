"""A parked item's work in a sibling package goes and comes back with the rest of its work."""

from pathlib import Path

import pytest

from tests.support.scenario import CLAIM, commit_all, git, write
from tests.support.shipping import CHECK, make_repository

PLAN = {"objective": "", "file": "plan.md", "worktree": True}
ASK = "echo '<blocked>Go on?</blocked>'"
LINES = "a=1\nb=1\nc=1\nd=1\ne=1\n"
FIRST = "sed -i s/a=1/a=2/ ../shared/values; echo new > ../shared/new; rm ../shared/base.sh"
SECOND = f"sed -i s/e=1/e=2/ ../shared/values; {CLAIM}"


@pytest.fixture
def app(tmp_path):
    project = make_repository(tmp_path / "top", "app")
    commit_all(write(tmp_path / "top", {"shared/values": LINES}))
    return project


def shipped(app, status):
    """Return the branch's files in the sibling package, and its values."""
    names = git(app.path.parent, "ls-tree", "--name-only", f"{status.branch}:shared").split()
    return names, git(app.path, "show", f"{status.branch}:shared/values").split()


@pytest.mark.parametrize("then", ["true", "git add -A ..; git commit -qm Mine"])
def test_it_does_not_ship_with_the_next_item_but_with_its_own(app, shell_agent, then):
    status = app.play(shell_agent(f"{FIRST}; {then}; {ASK}", SECOND, CLAIM), CHECK, **PLAN)
    assert status.blocked_items == ["A"]
    assert shipped(app, status) == (["base.sh", "values"], ["a=1", "b=1", "c=1", "d=1", "e=2"])
    status = app.resume(message="Yes")
    assert status.state == "complete"
    assert shipped(app, status) == (["new", "values"], ["a=2", "b=1", "c=1", "d=1", "e=2"])


def test_the_users_uncommitted_edit_stays_in_the_worktree(app, shell_agent):
    write(app.path.parent, {"shared/values": LINES + "mine\n", "shared/draft": "mine\n"})
    agent = shell_agent(f"{FIRST}; rm ../shared/draft; {ASK}", f"touch src/b.sh; {CLAIM}")
    status = app.play(agent, CHECK, **PLAN)
    shared = Path(status.workdir).with_name("shared")
    assert shipped(app, status) == (["base.sh", "values"], LINES.split())
    assert [(shared / name).read_text() for name in ("values", "draft")] == [
        LINES + "mine\n",
        "mine\n",
    ]


def test_commits_from_elsewhere_are_not_taken_out_with_it(app, shell_agent):
    main = git(app.path, "branch", "--show-current").strip()
    agent = shell_agent(ASK, f"git merge -q {main}; {FIRST}; {ASK}", SECOND)
    app.play(agent, CHECK, **PLAN, item="A")
    commit_all(write(app.path.parent, {"shared/theirs": ""}))
    status = app.resume(message="Yes")
    assert app.skip(item="A")
    left = git(status.workdir, "status", "--porcelain")
    assert (left, "theirs" in shipped(app, status)[0]) == ("", True)


def test_work_that_no_longer_merges_is_kept_and_none_of_it_comes_back(app, shell_agent):
    other = f"sed -i s/a=1/a=3/ ../shared/values; {CLAIM}"
    status = app.play(shell_agent(f"{FIRST}; touch src/a.sh; {ASK}", other, ASK), CHECK, **PLAN)
    app.resume(message="Yes")
    (said,) = [event.message for event in app.events("notice") if "merged back" in event.message]
    assert "conflicts with later changes to ../shared/values" in said
    kept = Path(said.partition(" kept in ")[2].split("\n")[0])
    assert (kept / "shared/new").read_text() == "new\n"
    assert git(status.workdir, "status", "--porcelain") == ""


def test_an_item_that_deleted_the_branch_is_set_aside_all_the_same(app, shell_agent):
    agent = shell_agent(f"git update-ref -d refs/heads/ralph/plan; {FIRST}; {ASK}", SECOND)
    status = app.play(agent, CHECK, **PLAN, sandbox="off")
    assert shipped(app, status) == (["base.sh", "values"], ["a=1", "b=1", "c=1", "d=1", "e=2"])


def test_work_in_a_sibling_package_alone_counts_as_work(app, shell_agent):
    status = app.play(shell_agent(f"{FIRST}; {CLAIM}", SECOND), CHECK, **PLAN)
    assert (status.verified, status.evidence) == (True, "still_passing")
    assert [event.unchanged for event in app.events("item_finished")] == [False, False]
