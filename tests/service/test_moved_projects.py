"""A project that is renamed or moved keeps its runs, snapshots and worktrees."""

import shutil
from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.host.storage.lock import WorkspaceLock
from tests.support import repositories
from tests.support.scenario import CALC, CLAIM, FIX, PYTEST, QUICK, WORK, Project, cli, git, write

DONE = f"{FIX}; {CLAIM}"
ONE_ROUND = {"maxIterations": 1, "maxTurns": 1}


@pytest.fixture
def project(workspace):
    repositories.identify()
    return Project(repositories.plain(workspace))


def renamed(project, name="renamed"):
    return Project(project.path.rename(project.path.with_name(name)))


def moved_to_another_disk(project):
    """As `mv` does it there: a copy with the same times, and then a removal."""
    target = shutil.copytree(project.path, project.path.parent / "disk/deep/calc", symlinks=True)
    shutil.rmtree(project.path)
    return Project(target)


def renamed_and_linked(project):
    moved = renamed(project)
    project.path.symlink_to(moved.path)
    return moved


@pytest.mark.parametrize("move", [renamed, moved_to_another_disk, renamed_and_linked])
def test_a_run_in_place_is_shown_resumed_and_undone_at_the_new_path(calc, shell_agent, move):
    first = calc.play(shell_agent(WORK, DONE), PYTEST, **ONE_ROUND)
    moved = move(calc)
    status = moved.status()
    assert (status.run_id, status.workspace) == (first.run_id, str(moved.path))
    assert moved.resume(maxIterations=3).verified
    moved.undo(toRound=0)
    assert moved.read("calc.py") == CALC["calc.py"]
    assert not (moved.path / "notes.txt").exists()


def test_a_plan_is_ticked_at_the_new_path(project, shell_agent):
    write(project.path, {"plan.md": "- [ ] A\n"})
    agent = shell_agent("echo '<blocked>Go on?</blocked>'", DONE)
    project.play(agent, QUICK, objective="", file="plan.md")
    moved = renamed(project)
    assert moved.resume(message="Yes").state == "complete"
    assert (moved.read("plan.md"), project.path.exists()) == ("- [x] A\n", False)


def test_a_commit_after_a_move_still_knows_the_users_own_edits(project, shell_agent):
    write(project.path, {"calc.py": CALC["calc.py"] + "# Mine\n"})
    project.play(shell_agent(WORK, DONE), QUICK, commit=True, **ONE_ROUND)
    moved = renamed(project)
    status = moved.resume(maxIterations=3)
    assert "a + b" in git(moved.path, "show", f"{status.branch}:calc.py")
    assert "your own uncommitted edits in it: calc.py" in status.detail


@pytest.mark.parametrize("move", [renamed, moved_to_another_disk])
def test_a_worktree_is_resumed_discarded_made_again_and_applied(project, shell_agent, move):
    first = project.play(shell_agent(WORK, DONE), QUICK, worktree=True, **ONE_ROUND)
    moved = move(project)
    assert moved.resume(maxIterations=5).state == "complete"
    assert git(first.workdir, "status", "--porcelain") == ""
    moved.discard()
    assert not Path(first.workdir).exists()
    assert len(git(moved.path, "worktree", "list").splitlines()) == 1
    moved = renamed(moved, "again")
    assert moved.resume(message="Look again").state == "complete"
    assert moved.apply().status.state == "complete"
    assert "a + b" in moved.read("calc.py")


@pytest.mark.parametrize("what", ["the repository", "the subfolder"])
def test_a_subfolders_worktree_follows_a_rename_of(workspace, shell_agent, what):
    repositories.identify()
    project = Project(repositories.subfolder(workspace))
    first = project.play(shell_agent(WORK, DONE), QUICK, worktree=True, **ONE_ROUND)
    if what == "the subfolder":
        moved = renamed(project)
    else:
        moved = Project(renamed(Project(workspace)).path / "packages/calc")
    assert moved.resume(maxIterations=5).state == "complete"
    assert moved.discard().unfinished_branch is None
    assert moved.resume(message="Look again").workdir == first.workdir
    assert moved.apply().status.state == "complete"
    assert "a + b" in moved.read("calc.py")


def test_a_verify_at_the_new_path_joins_the_old_history(project, shell_agent):
    first = project.play(shell_agent(DONE), QUICK)
    moved = renamed(project)
    assert cli(moved.path, "verify", "--base", "HEAD", "--verify", QUICK).returncode == 0
    verified, goal = moved.run_ids()
    assert (verified[:5], goal) == ("0002-", first.run_id)


def test_neither_a_copy_nor_a_clone_nor_a_worktree_takes_the_runs(project, shell_agent, tmp_path):
    first = project.play(shell_agent(DONE), QUICK, worktree=True)
    copy = Project(shutil.copytree(project.path, tmp_path / "copy"))
    assert copy.status().run_id is None
    git(tmp_path, "clone", "-q", str(project.path), "clone")
    moved = renamed(project)
    assert Project(tmp_path / "clone").status().run_id is None
    Project(Path(first.workdir)).status()
    assert moved.status().run_id == first.run_id


def test_a_new_project_at_the_old_path_does_not_keep_the_runs_from_moving(project, shell_agent):
    first = project.play(shell_agent(DONE), QUICK)
    moved = renamed(project)
    write(project.path, CALC)
    assert (moved.status().run_id, project.status().run_id) == (first.run_id, None)


def test_runs_stay_where_they_are_while_one_is_active(project, shell_agent, caplog):
    first = project.play(shell_agent(DONE), QUICK, worktree=True)
    lock = WorkspaceLock(Path(first.workdir))
    assert lock.try_acquire("An editor") is None
    moved = renamed(project)
    with pytest.raises(Refusal, match="There is no run"):
        moved.diff()
    assert f"This project was at {project.path}, where An editor" in caplog.text
    second = moved.play(shell_agent(DONE), QUICK)
    lock.close()
    assert moved.status().run_id == second.run_id
    assert moved.status(runId=first.run_id).workspace == str(moved.path)


@pytest.mark.parametrize("target", ["renamed", "archive/calc"])
def test_a_backup_does_not_take_the_runs_of_a_project_that_was_moved(project, shell_agent, target):
    first = project.play(shell_agent(DONE), QUICK, worktree=True)
    backup = Project(shutil.copytree(project.path, project.path.with_name("backup")))
    project.path.with_name("archive").mkdir()
    moved = Project(project.path.rename(project.path.parent / target))
    assert (backup.status().run_id, moved.status().run_id) == (None, first.run_id)


def test_a_clone_at_the_old_path_does_not_take_the_runs(project, shell_agent):
    first = project.play(shell_agent(DONE), QUICK, worktree=True)
    moved = renamed(project)
    git(moved.path, "clone", "-q", ".", str(project.path))
    assert project.status().run_id is None
    project.play(shell_agent(DONE), QUICK)
    assert moved.run_ids() == [first.run_id]
    assert moved.resume(message="More").verified


def test_a_copy_with_runs_of_its_own_does_not_take_a_deleted_projects(project, shell_agent):
    copy = Project(shutil.copytree(project.path, project.path.with_name("fork")))
    own = copy.play(shell_agent(WORK), QUICK, **ONE_ROUND)
    project.play(shell_agent(WORK), QUICK, **ONE_ROUND)
    shutil.rmtree(project.path)
    assert (copy.status().run_id, copy.run_ids()) == (own.run_id, [own.run_id])
