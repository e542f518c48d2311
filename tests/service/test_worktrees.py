"""Runs in worktrees, their commits, and bringing their work home."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.host.snapshots import stores
from ralph_server.host.worktrees.commits import commit
from tests.host.worktrees.helpers import create
from tests.support.scenario import (
    CALC,
    CLAIM,
    FIX,
    NEW_TEST,
    PYTEST,
    QUICK,
    TEST,
    Gate,
    Project,
    cli,
    commit_all,
    ending,
    git,
    is_alive,
    until,
    with_venv,
    write,
)

DONE = f"{FIX}; echo It was the sign.; {CLAIM}"
MAKE = f'echo "$RALPH_ROUND" > "$RALPH_ITEM.txt"; {CLAIM}'
ASK = "echo '<blocked>Go on?</blocked>'"
PLAN = {"objective": "", "file": "plan.md", "maxIterations": 1}


@pytest.fixture
def repo(calc):
    write(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
    commit_all(write(calc.path, {"plan.md": "- [ ] A\n- [ ] B\n- [ ] C\n"}))
    return calc


def theirs(repo):
    """All that is the user's in the repository."""
    asked = (["status", "--porcelain"], ["diff", "HEAD"], ["diff", "--cached"], ["stash", "list"])
    return [git(repo.path, *words) for words in (*asked, ["log", "--format=%H", "HEAD"])]


def commits(repo, branch):
    log = git(repo.path, "log", "--reverse", "--format=%x00%s", "--name-only", f"HEAD..{branch}")
    return [tuple(filter(None, entry.splitlines())) for entry in log.split("\0")[1:]]


def test_a_goal_hands_back_a_branch_and_nothing_of_the_users_changes(repo, shell_agent):
    write(repo.path, {"draft.txt": "mine\n", "plan.md": "staged\n"})
    git(repo.path, "add", "plan.md")
    before = theirs(repo)
    agent = shell_agent(f"test -e draft.txt && {NEW_TEST} > tests/test_new.py; {DONE}")
    status = repo.play(agent, PYTEST, worktree=True)
    assert (status.verified, status.branch, status.proof.proven) == (True, "ralph/fix-add", 1)
    assert theirs(repo) == before
    assert commits(repo, status.branch) == [("Fix add", "calc.py", "tests/test_new.py")]
    message = git(repo.path, "log", "-1", "--format=%B", status.branch)
    assert "\n\nIt was the sign.\n\nProof: verified: 1 new test fails on the old code" in message
    assert "the branch lacks: draft.txt, plan.md" in status.detail
    assert json.loads(cli(status.workdir, "status", "--json").stdout)["runId"] == status.run_id
    assert cli(repo.path, "diff", "--stat").stdout.endswith("2 files changed, +3 -1\n")


@pytest.mark.parametrize("where", ["worktree", "commit"])
def test_each_finished_item_is_a_commit_and_a_parked_one_is_none(repo, shell_agent, where):
    agent = shell_agent(MAKE, f"touch mess; {ASK}", MAKE, f"rm mess; {MAKE}")
    status = repo.play(agent, "true", **PLAN, **{where: True})
    first = [("A", "A.txt", "plan.md"), ("C", "C.txt", "plan.md")]
    assert commits(repo, status.branch) == first
    assert (repo.read("plan.md").count("[x]") == 2) == (where == "commit")
    assert repo.resume(message="Yes").verified
    assert commits(repo, status.branch) == [*first, ("B", "B.txt", "plan.md")]
    report = json.loads(cli(repo.path, "report", "--json").stdout)
    assert report["items"][1]["commit"] == git(repo.path, "rev-parse", status.branch).strip()
    assert f"Commit: {report['items'][1]['commit'][:12]}" in report["markdown"]
    repo.undo(toRound=1)
    assert git(repo.path, "diff", "--name-only", "HEAD", status.branch) == "A.txt\nplan.md\n"


