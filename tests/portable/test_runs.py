import contextlib
import os
import stat
from pathlib import Path
from urllib.parse import quote

from ralph_server.host.snapshots import stores
from ralph_server.host.storage import places
from tests.portable.parts import CLAIM, FIX, PYTEST, files_in, on_windows, ralph
from tests.support.editor import Editor
from tests.support.scenario import TEST, commit_all, ending, git, until, write


def as_vs_code_writes(path):
    name = path.as_posix()
    return "file://" + quote(f"/{name[0].lower()}{name[1:]}" if path.drive else name)


def test_the_demo_ends_verified(tmp_path):
    done = ralph(tmp_path, "demo")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "diff --git" in done.stdout
    assert "\N{REPLACEMENT CHARACTER}" not in done.stdout
    assert "verified" in done.stdout.splitlines()[-1]


def test_a_run_that_is_detached_outlives_its_editor(calc, python_agent, tmp_path):
    gate = tmp_path / "gate"
    with contextlib.closing(Editor(calc.path)) as editor:
        editor.start(python_agent(f"wait_at({str(gate)!a})", f"{FIX}; {CLAIM}"), PYTEST)
        until(gate.exists)
        assert editor.request("ralph/detach")["detached"]
    done = ralph(calc.path, "attach")
    assert (done.returncode, calc.status().verified) == (0, True), done.stderr


def test_the_starting_tests_judge_and_the_agents_stay_in_place(calc, python_agent):
    weak = "def test_zero(): pass\r\ndef test_add(): pass\r\n"
    renamed = "tests/test_Calc.py"
    cheat = f"rename({TEST!r}, {renamed!r}); write({renamed!r}, {weak!r}); {CLAIM}"
    before = files_in(calc.path)
    status = calc.play(python_agent(cheat), PYTEST, maxTurns=1)
    assert ending(status) == ("needs_review", "tests_changed")
    assert status.proof.failed == [f"{TEST}::test_add"]
    del before[TEST]
    assert files_in(calc.path) == before | {renamed: weak.encode()}


def test_the_checkout_has_the_dependencies_and_tests_its_own_source(calc, python_agent):
    loads = "def test_left(): assert open('node_modules/left/index.js').read() == 'b'\n"
    files = {".gitignore": "node_modules\n", "node_modules/left/index.js": "b"}
    commit_all(write(calc.path, files | {"tests/test_left.py": loads}))
    new = calc.read(TEST).replace("2, 3", "3, 2") + "def test_new(): assert add(1, 1) == 2\n"
    status = calc.play(
        python_agent(f"{FIX}; write({TEST!r}, {new!r}); {CLAIM}"), PYTEST, prove=True
    )
    assert (status.verified, status.proof.proven, calc.read(TEST)) == (True, 1, new), status.detail


def test_undo_takes_back_a_change_of_case_and_a_read_only_file(workspace, calc, python_agent):
    files = {"button.js": "a\r\n", "menu.js": "b\n", "parts/tab.js": "c\n", "fixed.txt": "d\n"}
    # As `>` writes it in Windows PowerShell.
    write(workspace, files | {".gitignore": "dist\n".encode("utf-16")})
    (workspace / "fixed.txt").chmod(stat.S_IREAD)
    before = files_in(workspace)
    agent = python_agent(
        "rename('button.js', 'Button.js'); rename('parts', 'Parts'); "
        "rename('menu.js', 'Menu.js'); write('Menu.js', 'new'); "
        "os.chmod('fixed.txt', 0o600); write('fixed.txt', 'new'); os.chmod('fixed.txt', 0o400); "
        + CLAIM
    )
    calc.play(agent, "exit 0")
    after = files_in(workspace)
    changed = {name for name in before | after if before.get(name) != after.get(name)}
    assert set(calc.diff()) == changed > {"button.js", "Button.js"}
    assert calc.undo().conflicts == []
    assert files_in(workspace) == before
    assert not (workspace / "fixed.txt").stat().st_mode & stat.S_IWRITE
    assert calc.undo().conflicts == []
    assert files_in(workspace) == after

    # Git's objects are read-only too.
    (store,) = places.home_of(workspace).glob("snapshots/*")
    os.utime(store / "used", (0, 0))
    stores.prune(store.parent / "another")
    assert not store.exists()


@on_windows
def test_undo_changes_nothing_while_a_file_is_open(workspace, calc, python_agent):
    before = files_in(workspace)
    everywhere = f"for name in {list(before)}: write(name, '# new')\n{CLAIM}"
    calc.play(python_agent(everywhere), "exit 0", unprotect=["**"])
    with (workspace / "calc.py").open():
        assert calc.undo().conflicts == ["calc.py"]
    assert files_in(workspace) == dict.fromkeys(before, b"# new")
    assert "Open in another program, and so not replaced: calc.py" in calc.log()
    assert calc.undo(toRound=0).restored == sorted(before)
    assert files_in(workspace) == before


def test_undo_keeps_what_was_saved_in_vs_code(workspace, calc, python_agent, tmp_path):
    gate, notes = tmp_path / "gate", workspace / "notes.txt"
    write(workspace, {"notes.txt": "old\n"})
    before = files_in(workspace)
    agent = python_agent(f"{FIX}; wait_at({str(gate)!r}); {CLAIM}")
    with contextlib.closing(Editor(initialize=False)) as editor:
        root = as_vs_code_writes(workspace)
        editor.request("initialize", {"processId": None, "capabilities": {}, "rootUri": root})
        editor.notify("initialized", {})
        editor.start(agent, "exit 0", workspace=root)
        until(gate.exists)
        notes.write_bytes(b"mine\n")
        editor.notify("textDocument/didSave", {"textDocument": {"uri": as_vs_code_writes(notes)}})
        editor.request("ralph/status")
        Path(f"{gate}.open").touch()
        assert editor.ended()["state"] == "complete"
        assert editor.request("ralph/undo", {})["restored"] == ["calc.py"]
    assert files_in(workspace) == before | {"notes.txt": b"mine\n"}


def test_a_goal_in_a_worktree_is_committed_applied_and_discarded(workspace, calc, python_agent):
    write(workspace, {"button.js": "a\r\n\x1a", ".gitignore": "node_modules\n"})
    write(workspace, {"node_modules/left/index.js": "b\n"})
    # As Git for Windows is installed.
    write(Path.home(), {".gitconfig": "[core]\nautocrlf = true\n"})
    commit_all(workspace)
    git(workspace, "config", "user.name", "Test")
    git(workspace, "config", "user.email", "test@example.invalid")
    before = files_in(workspace)
    agent = python_agent(f"{FIX}; rename('button.js', 'Button.js'); {CLAIM}")
    status = calc.play(agent, "exit 0", worktree=True)
    assert status.verified, status.detail
    made = files_in(status.workdir)
    assert made["Button.js"] == before["button.js"]
    assert made["node_modules/left/index.js"] == b"b\n"
    changed = git(workspace, "diff", "--name-status", "--no-renames", "HEAD", status.branch)
    assert changed.splitlines() == ["A\tButton.js", "D\tbutton.js", "M\tcalc.py"]
    assert files_in(workspace) == before
    calc.apply()
    assert files_in(workspace) == made
    calc.discard()
    assert not Path(status.workdir).exists()
