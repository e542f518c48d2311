"""The snapshot store mends itself."""

import subprocess
import sys

import anyio
import pytest

from ralph_server.host.processes import process
from ralph_server.host.snapshots import stores, surroundings
from ralph_server.host.snapshots.contents import blob_id
from ralph_server.runner.files.workdir import coverage
from tests.support.scenario import CALC, CLAIM, FIX, QUICK, WORK, commit_all, write

BLOB = blob_id(CALC["calc.py"].encode())
OBJECT = f"objects/{BLOB[:2]}/{BLOB[2:]}"


@pytest.mark.parametrize(
    "damage",
    [
        ": > index",
        "echo x > index",
        ": > modes.json",
        f"rm -f {OBJECT}",
        f"rm -f {OBJECT}; : > {OBJECT}",
    ],
)
def test_damage_is_mended_and_logged_and_blocks_no_goal(calc, shell_agent, tmp_path, damage):
    calc.play(shell_agent(WORK), maxIterations=1)
    (store,) = tmp_path.glob("state/workspaces/*/snapshots/*")
    subprocess.run(["sh", "-c", damage], cwd=store, check=True)
    assert calc.play(shell_agent(f"{FIX}; {CLAIM}"), QUICK).verified
    assert "The snapshot store is mended" in calc.events("notice")[0].message
    calc.undo()
    assert calc.read("calc.py") == CALC["calc.py"]


@pytest.mark.anyio
async def test_a_commit_while_the_store_still_borrows_does_not_harm_it(workspace, monkeypatch):
    monkeypatch.setattr(surroundings, "SEED_FROM_INDEX_BYTES", 0)
    commit_all(write(workspace, {"a": "1", "d/b": "1"}))
    store = stores.for_run(coverage(workspace), None)
    first, run, later = await store.take(), process.run, []

    async def with_a_round_after_the_first_pack(command, **options):
        code = await run(command, **options)
        if "--revs" in command and not later:
            commit_all(write(workspace, {"d/b": "2"}))
            later.append(await store.take())
        return code

    monkeypatch.setattr(process, "run", with_a_round_after_the_first_pack)
    await store.copy_borrowed_objects([first])
    assert await store.read_at(later[0], ["a", "d/b"]) == {"a": b"1", "d/b": b"2"}


def test_a_file_that_is_rewritten_while_git_reads_it(workspace):
    rewriting = "import os\ndata = os.urandom(2_000_000)\nwhile True: open('big', 'wb').write(data)"
    store = stores.for_run(coverage(write(workspace, {"big": "", "a": "1"})), None)

    async def snapshots():
        return [await store.paths(await store.take()) for _ in range(10)]

    with subprocess.Popen([sys.executable, "-c", rewriting], cwd=workspace) as watcher:
        try:
            assert anyio.run(snapshots) == [["a", "big"]] * 10
        finally:
            watcher.kill()


def test_a_line_break_in_a_folders_name(calc, shell_agent):
    write(calc.path, {"a\nb/.gitignore": "x\n", "c\n*/pyvenv.cfg": ""})
    calc.play(shell_agent(f"echo y > .gitignore; touch new; {FIX}; {CLAIM}"), QUICK)
    assert calc.undo().restored == [".gitignore", "calc.py", "new"]