def test_a_plan_that_the_user_has_not_committed_stays_off_the_branch(repo, shell_agent):
    write(repo.path, {"new.md": "- [ ] A\n", ".git/info/exclude": "ignored.md\n"})
    write(repo.path, {"ignored.md": "- [ ] B\n"})
    for name, title in (("new.md", "A"), ("ignored.md", "B")):
        status = repo.play(shell_agent(MAKE), "true", objective="", file=name, worktree=True)
        assert commits(repo, status.branch) == [(title, f"{title}.txt")]
        assert "[x]" not in repo.read(name)


@pytest.mark.parametrize(("task", "titles"), [(PLAN, ["A", "B", "C"]), ({}, ["Fix add"])])
def test_a_failure_just_after_a_commit_does_not_commit_twice(
    repo, shell_agent, monkeypatch, task, titles
):
    async def commit_then_fail(*arguments):
        await commit(*arguments)
        raise OSError("The disk has gone")

    with monkeypatch.context() as patched:
        patched.setattr("ralph_server.host.worktrees.commits.commit", commit_then_fail)
        status = repo.play(shell_agent(MAKE), "true", **task, worktree=True)
    assert (status.state, len(commits(repo, status.branch))) == ("failed", 1)
    assert "The work is on the branch" in repo.resume().detail
    assert [commit[0] for commit in commits(repo, status.branch)] == titles


def test_accepted_work_is_committed_as_not_verified(repo, shell_agent):
    agent = shell_agent(f"sed -i 's/== 5/!= 6/' {TEST}; {CLAIM}")
    status = repo.play(agent, PYTEST, worktree=True, maxIterations=1)
    assert (status.reason, commits(repo, status.branch)) == ("tests_changed", [])
    repo.accept()
    assert "accepted by you, not verified" in git(repo.path, "log", "-1", status.branch)


def test_the_checks_load_the_worktrees_code_through_its_own_environment(repo, shell_agent):
    (repo.path / "calc.py").unlink()
    write(repo.path, {"src/calc.py": CALC["calc.py"], ".gitignore": ".venv\n"})
    with_venv(repo.path, repo.path / "src")
    agent = shell_agent(f"(cd src; {FIX}); {CLAIM}")
    assert repo.play(agent, "python -m pytest -q", worktree=True).verified
    assert repo.read("src/calc.py") == CALC["calc.py"]


def test_a_failed_set_up_ends_the_run_and_leaves_nothing(repo, shell_agent):
    agent = shell_agent(DONE)
    status = repo.play(agent, QUICK, worktree=True, setup="echo no database at $RALPH_PORT; exit 3")
    assert (*ending(status), agent.calls) == ("failed", "check_error", [])
    assert "(exit 3).\n  | no database at " in status.detail
    assert not Path(status.workdir).exists()
    assert (
        "ralph" not in git(repo.path, "branch") + git(repo.path, "worktree", "list").split("\n")[1]
    )
    with pytest.raises(Refusal, match="Start the goal again"):
        repo.resume()


def test_what_cannot_work_is_refused_before_a_run_exists(repo, shell_agent, tmp_path):
    with pytest.raises(Refusal, match="would test your files"):
        repo.play(shell_agent(DONE), f"cd {repo.path} && {QUICK}", worktree=True)
    with pytest.raises(Refusal, match="git repository"):
        Project(write(tmp_path / "plain", CALC)).play(shell_agent(DONE), QUICK, commit=True)
    assert (repo.status().state, "ralph" in git(repo.path, "branch")) == ("idle", False)


