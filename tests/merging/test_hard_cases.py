"""Syncs in which git's own merge would give a wrong result, or lose a file."""

import shutil
from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support import merging as m
from tests.support.merging import agent_for, claiming, commit, play
from tests.support.scenario import CLAIM, WHY, git, write


def files_on(repo, branch):
    return set(git(repo.path, "ls-tree", "-r", "--name-only", branch).split()) - set(m.BASE)


def test_what_an_amended_main_dropped_does_not_come_back(repo, shell_agent):
    commit(repo, {"first": "1", "mended": "old"})
    done = play(repo, agent_for(shell_agent, work={"a.py": "1"}), "true")
    for dropped, added in (("first", "second"), ("second", "third")):
        (repo.path / dropped).unlink()
        git(write(repo.path, {added: added, "mended": added}), "add", "-A")
        git(repo.path, "commit", "-q", "--amend", "--no-edit")
        assert "main was rewritten" in repo.sync().detail
        assert files_on(repo, done.branch) == {"a.py", "mended", added}
    assert list(repo.diff()) == ["a.py"]


def test_edits_that_the_run_started_with_do_not_conflict_once_committed(repo, shell_agent):
    write(repo.path, {"needed": "1", "new.py": "mine\n", "notes.txt": "mine\n"})
    work = {"new.py": "mine\nrun\n", "notes.txt": "mine\nrun\n"}
    agent = agent_for(shell_agent, work=work)
    done = play(repo, agent, "test -e needed")
    git(repo.path, "commit", "-q", "--allow-empty", "-m", "Other")
    with pytest.raises(Refusal, match=r"uncommitted files: needed\. Commit them to main"):
        repo.sync()
    commit(repo, {})
    assert (repo.sync().verified, agent.calls) == (True, [1])
    git(repo.path, "merge", "-q", "--ff-only", done.branch)
    assert {name: repo.read(name) for name in work} == work


def test_a_plan_that_is_committed_after_the_run_began_gets_its_ticks(repo, shell_agent):
    write(repo.path, {"PLAN.md": "- [ ] One\n"})
    agent = shell_agent(claiming({"one.py": ""}))
    done = repo.play(agent, "true", objective="", file="PLAN.md", worktree=True)
    commit(repo, {})
    assert repo.sync().verified
    assert git(repo.path, "show", f"{done.branch}:PLAN.md") == "- [x] One\n"


def test_files_and_folders_change_places_and_no_made_up_name_lands(repo, shell_agent):
    commit(repo, {"was_file": "1", "was_folder/f": "2", "old": "3"})
    rename = f"mv both~* both.txt; rm ours; {CLAIM}"
    agent = shell_agent(f"echo run > both; mv old ours; {CLAIM}", CLAIM, rename)
    done = play(repo, agent, "true")
    (repo.path / "was_file").unlink()
    (repo.path / "old").rename(repo.path / "theirs")
    shutil.rmtree(repo.path / "was_folder")
    commit(repo, {"was_file/f": "4", "was_folder": "5", "both/f": "6"})

    assert repo.sync().verified
    assert "differ on the name: ours, theirs." in agent.prompt(2)
    assert "must be renamed or deleted: both~" in agent.prompt(3)
    merged = {"both.txt", "both/f", "theirs", "was_file/f", "was_folder"}
    assert files_on(repo, done.branch) == merged
    assert git(done.workdir, "status", "--short") == ""


def test_an_ignored_file_of_the_run_is_not_written_over(repo, shell_agent):
    commit(repo, {".gitignore": "data.csv\n"})
    done = play(repo, agent_for(shell_agent, work={"a.py": "", "data.csv": "run"}), "true")
    commit(repo, {".gitignore": "", "data.csv": "main"})
    with pytest.raises(Refusal, match=r"that the merge changes: data\.csv"):
        repo.sync()
    assert Path(done.workdir, "data.csv").read_text() == "run"


def test_markers_of_any_length_cannot_be_accepted(repo, shell_agent):
    commit(repo, {".gitattributes": "notes.txt conflict-marker-size=4\n"})
    work = m.WORK | {"notes.txt": "run\n"}
    done = play(repo, agent_for(shell_agent, f"rm test_add.py; {WHY}; {CLAIM}", work=work))
    commit(repo, {"notes.txt": "main\n"})
    stopped = repo.sync()
    with pytest.raises(Refusal, match=r"Conflict markers are left in notes\.txt"):
        repo.accept()
    write(Path(stopped.workdir), {"notes.txt": "both\n"})
    repo.accept()
    assert git(repo.path, "show", f"{done.branch}:notes.txt") == "both\n"
