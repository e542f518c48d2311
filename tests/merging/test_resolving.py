"""An `apply` that conflicts with the user's edits is settled by the agent, or by hand."""

import pytest

from ralph_server.core.base.errors import Refusal
from tests.support import merging as m
from tests.support.merging import agent_for, claiming, commit, play
from tests.support.scenario import CLAIM, cli, ending, git, write


def test_the_agent_settles_it_in_a_copy_and_undo_takes_it_back(repo, shell_agent):
    done = play(repo, agent_for(shell_agent, claiming(m.BOTH)))
    write(repo.path, m.THEIRS)
    refused = cli(repo.path, "apply")
    assert (refused.returncode, repo.read("calc.py")) == (1, m.THEIRS["calc.py"])
    assert f"Next: ralph-server apply --run {done.run_id} --resolve agent" in refused.stderr

    settled = cli(repo.path, "apply", "--resolve", "agent")
    assert (settled.returncode, repo.read("calc.py")) == (0, m.BOTH["calc.py"]), settled.stderr
    assert (
        git(repo.path, "status", "--short") == " M calc.py\n?? test_double.py\n?? test_negate.py\n"
    )
    assert (repo.status().run_id, m.branches(repo)) == (done.run_id, ["main", done.branch])
    assert repo.apply().files == []
    repo.undo()
    assert repo.read("calc.py") == m.THEIRS["calc.py"]


def test_nothing_of_the_users_changes_until_the_agent_is_done(repo, shell_agent):
    play(repo, agent_for(shell_agent, "echo '<blocked>Which?</blocked>'", claiming(m.BOTH)))
    write(repo.path, m.THEIRS)
    asked = repo.apply(resolve="agent")
    assert (asked.status.question, asked.files, asked.conflicts) == ("Which?", [], ["calc.py"])
    with pytest.raises(Refusal, match="has not finished merging"):
        repo.apply()
    assert repo.read("calc.py") == m.THEIRS["calc.py"]
    assert repo.resume(message="Both").steps[0].id == "apply"
    assert (repo.apply().status.state, repo.read("calc.py")) == ("complete", m.BOTH["calc.py"])


def test_by_hand_the_files_get_markers_and_no_line_of_the_users_goes(repo, shell_agent):
    work = m.WORK | {"notes.txt": "run\n", "logo.bin": "run"}
    done = play(repo, agent_for(shell_agent, work=work))
    write(repo.path, m.THEIRS | {"logo.bin": b"\0mine"})
    (repo.path / "notes.txt").unlink()

    marked = repo.apply(resolve="hand")
    assert ending(marked.status) == ("failed", "conflict")
    assert marked.conflicts == ["calc.py", "logo.bin", "notes.txt"]
    lines = repo.read("calc.py").splitlines()
    assert {"<<<<<<< your files", "    return -a", "    return add(a, a)"} <= set(lines)
    assert (repo.read("logo.bin"), repo.read("notes.txt")) == ("\0mine", "run\n")
    repo.undo(runId=done.run_id)
    assert (repo.read("calc.py"), (repo.path / "notes.txt").exists()) == (
        m.THEIRS["calc.py"],
        False,
    )

    repo.apply(resolve="hand")
    write(repo.path, m.BOTH)
    assert (repo.apply().status.state, repo.read("calc.py")) == ("complete", m.BOTH["calc.py"])


def test_markers_fail_the_next_apply_and_a_settled_conflict_stays_settled(repo, shell_agent):
    agent = shell_agent(claiming({"notes.txt": "run\n"}), claiming({"logo.bin": "run"}))
    done = play(repo, agent, "true")
    write(repo.path, {"notes.txt": "mine\n", "logo.bin": b"\0mine"})
    repo.apply(resolve="hand")
    again = repo.apply()
    assert (ending(again.status), again.conflicts) == (("failed", "conflict"), ["notes.txt"])

    write(repo.path, {"notes.txt": "both\n"})
    repo.resume(runId=done.run_id, message="More")
    assert repo.apply(resolve="hand").conflicts == ["logo.bin"]
    assert (repo.apply().status.state, repo.read("notes.txt")) == ("complete", "both\n")


def test_an_ignored_plan_is_ticked_and_a_side_that_is_gone_is_named(repo, shell_agent):
    commit(repo, {".gitignore": "PLAN.md\n"})
    write(repo.path, {"PLAN.md": "- [ ] One\n"})
    agent = shell_agent(claiming({"notes.txt": "run\n"}), f"echo run > notes.txt; {CLAIM}")
    repo.play(agent, "true", objective="", file="PLAN.md", worktree=True)
    commit(repo, {"notes.txt": "mine\n"})
    applied = repo.apply(resolve="agent")
    assert "Settled just as the run had it: notes.txt." in applied.status.detail
    assert repo.read("PLAN.md") == "- [x] One\n"


def test_an_agent_that_wipes_the_users_edits_changes_nothing(repo, shell_agent):
    work = {"notes.txt": "run\n"}
    play(repo, agent_for(shell_agent, f"rm draft; {claiming(work)}", work=work), "true")
    write(repo.path, {"notes.txt": "mine\n", "draft": "mine"})
    refused = repo.apply(resolve="agent").status
    assert f"Discard run {repo.status().run_id}, and apply again." in refused.detail
    assert repo.read("notes.txt") == "mine\n"