def test_several_goals_run_at_once_and_stopping_one_spares_the_others(
    repo, shell_agent, open_editor, tmp_path
):
    gates = [Gate(tmp_path / f"gate-{n}") for n in range(4)]
    agents = [shell_agent(f"echo $RALPH_PORT > port; {g.wait}; {DONE}", DONE) for g in gates]
    editor = open_editor()
    runs = [editor.start(a, QUICK, worktree=bool(n)) for n, a in enumerate(agents[:3])]
    words = ["run", "Other", "--worktree", "--verify", QUICK, *agents[3].flag]
    with subprocess.Popen([sys.executable, "-m", "ralph_server", *words], cwd=repo.path) as other:
        pids = [gate.reached() for gate in gates]
        listed = [
            run["state"]
            for run in json.loads(cli(repo.path, "status", "--all", "--json").stdout)["runs"]
        ]
        other.kill()
    assert listed == ["active"] * 4
    assert len({(Path(run["workdir"]) / "port").read_text() for run in runs}) == 3
    assert json.loads(cli(repo.path, "status", "--json").stdout)["runId"] == runs[0]["runId"]
    assert editor.request("ralph/pause", {"runId": runs[1]["runId"]})["state"] == "paused"
    until(lambda: not is_alive(pids[3]))
    assert list(map(is_alive, pids[:3])) == [True, False, True]
    for n in (0, 2):
        gates[n].open()
        assert editor.status(runId=runs[n]["runId"], state="complete")["verified"]
    assert (repo.status().reason, repo.resume().verified) == ("crashed", True)


def test_apply_merges_runs_the_checks_and_can_be_undone(repo, shell_agent):
    write(repo.path, {"calc.py": CALC["calc.py"] + "\n\n\n# end\n"})
    agent = shell_agent(f"sed -i 's/a - b/a + b/' calc.py; {CLAIM}")
    first = repo.play(agent, f"{PYTEST} && touch output.log", worktree=True)
    repo.play(shell_agent(f"touch other; {CLAIM}"), "true", worktree=True)
    mine = repo.read("calc.py") + "# mine\n"
    write(repo.path, {"calc.py": mine})
    done = cli(repo.path, "apply", "--run", first.run_id)
    assert (done.returncode, "The checks pass here" in done.stdout) == (0, True), done.stderr
    assert repo.read("calc.py") == mine.replace("a - b", "a + b")
    assert git(repo.path, "diff", "--cached") == ""
    again = cli(repo.path, "undo").stdout.rpartition("ralph-server ")[2].split()
    assert (repo.read("calc.py"), repo.status().verified) == (mine, True)
    repo.play(shell_agent(f"touch third; {CLAIM}"), "true", worktree=True)
    assert cli(repo.path, *again).stdout.startswith("Restored calc.py\n")


def test_a_conflict_changes_nothing_and_failing_checks_are_no_success(repo, shell_agent):
    repo.play(shell_agent(f"touch new.py; {DONE}"), f"{QUICK} && ! ls veto", worktree=True)
    write(repo.path, {"calc.py": "def add(a, b):\n    return a * b\n"})
    before = theirs(repo)
    done = cli(repo.path, "apply")
    assert (done.returncode, "conflict: calc.py" in done.stdout, theirs(repo)) == (1, True, before)
    write(repo.path, {"calc.py": CALC["calc.py"], "veto": ""})
    applied = repo.apply()
    assert (applied.status.reason, applied.files) == ("checks_failed", ["calc.py", "new.py"])


def test_an_apply_that_is_killed_is_finished_and_can_be_undone(repo, shell_agent, open_editor):
    many = f"mkdir many; for n in $(seq 300); do echo $n > many/$n; done; {CLAIM}"
    repo.play(shell_agent(many), "true", worktree=True)
    editor = open_editor()
    editor.begin("ralph/apply")
    until((repo.path / "many").exists)
    editor.process.kill()
    editor.close()
    repo.status()
    assert len(list(repo.path.glob("many/*"))) == 300
    repo.undo()
    assert git(repo.path, "status", "--porcelain") == ""


