"""`sync` merges what main has gained into a run's branch, and judges the result."""

import subprocess
from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support import merging as m
from tests.support.merging import agent_for, claiming, commit, play, tip
from tests.support.scenario import CLAIM, UNITTEST, WHY, Gate, cli, ending, git, write
from tests.support.warm import RALPH

ASK = "echo '<blocked>Which side?</blocked>'"


def merge_and_test(repo, branch):
    git(repo.path, "merge", "-q", "--ff-only", branch)
    subprocess.run(UNITTEST, shell=True, cwd=repo.path, check=True, capture_output=True)


def test_a_clean_merge_calls_no_agent_and_a_teammates_test_change_is_nobodys(repo, shell_agent):
    agent = agent_for(shell_agent)
    done = play(repo, agent)
    before = tip(repo, done.branch)
    commit(repo, {"test_add.py": m.case("sum", "calc.add(1, 1) == 2")})
    write(repo.path, {"notes.txt": "mine\n"})

    synced = repo.sync()
    assert (synced.goal_shown, synced.behind, synced.branch) == (True, 0, done.branch)
    assert (agent.calls, m.branches(repo)) == ([1], ["main", done.branch])
    assert tip(repo, f"{done.branch}^@").split() == [before, tip(repo, "main")]
    status = repo.status()
    assert (status.run_id, status.goal_shown, status.behind) == (done.run_id, True, 0)
    assert (
        status.steps[0].command == synced.steps[0].command == f"git merge --ff-only {done.branch}"
    )
    assert "never said" not in status.detail
    assert git(done.workdir, "status", "--short", "-uno") == ""
    assert not Path(synced.workdir).exists()
    merge_and_test(repo, done.branch)
    assert (repo.read("notes.txt"), repo.status().merged) == ("mine\n", True)


def test_the_agent_settles_a_conflict_and_cannot_leave_markers(repo, shell_agent):
    agent = agent_for(
        shell_agent,
        claiming(m.BOTH),
        claiming({"notes.txt": "both\n"}),
        work=m.WORK | {"notes.txt": "run\n"},
    )
    done = play(repo, agent)
    commit(repo, m.THEIRS | {"notes.txt": "main\n"})

    ran = cli(repo.path, "sync")
    assert ran.returncode == 0, ran.stderr
    assert "with the lines of main first: calc.py, notes.txt." in agent.prompt(2)
    assert "| Add double" in agent.prompt(2)
    assert "Conflict markers are left in notes.txt." in agent.prompt(3)
    assert "1 new test fails on the old code and passes now; all 2 starting" in ran.stdout
    merge_and_test(repo, done.branch)
    assert (repo.read("calc.py"), repo.read("notes.txt")) == (m.BOTH["calc.py"], "both\n")
    assert git(repo.path, "log", "-1", "--format=%s") == f"Merge main into {done.branch}\n"


def test_a_merge_that_is_clean_and_red_goes_to_the_agent_with_the_failure(repo, shell_agent):
    plus = m.ADD.replace("add", "plus")
    work = {"more.py": "import calc\n" + m.DOUBLE.replace("add", "calc.add")}
    work["test_double.py"] = m.WORK["test_double.py"].replace("calc", "more")
    agent = agent_for(shell_agent, f"sed -i s/add/plus/ more.py; {CLAIM}", work=work)
    done = play(repo, agent)
    commit(repo, {"calc.py": plus, "test_add.py": m.case("add", "calc.plus(2, 3) == 5")})

    assert repo.sync().goal_shown
    assert "has no attribute 'add'" in agent.prompt(2)
    assert "You said" not in agent.prompt(2)
    assert "Changed too, though not in conflict: more.py." in repo.status().detail
    merge_and_test(repo, done.branch)


