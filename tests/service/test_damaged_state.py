"""A damaged file in the state folder is named, and keeps no other run from working."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.host.storage import places, run_folders
from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.host.worktrees import records
from tests.support import repositories, warm
from tests.support.scenario import CLAIM, FIX, QUICK, WORK, Project, cli, git, write

DONE = f"{FIX}; {CLAIM}"
JUNK = {"empty": b"", "binary": b"\0\xff\xfe\n\x80\n", "a list": b"[1]\n"}
every_junk = pytest.mark.parametrize("junk", JUNK.values(), ids=JUNK)


@pytest.fixture
def project(workspace):
    repositories.identify()
    return Project(repositories.plain(workspace))


def said(project, *words):
    done = cli(project.path, *words)
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


@every_junk
@pytest.mark.parametrize("name", ["journal", "latest"])
def test_the_file_is_named_and_a_new_goal_runs(project, shell_agent, name, junk):
    project.play(shell_agent(DONE), QUICK)
    file = run_folders.latest(project.path) / run_folders.JOURNAL
    file = file if name == "journal" else places.home_of(project.path) / name
    file.write_bytes(junk)
    for command in ("status", "undo"):
        assert f"{file} is damaged" in said(project, command)
    assert project.play(shell_agent(CLAIM), QUICK).state == "complete"
    assert project.status().run_id.startswith("0002-")


def test_a_run_can_still_be_named_when_latest_is_damaged(project, shell_agent):
    run = project.play(shell_agent(DONE), QUICK).run_id
    (places.home_of(project.path) / "latest").write_bytes(JUNK["binary"])
    assert project.run_ids() == [run]
    assert project.undo(runId=run).restored == ["calc.py"]


def test_a_journal_that_has_lost_any_one_line_opens_or_is_named(project, shell_agent):
    write(project.path, {"plan.md": "- [ ] A\n- [ ] B\n"})
    project.play(shell_agent(f"{WORK}; {DONE}"), QUICK, objective="", file="plan.md")
    project.undo()
    file = run_folders.latest(project.path) / run_folders.JOURNAL
    lines = file.read_bytes().splitlines(keepends=True)
    refusals = []
    for lost in range(len(lines)):
        file.write_bytes(b"".join(lines[:lost] + lines[lost + 1 :]))
        try:
            project.status(), project.rounds(), project.log()
        except Refusal as refusal:
            refusals.append(str(refusal).partition(" at line")[0])
    assert set(refusals) == {f"{file} is damaged"}


@pytest.mark.parametrize("junk", [*JUNK.values(), {"root": ""}, {"port": "x"}, {"original": "/x"}])
def test_a_worktree_with_a_damaged_record_is_discarded_with_its_work_kept(
    project, shell_agent, junk
):
    root = Path(project.play(shell_agent(WORK), QUICK, worktree=True, maxIterations=1).workdir)
    file = records.worktree_file(root)
    if isinstance(junk, dict):
        junk = json.dumps(json.loads(file.read_text()) | junk).encode()
    file.write_bytes(junk)
    assert f"{file} is damaged" in said(project, "discard")
    assert (root.exists(), file.exists()) == (False, False)
    assert git(project.path, "show", "ralph/unfinished-fix-add:notes.txt") == "1\n"


def test_a_damaged_worktree_record_stops_neither_its_run_nor_another(project, shell_agent):
    first = project.play(shell_agent(WORK, DONE), QUICK, worktree=True, maxIterations=1)
    records.worktree_file(Path(first.workdir)).write_bytes(JUNK["binary"])
    assert project.play(shell_agent(DONE), QUICK, worktree=True).state == "complete"
    assert project.resume(runId=first.run_id, maxIterations=3).state == "complete"


def test_discard_does_not_claim_to_remove_a_worktree_that_it_cannot_find_out_about(
    project, shell_agent
):
    root = Path(project.play(shell_agent(DONE), QUICK, worktree=True).workdir)
    records.worktree_file(root).unlink()
    shutil.rmtree(project.path / ".git")
    output = said(project, "discard", "--force")
    assert str(records.worktree_file(root)) in output
    assert ("is removed" in output, root.exists()) == (False, True)


@pytest.mark.parametrize("junk", [*JUNK.values(), b'{"edited": 3, "caches": null}'])
def test_a_damaged_branch_record_is_named_and_the_work_is_committed(project, shell_agent, junk):
    project.play(shell_agent(WORK, DONE), QUICK, worktree=True, maxIterations=1)
    (file,) = places.state_dir().glob("branches/*")
    file.write_bytes(junk)
    assert f"{file} is damaged" in said(project, "resume", "--max-iterations", "3")
    assert "a + b" in git(project.path, "show", "ralph/fix-add:calc.py")
    assert "The worktree is removed" in said(project, "discard")


def test_a_second_discard_claims_no_removal(project, shell_agent):
    project.play(shell_agent(DONE), QUICK, worktree=True)
    assert project.discard().removed
    assert said(project, "discard") == "The worktree was gone already, so nothing is removed.\n"


@every_junk
def test_a_held_locks_damaged_note_blocks_only_its_own_folder(project, tmp_path, junk):
    with contextlib.closing(WorkspaceLock(project.path)) as held:
        assert held.try_acquire("An editor") is None
        (note,) = places.state_dir().glob("locks/*.json")
        note.write_bytes(junk)
        assert str(note) in WorkspaceLock(project.path / "tests").try_acquire("Another").who
        with contextlib.closing(WorkspaceLock(tmp_path / "elsewhere")) as other:
            assert other.try_acquire("Another") is None


@pytest.mark.parametrize("step", ["worktree add", "ls-files -z --others"])
def test_what_a_kill_leaves_of_a_worktree_goes_when_the_next_is_made(
    project, shell_agent, gate, tmp_path, step
):
    real = shutil.which("git")
    script = f'#!/bin/sh\n{real} "$@" || exit\ncase "$*" in *"{step}"*) {gate.wait};; esac\n'
    (write(tmp_path / "slow", {"git": script}) / "git").chmod(0o755)
    agent = shell_agent(DONE)
    words = [*warm.RALPH, "run", "Fix add", "--worktree", *agent.flag, "--verify", QUICK]
    env = os.environ | {"PATH": f"{tmp_path / 'slow'}:{os.environ['PATH']}"}
    with subprocess.Popen(words, cwd=project.path, env=env, stdin=subprocess.DEVNULL) as run:
        gate.reached()
        run.send_signal(signal.SIGKILL)
    (entry,) = project.path.glob(".git/worktrees/*")
    (entry / "commondir").write_text("")  # As when git itself is killed. It then lists no worktree.
    assert f"delete {records.folder() / entry.name}" in said(project, "doctor")
    status = project.play(agent, QUICK, worktree=True)
    assert (status.state, status.branch) == ("complete", "ralph/fix-add")
    assert len(git(project.path, "worktree", "list").splitlines()) == 2