def test_apply_leaves_out_an_unfinished_item_and_discard_keeps_it(repo, shell_agent):
    agent = shell_agent(MAKE, MAKE, f"touch half.py; {ASK}", f"test -e half.py && {MAKE}")
    status = repo.play(agent, "true", **PLAN, worktree=True)
    assert status.branch in cli(repo.path, "doctor").stdout
    kept = repo.discard().unfinished_branch
    assert not Path(status.workdir).exists()
    assert commits(repo, kept)[2:] == [("Keep unfinished work", "half.py")]
    assert set(repo.diff(item="c")) == {"half.py"}
    assert repo.apply().files == ["A.txt", "B.txt", "plan.md"]
    assert repo.resume(message="Yes").verified
    assert repo.apply().files == ["C.txt", "half.py", "plan.md"]


def test_the_snapshots_of_a_worktree_that_is_there_are_not_pruned(repo, shell_agent, monkeypatch):
    repo.play(shell_agent(DONE), QUICK, worktree=True)
    monkeypatch.setattr(stores, "KEPT_FOR", 0)
    stores.prune(repo.path / "no/store")
    assert repo.apply().files == ["calc.py"]


def test_a_folder_deleted_by_hand_comes_back_as_it_was(repo, shell_agent):
    write(repo.path, {"draft.txt": "mine\n"})
    agent = shell_agent(f"{FIX}; {ASK}", f"test -e draft.txt -a -e made && {CLAIM}")
    status = repo.play(agent, QUICK, worktree=True, setup="touch made")
    shutil.rmtree(status.workdir)
    assert "deleted" in cli(repo.path, "doctor").stdout
    assert repo.resume().verified
    assert commits(repo, status.branch) == [("Fix add", "calc.py")]


def body(repo, commit):
    return git(repo.path, "log", "-1", "--format=%B", commit)


def test_a_follow_up_that_takes_a_change_back_is_committed(repo, shell_agent):
    agent = shell_agent(f"touch debug.py; {DONE}", f"rm debug.py; {CLAIM}")
    repo.play(agent, QUICK, worktree=True)
    status = repo.resume(message="Drop it")
    assert commits(repo, status.branch)[1:] == [("Drop it", "debug.py")]


def test_a_commit_has_no_file_that_is_only_the_users(repo, shell_agent, open_editor, tmp_path):
    write(repo.path, {".gitignore": ".env\n", ".env": "secret\n"})
    gate, editor = Gate(tmp_path / "gate"), open_editor()
    editor.start(shell_agent(f"{gate.wait}; : > .gitignore; {DONE}"), QUICK, commit=True)
    gate.reached()
    editor.save(repo.path / "diary.txt", "mine\n")
    editor.request("ralph/status", {})
    gate.open()
    status = editor.status(state="complete")
    assert commits(repo, status["branch"]) == [("Fix add", ".gitignore", "calc.py")]
    assert "the branch lacks: .env, diary.txt" in status["detail"]


def test_a_commit_made_late_has_the_files_that_were_checked(repo, shell_agent):
    agent = shell_agent(f"git worktree add -q ../held ralph/plan; {MAKE}", MAKE)
    assert "is checked out" in repo.play(agent, "true", **PLAN, commit=True).detail
    git(write(repo.path, {"A.txt": "broken\n"}), "worktree", "remove", "../held")
    branch = repo.resume().branch
    assert git(repo.path, "show", f"{branch}:A.txt") == "1\n"
    assert "Proof: none" not in body(repo, f"{branch}~2")


def test_work_that_the_agent_committed_itself_still_gets_its_proof(repo, shell_agent):
    status = repo.play(shell_agent(f"{FIX}; git commit -qam Mine; {CLAIM}"), QUICK, worktree=True)
    assert commits(repo, status.branch) == [("Mine", "calc.py"), ("Fix add",)]
    assert f"The work is on the branch {status.branch}" in status.detail


