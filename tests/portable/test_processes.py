import os
import subprocess
import sys

import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.core.results.checks import CheckResult
from ralph_server.host.processes import process
from ralph_server.host.processes.environment import LocalEnvironment
from ralph_server.host.snapshots import git
from ralph_server.host.storage.lock import WorkspaceLock
from ralph_server.runner.checks import validation
from ralph_server.verify.checks.check_run import CheckRun
from tests.portable.parts import CLAIM, PYTHON, on_windows
from tests.support.scenario import is_alive, until, write

SLEEPER = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
# Its child has no mark in its environment, and soon no parent.
ORPHANING = f"""
import os, subprocess, sys
bare = {{k: v for k, v in os.environ.items() if not k.startswith('RALPH_')}}
child = subprocess.Popen([sys.executable, '-S', '-c', {SLEEPER!r}], env=bare, stdout=-1)
print(child.stdout.readline().decode(), flush=True)
"""
OWNER = f"""
import asyncio, sys
from pathlib import Path
from ralph_server.host.processes import process
from ralph_server.host.storage.lock import WorkspaceLock
def show(chunk):
    sys.stdout.buffer.write(chunk)
    sys.stdout.flush()
async def main():
    lock = WorkspaceLock(Path.cwd())
    await lock.acquire('The owner')
    process.Child([sys.executable, '-S', '-c', {ORPHANING!r}], cwd=Path.cwd(), stdout=show)
    await asyncio.sleep(600)
asyncio.run(main())
"""


@pytest.mark.anyio
async def test_a_command_ends_with_all_that_it_started(workspace):
    write(workspace, {"orphaning.py": ORPHANING})
    said, ended = [], {}
    command = f"{PYTHON} -S orphaning.py"
    environment = LocalEnvironment(workspace, ended=ended.update)
    code = await environment.run(command, stdout=said.append, timeout=None)
    orphan = int(b"".join(said))
    assert code == 0
    assert "python" in ended[orphan].lower()
    until(lambda: not is_alive(orphan))


@pytest.mark.anyio
async def test_a_killed_server_leaves_no_process_and_no_lock(workspace):
    (workspace / "inner").mkdir()
    lock = WorkspaceLock(workspace / "inner")
    with subprocess.Popen([sys.executable, "-c", OWNER], cwd=workspace, stdout=-1) as owner:
        try:
            orphan = int(owner.stdout.readline())
            with pytest.raises(Refusal, match=r"The owner \(process \d+\) is already running"):
                await lock.acquire("Another")
            assert is_alive(orphan)
        finally:
            owner.kill()
    until(lambda: not is_alive(orphan))
    until(lambda: lock.try_acquire("Another") is None)
    lock.close()


@on_windows
def test_ctrl_c_reaches_the_server_and_not_its_children(workspace):
    script = """
import asyncio, ctypes, os, signal, sys
from pathlib import Path
from ralph_server.host.processes import process, signals
async def main():
    ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
    heard, lines, loop = asyncio.Event(), asyncio.Queue(), asyncio.get_running_loop()
    signals.on_stop(lambda number: heard.set())
    echo = 'import os\\nwhile True: os.write(1, os.read(0, 1))'
    child = process.Child(
        [sys.executable, '-S', '-c', echo],
        cwd=Path.cwd(),
        stdout=lambda chunk: loop.call_soon_threadsafe(lines.put_nowait, chunk),
    )
    child.write(b'a')
    answers = await lines.get()
    os.kill(0, signal.CTRL_C_EVENT)
    await heard.wait()
    for letter in (b'b', b'c'):
        child.write(letter)
        answers += await lines.get()
    await child.stop()
    Path('answers').write_bytes(answers)
asyncio.run(main())
"""
    own_console = subprocess.CREATE_NO_WINDOW
    subprocess.run([sys.executable, "-c", script], cwd=workspace, creationflags=own_console)
    assert (workspace / "answers").read_bytes() == b"abc"


@on_windows
@pytest.mark.anyio
async def test_a_program_is_found_on_path_only(workspace, tmp_path, monkeypatch):
    write(workspace, {"git.bat": "@echo planted", "tool.bat": "@echo planted"})
    npm = write(tmp_path / "npm", {"tool": "#!/bin/sh", "tool.cmd": "@echo installed %1"})
    monkeypatch.chdir(workspace)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']};;{npm};")
    assert (await git.for_user(workspace)("--version")).startswith(b"git version")
    said = []
    for name in ("tool", "./tool"):
        await process.run([name, "x"], cwd=workspace, stdout=said.append, timeout=None)
    assert b"".join(said).split() == [b"installed", b"x", b"planted"]


def test_a_check_whose_program_is_missing_stops_the_run_before_any_spend(calc, python_agent):
    status = calc.play(python_agent(CLAIM), "no-such-runner --all")
    assert (status.reason, status.round) == ("check_error", 0)
    assert "no-such-runner is not on PATH" in status.detail


def test_a_missing_program_is_known_in_the_words_of_windows_itself():
    """Wine's cmd.exe has other words, and another exit code."""
    said = "'pytest' is not recognized as an internal or external command,"
    result = CheckResult(command="pytest -q", passed=False, exit_code=1, output=said)
    (fact,) = validation.ending(None, [CheckRun(result)]).facts
    assert "pytest is not on PATH" in fact.text