@pytest.mark.parametrize(
    ("script", "why", "said"),
    [
        (
            f"git checkout main -- calc.py; rm test_double.py; {CLAIM}",
            "guard_inconclusive",
            "test_double",
        ),
        (f"{m.writing(m.WORK)}; rm test_negate.py; {CLAIM}", "tests_changed", "test_negate"),
        (ASK, "needs_input", "Which side?"),
        ("exit 1", "agent_error", "failed 3 times"),
    ],
    ids=["drops the work", "drops theirs", "asks", "fails"],
)
def test_a_sync_that_cannot_finish_leaves_the_run_as_it_was(repo, shell_agent, script, why, said):
    done = play(repo, agent_for(shell_agent, script))
    before = tip(repo, done.branch)
    commit(repo, m.THEIRS)

    stopped = repo.sync()
    assert (stopped.reason, said in stopped.detail) == (why, True), stopped.detail
    assert f"The branch {done.branch} is as it was." in stopped.detail
    assert (tip(repo, done.branch), git(done.workdir, "status", "--short", "-uno")) == (before, "")
    repo.discard(force=True)
    status = repo.status()
    assert (status.run_id, status.verified, status.behind) == (done.run_id, True, 1)
    assert m.branches(repo) == ["main", done.branch]


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_stopped_sync_is_finished_by_an_answer_or_by_hand(repo, shell_agent, by_hand):
    done = play(repo, agent_for(shell_agent, ASK, claiming(m.BOTH)))
    commit(repo, m.THEIRS)
    stopped = repo.sync()
    with pytest.raises(Refusal, match="Round 1 is the merge itself"):
        repo.undo(toRound=0)
    if by_hand:
        assert "Conflict markers are left in calc.py" in repo.recheck().detail
        write(Path(stopped.workdir), m.BOTH)
    assert (repo.recheck() if by_hand else repo.resume(message="Both")).goal_shown
    merge_and_test(repo, done.branch)
    with pytest.raises(Refusal, match="That merge is over"):
        repo.resume(runId=stopped.run_id, message="More")


def test_an_accepted_sync_lands_and_the_run_is_no_longer_verified(repo, shell_agent):
    dropping = f"{m.writing(m.WORK)}; rm test_negate.py; {WHY}; {CLAIM}"
    done = play(repo, agent_for(shell_agent, dropping))
    commit(repo, m.THEIRS)
    assert repo.sync().state == "needs_review"
    assert "Settled just as the branch had it: calc.py." in repo.accept().detail
    status = repo.status()
    assert (status.run_id, status.reason, status.behind) == (done.run_id, "accepted", 0)


def test_changes_to_tests_that_were_accepted_are_not_asked_about_again(repo, shell_agent):
    agent = shell_agent(f"{m.writing(m.WORK)}; rm test_add.py; {WHY}; {CLAIM}")
    repo.play(agent, UNITTEST, worktree=True)
    repo.accept()
    commit(repo, {"a": "1"})
    synced = repo.sync()
    assert (ending(synced), synced.behind, agent.calls) == (("complete", "accepted"), 0, [1])


def test_a_test_that_fails_on_main_alone_costs_no_call(repo, shell_agent):
    agent = agent_for(shell_agent)
    play(repo, agent)
    commit(repo, {"test_red.py": m.case("red", "calc.add(1, 1) == 3")})
    stopped = repo.sync()
    assert (ending(stopped), agent.calls) == (("failed", "checks_failed"), [1])
    assert "with or without the run's work, in main: test_red.py::Test::test_red" in stopped.detail
    assert stopped.steps[0].id == "tolerate"
    assert repo.resume(**stopped.steps[0].params).verified
    assert ("1 still fails (tolerated)" in repo.status().summary, agent.calls) == (True, [1])


@pytest.mark.parametrize("discarded", [False, True])
def test_after_a_sync_the_diff_an_apply_and_a_follow_up_are_about_the_new_base(
    repo, shell_agent, discarded
):
    follow_up = (
        f"if [ -e test_double.py ] && ! grep -q '<<<' calc.py; then touch more.py; {WHY}; fi"
    )
    agent = agent_for(shell_agent, f"{follow_up}; {claiming(m.BOTH)}")
    done = play(repo, agent)
    if discarded:
        repo.discard()
    commit(repo, m.THEIRS | {"test_add.py": m.case("sum", "calc.add(1, 1) == 2")})
    repo.sync()

    assert sorted(repo.diff()) == ["calc.py", "test_double.py"]
    assert "+def negate" not in repo.diff()["calc.py"].patch
    assert (repo.apply().files, repo.read("calc.py")) == (sorted(m.WORK), m.BOTH["calc.py"])
    assert repo.resume(message="More").verified
    assert git(repo.path, "diff", "--name-only", f"{done.branch}^", done.branch) == "more.py\n"


def test_a_run_in_place_is_synced_without_touching_the_users_files(repo, shell_agent):
    done = play(repo, agent_for(shell_agent), worktree=False, commit=True)
    git(write(repo.path, {"a": "1"}), "add", "a")
    git(repo.path, "commit", "-qm", "Later")
    before = git(repo.path, "status", "--short")
    synced = repo.sync(verify={"commands": ["true"]})
    assert (synced.behind, repo.status().run_id) == (0, done.run_id)
    assert f"Not run on the merged files: {UNITTEST}." in repo.status().detail
    assert "stash it before you merge" in synced.detail
    assert git(repo.path, "status", "--short") == before