def test_undoing_unfinished_work_commits_none_of_it(repo, shell_agent):
    more = "echo $RALPH_ROUND >> A.txt"
    agent = shell_agent(MAKE, MAKE, more, f"{more}; {ASK}")
    status = repo.play(agent, "true", **PLAN | {"maxIterations": 2}, worktree=True)
    assert repo.undo().to_round == 3
    assert [commit[0] for commit in commits(repo, status.branch)] == ["A", "B"]


def test_an_earlier_apply_hides_no_conflict(repo, shell_agent):
    repo.play(shell_agent(DONE), "test $RALPH_PORT", worktree=True)
    mine = {"calc.py": "def add(a, b):\n    return a * b\n"}
    assert repo.apply().status.state == "complete"
    fixed = {"calc.py": repo.read("calc.py")}
    write(repo.path, mine)
    assert "changed them since an earlier apply: calc.py" in repo.apply().status.detail
    write(repo.path, fixed)
    repo.undo()
    write(repo.path, mine)
    assert repo.apply().conflicts == ["calc.py"]


def test_apply_deletes_only_what_a_round_deleted(repo, shell_agent):
    write(repo.path, {"draft.txt": "mine\n", "notes.txt": "mine\n"})
    agent = shell_agent(f"echo notes.txt > .gitignore; rm plan.md; {FIX}; {ASK}")
    status = repo.play(agent, QUICK, worktree=True)
    (Path(status.workdir) / "draft.txt").unlink()
    applied = repo.apply()
    assert applied.files == [".gitignore", "calc.py", "plan.md"]
    assert "The run is not complete" in applied.status.detail


def test_a_discard_or_a_resume_that_is_cut_short_loses_nothing(repo, shell_agent, monkeypatch):
    write(repo.path, {"draft.txt": "mine\n"})
    agent = shell_agent(f"touch half; {FIX}; {ASK}", f"test -e draft.txt -a -e half && {CLAIM}")
    folder = Path(repo.play(agent, QUICK, worktree=True).workdir)
    shutil.rmtree(folder)
    with pytest.raises(Refusal, match="not installed"):
        repo.resume(agent="claude")
    assert not folder.exists()
    assert repo.resume().verified

    def halfway(root):
        write(root, {"calc.py": CALC["calc.py"]})
        raise OSError

    with monkeypatch.context() as patched:
        patched.setattr("ralph_server.host.fs.files.remove_folder", halfway)
        with pytest.raises(Refusal):
            repo.discard()
    assert repo.apply().files == ["calc.py", "half"]


def test_commits_made_on_the_branch_after_a_discard_survive_a_resume(repo, shell_agent):
    agent = shell_agent(DONE, f"echo '# more' >> calc.py; {CLAIM}")
    branch = repo.play(agent, QUICK, worktree=True).branch
    repo.discard()
    git(repo.path, "switch", "-q", branch)
    commit_all(write(repo.path, {"calc.py": repo.read("calc.py") + "# review\n"}))
    git(repo.path, "switch", "-q", "-")
    repo.resume(message="More")
    assert git(repo.path, "show", f"{branch}:calc.py").endswith("# review\n# more\n")


def test_discard_refuses_work_that_it_cannot_keep(repo, shell_agent):
    commit_all(write(repo.path / "sub", {"s.txt": "1\n"}))
    status = repo.play(shell_agent(f"echo 2 > sub/s.txt; {CLAIM}"), "true", worktree=True)
    repo.apply()
    repo.undo()
    with pytest.raises(Refusal, match="in a submodule"):
        repo.discard()
    (Path(status.workdir) / ".git").unlink()
    with pytest.raises(Refusal, match="no longer a git worktree"):
        repo.discard()
    assert repo.discard(force=True).status.discarded


@pytest.mark.anyio
async def test_doctor_forgets_a_worktree_with_no_run_once_it_is_deleted(repo):
    root = (await create(repo.path)).root
    assert f"delete {root}" in cli(repo.path, "doctor").stdout
    shutil.rmtree(root)
    assert "Worktrees" not in cli(repo.path, "doctor").stdout
