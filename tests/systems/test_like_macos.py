"""What can be brought about on Linux of the ways in which macOS differs."""

import os
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import anyio
import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.host.processes import process
from ralph_server.host.storage import places
from tests.portable.parts import files_in
from tests.support import programs
from tests.support.scenario import CLAIM, FIX, QUICK, cli, commit_all, git, is_alive, until, write

COMPOSED = "café.txt"
DECOMPOSED = unicodedata.normalize("NFD", COMPOSED)
# As with Apple's own programs, no mark can be read. One `sleep` has no parent but is in the
# shell's session, one is a child in another session, and one has no parent and is in that other.
UNMARKED = [
    *("env", "-i", "prlimit", "--locks=unlimited", "sh", "-c"),
    "(sleep 600 & echo $!); setsid sh -c '(sleep 600 & echo $!); echo $$; exec sleep 600' & wait",
]


@pytest.mark.anyio
async def test_processes_whose_environment_cannot_be_read_are_ended(workspace):
    said = []
    child = process.Child(UNMARKED, cwd=workspace, stdout=said.append)
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as bystander:
        await anyio.to_thread.run_sync(until, lambda: b"".join(said).count(b"\n") == 3)
        await child.stop()
        assert bystander.poll() is None
        bystander.kill()
    assert list(filter(is_alive, b"".join(said).split())) == []


def test_they_are_ended_after_a_kill_of_the_server_too(workspace):
    script = (
        "import asyncio, os; from ralph_server.host.processes import process\n"
        "show = lambda chunk: os.write(1, chunk)\n"
        f"asyncio.run(process.run({UNMARKED}, cwd='.', stdout=show, timeout=None))"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=workspace, stdout=-1) as server:
        pids = [server.stdout.readline() for _ in range(3)]
        assert all(map(is_alive, pids))
        server.kill()
    until(lambda: not any(map(is_alive, pids)))


@pytest.mark.skipif(os.getuid() != 0, reason="It needs two users.")
def test_a_process_that_may_not_be_signalled_is_not_named_as_ended():
    """As after `sudo daemon &` in a check."""
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as roots:
        script = (
            "import os, psutil; from ralph_server.host.processes import reaper\n"
            f"os.setuid(65534); print(reaper.reap(1 << 32, 1, {{{roots.pid}}}))"
        )
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        roots.kill()
    assert done.stdout == "{}\n", done.stderr


def test_a_git_that_is_only_a_stub_counts_as_no_git(calc, shell_agent, tmp_path, monkeypatch):
    stub = (
        f"#!/bin/sh\necho >> {tmp_path}/dialogs\necho 'No developer tools were found' >&2; exit 1\n"
    )
    (write(tmp_path / "stubs", {"git": stub}) / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/stubs:{os.environ['PATH']}")
    for _ in range(2):
        with pytest.raises(Refusal, match="No working git is on PATH"):
            calc.play(shell_agent(f"{FIX}; {CLAIM}"), QUICK)
    assert (tmp_path / "dialogs").read_text() == "\n"
    assert "git is missing or does not work" in cli(calc.path, "doctor").stdout


def test_a_git_that_the_users_settings_break_is_no_stub(calc, shell_agent, tmp_path, monkeypatch):
    write(Path.home(), {".gitconfig": "[unclosed"})
    before = files_in(calc.path)
    # Each git is tried only once.
    (tmp_path / "untried").mkdir()
    (tmp_path / "untried/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", f"{tmp_path}/untried:{os.environ['PATH']}")
    assert calc.play(shell_agent(f"{FIX}; {CLAIM}"), QUICK).verified
    assert calc.undo().conflicts == []
    assert files_in(calc.path) == before


class TestWhereNamesFold:
    @pytest.fixture
    def workspace(self, tmp_path):
        programs.require("/usr/lib/python3/dist-packages/fusepy.py", "fusepy", "make fuse")
        programs.require(os.access("/dev/fuse", os.W_OK) and "/dev/fuse", "FUSE", "root's rights")
        disk, mount = tmp_path / "disk", tmp_path / "volume"
        (disk / "Project").mkdir(parents=True)
        mount.mkdir()
        command = ["/usr/bin/python3", "-I", Path(__file__).with_name("folding.py"), disk, mount]
        with subprocess.Popen(command) as server:
            try:
                until(lambda: server.poll() is not None or (mount / "project").exists())
                yield mount / "Project"
            finally:
                server.terminate()

    def test_each_file_has_one_name_in_a_diff_a_commit_and_an_undo(self, calc, shell_agent):
        folder = calc.path
        write(folder, {COMPOSED: "a\n", "button.js": "b\n", "parts/tab.js": "c\n"})
        write(folder, {".gitignore": "*.log\n", "parts/ignored.log": "d\n"})
        commit_all(folder)
        # As on macOS, git has recorded the composed name, and the folder lists the other.
        (folder / COMPOSED).rename(folder / "between")
        (folder / "between").rename(folder / DECOMPOSED)
        for key, value in {"name": "Test", "email": "test@example.invalid"}.items():
            git(folder, "config", f"user.{key}", value)
        git(folder, "config", "core.precomposeUnicode", "true")
        before = files_in(folder)
        renames = "mv button.js x; mv x Button.js; mv parts x; mv x Parts"
        agent = shell_agent(f"echo new > {COMPOSED}; {renames}; {CLAIM}")
        branch = calc.play(agent, "true", commit=True).branch
        assert {path: file.change for path, file in calc.diff().items()} == {
            DECOMPOSED: "modified",
            **dict.fromkeys(("button.js", "parts/tab.js"), "deleted"),
            **dict.fromkeys(("Button.js", "Parts/tab.js"), "added"),
        }
        committed = git(folder, "ls-tree", "-z", "--name-only", branch).split("\0")
        assert {COMPOSED, DECOMPOSED, "button.js", "Button.js"} & {*committed} == {
            COMPOSED,
            "Button.js",
        }
        assert git(folder, "show", f"{branch}:{COMPOSED}") == "new\n"
        assert calc.undo().conflicts == []
        assert files_in(folder) == before

    def test_a_change_of_case_is_seen_among_many_deleted_files(self, calc, shell_agent):
        write(calc.path, {f"Old/{n}.js": "a\n" for n in range(12)} | {"tab.js": "b\n"})
        before = files_in(calc.path)
        calc.play(shell_agent(f"rm -r Old; mv tab.js x; mv x tAb.js; {CLAIM}"), "true")
        assert calc.undo().conflicts == []
        assert files_in(calc.path) == before

    def test_a_save_and_a_workspace_are_known_in_any_spelling(
        self, calc, shell_agent, gate, open_editor
    ):
        write(calc.path, {DECOMPOSED: "old\n"})
        before, as_typed = files_in(calc.path), calc.path.with_name("project")
        assert places.workspace_path(as_typed) == calc.path
        editor = open_editor(as_typed)
        editor.start(shell_agent(f"{FIX}; {gate.wait}; {CLAIM}"), QUICK)
        gate.reached()
        editor.save(as_typed / COMPOSED, "mine\n")
        gate.open()
        editor.ended()
        assert calc.undo().restored == ["calc.py"]
        assert files_in(calc.path) == before | {DECOMPOSED: b"mine\n"}