def test_a_plans_ticks_never_conflict_and_its_parked_item_goes_on_afterwards(repo, shell_agent):
    commit(repo, {"PLAN.md": "- [ ] One\n- [ ] Two\n"})
    agent = shell_agent(f"touch one.py; {CLAIM}", f"echo x >> notes.txt; {ASK}", CLAIM)
    asking = repo.play(agent, "true", objective="", file="PLAN.md", worktree=True)
    commit(
        repo, {"PLAN.md": "- [ ] One\n- [ ] Two\n\nLater.\n", "notes.txt": "0\none\ntwo\nthree\n"}
    )
    commit(repo, {"PLAN.md": "# Plan\n- [ ] One\n- [ ] Two\n\nLater.\n"})

    assert (repo.sync().state, agent.calls) == ("complete", [1, 2])
    assert (repo.status().question, repo.status().behind) == ("Which side?", 0)
    assert repo.resume(message="Go on").state == "complete"
    git(repo.path, "merge", "-q", "--ff-only", asking.branch)
    assert repo.read("PLAN.md") == "# Plan\n- [x] One\n- [x] Two\n\nLater.\n"
    assert repo.read("notes.txt") == "0\none\ntwo\nthree\nx\n"


def test_a_project_in_a_subfolder_gets_all_of_both_sides(repo, shell_agent):
    commit(repo, {"app/a.txt": "a\n", "lib/b.txt": "b\n"})
    app = type(repo)(repo.path / "app")
    work = {"a.txt": "run\n", "../lib/b.txt": "run\n"}
    agent = agent_for(shell_agent, claiming({"../lib/b.txt": "both\n"}), work=work)
    done = play(app, agent, "true")
    commit(repo, {"lib/b.txt": "main\n", "lib/c.txt": "c\n"})
    assert app.sync().verified
    assert "../lib/b.txt" in agent.prompt(2)
    git(repo.path, "merge", "-q", "--ff-only", done.branch)
    assert [repo.read(f) for f in ("app/a.txt", "lib/b.txt")] == ["run\n", "both\n"]
    assert git(done.workdir, "status", "--short", "-uno") == ""


def test_a_file_that_one_side_deleted_is_put_to_the_agent(repo, shell_agent):
    agent = agent_for(
        shell_agent, f"rm notes.txt; {CLAIM}", work={"notes.txt": "run\n", "n.py": ""}
    )
    done = play(repo, agent, "true")
    (repo.path / "notes.txt").unlink()
    commit(repo, {})
    assert "Settled just as main had it: notes.txt." in repo.sync().detail
    assert "deleted in main, and still there: notes.txt." in agent.prompt(2)
    assert not Path(done.workdir, "notes.txt").exists()


def test_a_killed_sync_resumes_and_a_branch_that_moved_meanwhile_is_kept(
    repo, shell_agent, tmp_path
):
    gate = Gate(tmp_path / "gate")
    done = play(repo, agent_for(shell_agent, gate.wait, claiming(m.BOTH)), sandbox="off")
    commit(repo, m.THEIRS)
    with subprocess.Popen([*RALPH, "sync"], cwd=repo.path, stderr=subprocess.DEVNULL) as syncing:
        gate.reached()
        syncing.kill()
    gate.open()
    assert repo.status().reason == "crashed"
    git(done.workdir, "commit", "-q", "--allow-empty", "-m", "Mine")
    mine = tip(repo, done.branch)
    assert "has moved since this sync began." in repo.resume().detail
    assert tip(repo, done.branch) == mine
    with pytest.raises(Refusal, match="is already merging this work with main"):
        repo.sync()
    repo.discard()
    assert repo.sync().goal_shown
    assert tip(repo, f"{done.branch}^") == mine


def test_what_cannot_be_synced_is_refused_before_any_work(repo, shell_agent):
    done = play(repo, agent_for(shell_agent), "true")
    assert "There is nothing to merge" in cli(repo.path, "sync").stderr
    commit(repo, m.THEIRS)
    with pytest.raises(Refusal, match="There is no branch or commit nowhere"):
        repo.sync(base="nowhere")
    write(Path(done.workdir), {"calc.py": "by hand\n"})
    with pytest.raises(Refusal, match=r"unfinished work in files that the merge changes: calc\.py"):
        repo.sync()
    repo.discard()
    git(repo.path, "switch", "-q", done.branch)
    with pytest.raises(Refusal, match="would move your HEAD"):
        repo.sync()
    assert repo.run_ids() == [done.run_id]
    repo.play(shell_agent(CLAIM), "true")
    with pytest.raises(Refusal, match="has no branch"):
        repo.sync()
