"""Snapshots whose content is shared with the user's repository, or with other worktrees'."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from ralph_server.host.snapshots import alternates, pooling, surroundings
from ralph_server.host.storage import places
from tests.support import repositories, warm
from tests.support.scenario import CALC, CLAIM, FIX, QUICK, Project, git, write

STAGED = CALC["calc.py"] + "# Staged, and in no commit.\n"


@pytest.fixture
def project(workspace):
    repositories.identify()
    return Project(repositories.plain(workspace))


@pytest.fixture
def large(project, tmp_path, monkeypatch):
    """A repository whose index seeds the store, and whose full copy takes as long as a test
    wants: until the returned file exists."""
    write(project.path, {f"many/{'long' * 50}-{n}": "" for n in range(800)} | {"calc.py": STAGED})
    os.utime(project.path / "calc.py", (0, 0))  # Git rereads a file that is as new as its index.
    git(project.path, "add", "-A")
    assert (project.path / ".git/index").stat().st_size > surroundings.SEED_FROM_INDEX_BYTES
    opened = tmp_path / "copy-may-go-on"
    wait = f"until [ -e '{opened}' ]; do sleep 0.02; done; sleep 0.5"
    script = f'#!/bin/sh\ncase "$*" in *--revs*) {wait};; esac\nexec {shutil.which("git")} "$@"\n'
    (write(tmp_path / "slow", {"git": script}) / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'slow'}:{os.environ['PATH']}")
    return opened


def prune_what_was_staged(project):
    git(project.path, "reset", "-q")
    git(project.path, "gc", "-q", "--prune=now")


def test_a_short_run_owes_nothing_to_the_repository_once_it_has_ended(project, large, shell_agent):
    assert project.play(shell_agent(f"{FIX}; touch '{large}'; {CLAIM}"), QUICK).state == "complete"
    (store,) = places.home_of(project.path).glob("snapshots/*")
    assert not alternates.is_borrowing(store)
    prune_what_was_staged(project)
    project.undo()
    assert project.read("calc.py") == STAGED


def test_a_round_is_undone_after_a_gc_though_a_kill_cut_the_copy_short(
    project, large, shell_agent, gate
):
    agent = shell_agent("echo '# One' > calc.py; mv data moved", gate.wait)
    words = [*warm.RALPH, "run", "Fix", *agent.flag, "--verify", QUICK]
    with subprocess.Popen(words, cwd=project.path, stdin=subprocess.DEVNULL) as run:
        gate.reached()
        run.send_signal(signal.SIGKILL)
    large.touch()
    prune_what_was_staged(project)
    project.undo(toRound=0)
    assert (project.read("calc.py"), project.read(repositories.DATA)) == (STAGED, "plain\n")


def bytes_in_state():
    return sum(path.stat().st_size for path in places.state_dir().rglob("*") if path.is_file())


def test_discarded_worktrees_share_one_copy_of_the_files_and_each_still_works(project, shell_agent):
    write(project.path, {"noise.bin": os.urandom(1_000_000)})
    runs = []
    for n in range(3):
        agent = shell_agent(f"{FIX}; echo {n} > n.txt; {CLAIM}", f"echo more >> n.txt; {CLAIM}")
        runs.append(project.play(agent, QUICK, worktree=True).run_id)
        project.discard()
    assert 1_000_000 < bytes_in_state() < 1_200_000
    assert [project.diff(runId=run)["n.txt"].after for run in runs] == ["0\n", "1\n", "2\n"]
    resumed = project.resume(runId=runs[0], message="More")
    assert Path(resumed.workdir, "noise.bin").stat().st_size == 1_000_000
    project.discard()
    assert bytes_in_state() < 1_200_000
    project.apply(runId=runs[0])
    assert project.read("n.txt") == "0\nmore\n"


def test_an_old_pool_goes_only_when_no_store_reads_it(tmp_path):
    read, unread = (places.make_private(alternates.pools() / name) for name in ("a-1", "b-1"))
    store = places.make_private(tmp_path / "store/objects/info").parents[1]
    alternates.use(store, read)
    pooling.prune([store])
    assert (read.exists(), unread.exists()) == (True, False)
