"""Every round can be seen and taken back, and the user's own work never goes with it."""

import itertools
import os
import shlex
import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_server.core.base.errors import Refusal
from ralph_server.host.snapshots.contents import blob_id
from tests.support.editor import ErrorReply
from tests.support.scenario import (
    CALC,
    CLAIM,
    FIX,
    PYTEST,
    QUICK,
    WORK,
    Project,
    commit_all,
    git,
    until,
    write,
)


def files(folder):
    """Each file's bytes and mode, and each link's target."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", ".ralph-server")]
        for name in [*names, *folders]:
            path = folder / parent / name
            if path.is_symlink():
                found[str(path.relative_to(folder))] = os.readlink(path)
            elif path.is_file():
                found[str(path.relative_to(folder))] = (path.read_bytes(), path.stat().st_mode)
    return found


def test_the_diff_of_a_round_and_of_the_run(calc, shell_agent):
    agent = shell_agent(f"{WORK}; printf '\\0\\1\\2' > blob", f"{WORK}; rm blob; {FIX}; {CLAIM}")
    calc.play(agent, QUICK)
    assert calc.diff(round=1)["blob"].omitted == "binary"
    second, whole = calc.diff(round=2), calc.diff()
    assert (second["notes.txt"].before, second["notes.txt"].after) == ("1\n", "1\n2\n")
    assert {name: file.change for name, file in whole.items()} == {
        "calc.py": "modified",
        "notes.txt": "added",
    }
    assert "-    return a - b\n+    return a + b\n" in whole["calc.py"].patch
    with pytest.raises(Refusal, match="no round 3"):
        calc.diff(round=3)


def test_the_round_with_the_fewest_failures_is_marked(calc, shell_agent):
    write(calc.path, {"tests/test_b.py": "import calc\ndef test_b(): assert calc.add(1, 4) == 5"})
    agent = shell_agent("echo 'def add(a, b): return 5' > calc.py", "echo 'add = id' > calc.py")
    assert calc.play(agent, PYTEST, maxIterations=2).best_round == 1
    assert [(r.failing, r.best) for r in calc.rounds()] == [(2, False), (1, True), (3, False)]
    calc.undo(toRound=1)
    assert calc.read("calc.py") == "def add(a, b): return 5\n"


def test_undo_takes_back_only_the_round(calc, shell_agent, open_editor, gate):
    write(calc.path, {"a.txt": "a", "b.txt": "b", "c.txt": "c"})
    commit_all(calc.path)
    editor = open_editor()
    script = f"{FIX}; echo agent > a.txt; rm c.txt; mkdir new; {WORK} > new/x; {gate.wait}; {CLAIM}"
    editor.start(shell_agent(script), QUICK)
    gate.reached()
    editor.save(calc.path / "b.txt", "saved during the round")
    with pytest.raises(ErrorReply, match="Pause or clear"):
        editor.request("ralph/undo", {"toRound": 0})
    gate.open()
    editor.ended()
    commit_all(calc.path)
    write(calc.path, {"data.csv": "1,2", "a.txt": "edited since"})
    before, repository = files(calc.path), files(calc.path / ".git")

    blocked = editor.request("ralph/undo", {"toRound": 0})
    assert (blocked["restored"], blocked["blocking"], files(calc.path)) == ([], ["a.txt"], before)
    rest = {"toRound": 0, "keep": blocked["blocking"]}
    preview = editor.request("ralph/undo", rest | {"preview": True})
    assert preview["restored"] == ["c.txt", "calc.py", "new/x", "notes.txt"]
    assert files(calc.path) == before
    undone = editor.request("ralph/undo", rest)
    assert preview.pop("summary").startswith("To be put back: c.txt, calc.py\nTo be deleted: new/x")
    assert undone.pop("summary").startswith("Put back: c.txt, calc.py\nDeleted: new/x")
    assert undone == preview | {"preview": False}
    assert [calc.read(name) for name in ("calc.py", "a.txt", "b.txt", "c.txt", "data.csv")] == [
        *(CALC["calc.py"], "edited since", "saved during the round", "c", "1,2")
    ]
    assert not (calc.path / "new").exists()
    assert not editor.request("ralph/status")["verified"]

    editor.request("ralph/undo", {"toRound": 1})
    assert (files(calc.path), files(calc.path / ".git")) == (before, repository)
    assert editor.request("ralph/status")["verified"]


def test_a_bare_undo_takes_back_the_latest_change_even_if_that_is_an_undo(calc, shell_agent):
    calc.play(shell_agent(WORK), maxIterations=2)
    assert (calc.undo().to_round, calc.read("notes.txt")) == (1, "1\n")
    assert (calc.undo().to_round, calc.read("notes.txt")) == (None, "1\n2\n")


def test_a_run_goes_on_from_an_undone_state(calc, shell_agent):
    calc.play(shell_agent(WORK), maxIterations=2)
    calc.undo(toRound=1)
    calc.resume(maxTurns=2)
    assert calc.read("notes.txt") == "1\n3\n4\n"
    assert calc.diff()["notes.txt"].before is None
    calc.undo(toRound=2)
    assert calc.read("notes.txt") == "1\n2\n"


def test_a_file_that_a_round_only_stopped_ignoring_is_not_deleted(calc, shell_agent):
    write(calc.path, {".gitignore": ".env\n", ".env": "mine"})
    calc.play(shell_agent(f"echo build > .gitignore; {CLAIM}"))
    assert (calc.undo(toRound=0).restored, calc.read(".env")) == ([".gitignore"], "mine")


def test_edits_made_after_a_crash_are_not_taken_for_the_agents(
    calc, shell_agent, open_editor, gate
):
    editor = open_editor()
    editor.start(shell_agent(f"{FIX}; {gate.wait}"))
    gate.reached()
    fixed = {"calc.py": blob_id((calc.path / "calc.py").read_bytes())}
    editor.next("ralph/event", lambda notice: notice["event"].get("blobs") == fixed)
    editor.process.kill()
    editor.close()
    write(calc.path, {"mine.txt": "written after the crash"})
    os.utime(calc.path / "mine.txt", (1, 1))  # As if moved in from elsewhere.
    undone = calc.undo(toRound=0)
    assert (undone.restored, undone.conflicts) == (["calc.py"], ["mine.txt"])


NAMES = ["a", "d", "d/b", "d/e/c", "sp ace", "ü\n*"]
CONTENTS = ["", "one\\r\\n", "two\\n", "\\0\\377"]
edits = st.tuples(
    st.sampled_from(["write", "write", "remove", "link", "chmod"]),
    st.sampled_from(NAMES),
    st.sampled_from(CONTENTS),
)


def script_of(steps, mark=""):
    lines = ["true"]
    for kind, name, content in steps:
        path = shlex.quote(name)
        room = f'rm -rf {path}; mkdir -p "$(dirname {path})"'
        room = f"{{ [ ! -L d ] && [ -d d ] || rm -f d; }}; {room}" if "/" in name else room
        lines.append(
            {
                "write": f"{room}; printf '{content}{mark}' > {path}",
                "remove": f"rm -rf {path}",
                "link": f"{room}; ln -s nowhere{mark} {path}",
                "chmod": f"[ -L {path} ] || [ ! -f {path} ] || chmod 755 {path}",
            }[kind]
        )
    return "\n".join(lines)


def without_mode(found):
    return found[0] if isinstance(found, tuple) else found


_serials = itertools.count()


@settings(max_examples=25)
@given(
    start=st.lists(edits, max_size=5),
    rounds=st.lists(st.lists(edits, min_size=1, max_size=3), min_size=1, max_size=3),
    mine=st.lists(edits.filter(lambda edit: edit[0] in ("write", "link")), max_size=2),
    target=st.integers(0, 2),
)
def test_undo_restores_bytes_exactly_and_never_loses_an_edit(
    tmp_path, shell_agent, start, rounds, mine, target
):
    folder = write(tmp_path / f"w{next(_serials)}", {".gitattributes": "* text=auto eol=lf\n"})
    subprocess.run(["sh", "-c", script_of(start)], cwd=folder, check=True)
    project, agent = Project(folder), shell_agent(*map(script_of, rounds))
    states = [files(folder)]
    for turn in range(1, len(rounds) + 1):
        project.play(agent, maxIterations=1) if turn == 1 else project.resume(maxTurns=turn)
        states.append(files(folder))
    subprocess.run(["sh", "-c", script_of(mine, mark="mine")], cwd=folder, check=True)
    edited = files(folder)
    target = min(target, len(rounds) - 1)

    blocking = []
    while (undone := project.undo(toRound=target, keep=blocking)).blocking:
        assert files(folder) == edited
        blocking += undone.blocking
    now = files(folder)
    touched = {name for name in edited | states[-1] if edited.get(name) != states[-1].get(name)}
    for name in touched:  # A round's change of mode is taken back all the same.
        assert without_mode(now.get(name)) == without_mode(edited.get(name))
    for name in (now | states[target]).keys() - touched - {*undone.conflicts, *blocking}:
        assert now.get(name) == states[target].get(name)
    assert mine or not (undone.conflicts or blocking)

    project.undo(toRound=len(rounds))
    assert files(folder) == edited


def test_the_users_repository_is_never_written_and_no_hook_runs(calc, shell_agent, tmp_path):
    commit_all(calc.path)
    hook = f"#!/bin/sh\ntouch {tmp_path}/ran\n"
    for name in ("post-index-change", "fsmonitor", "reference-transaction"):
        (write(calc.path, {f".git/hooks/{name}": hook}) / ".git/hooks" / name).chmod(0o755)
    write(tmp_path, {"home/.gitconfig": f"[core]\nfsmonitor = {calc.path}/.git/hooks/fsmonitor\n"})
    before = files(calc.path / ".git")
    calc.play(shell_agent(f"{FIX}; echo >> tests/test_calc.py; {CLAIM}"), QUICK)
    calc.undo(toRound=0)
    assert (files(calc.path / ".git"), (tmp_path / "ran").exists()) == (before, False)
    assert git(calc.path, "status", "--porcelain") == ""


def test_a_file_that_was_too_large_to_store_is_not_deleted(calc, shell_agent):
    write(calc.path, {"data.csv": "x" * 21 * 1024**2})
    calc.play(shell_agent(f"truncate -s 5 data.csv; {CLAIM}"))
    assert (calc.undo().conflicts, calc.read("data.csv")) == (["data.csv"], "xxxxx")


def test_an_ignored_file_that_a_round_moved_comes_back(workspace, shell_agent):
    files = {".gitignore": "app/local.py\n", "app/main.py": "x = 1\n", "app/local.py": "mine\n"}
    project = Project(write(workspace, files))
    project.play(shell_agent(f"mv app core; cp -p .gitignore copy; touch new; {CLAIM}"))
    undone = project.undo(toRound=0)
    assert undone.deleted == ["copy", "core/main.py", "new"]
    assert (project.read("app/local.py"), project.read("app/main.py")) == ("mine\n", "x = 1\n")


def test_so_does_one_that_was_edited_after_its_folder_moved(workspace, shell_agent):
    files = {".gitignore": "app/conf/\n", "app/main.py": "app\n", "app/conf/local.py": "app 1\n"}
    project = Project(write(workspace, files))
    project.play(shell_agent(f"mv app core; sed -i s/app/core/ core/*.py core/*/*.py; {CLAIM}"))
    undone = project.undo(toRound=0)
    assert undone.deleted == ["core/conf/local.py", "core/main.py"]
    assert project.read("app/conf/local.py") == "app 1\n"


def test_an_ignored_file_that_a_round_moved_and_edited_comes_back(calc, shell_agent):
    write(calc.path, {".gitignore": ".env\n", ".env": "KEY=mine\n"})
    calc.play(shell_agent(f"mv .env settings; sed -i s/KEY/key/ settings; {FIX}; {CLAIM}"))
    undone = calc.undo(toRound=0)
    assert (undone.deleted, calc.read(".env")) == (["settings"], "KEY=mine\n")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_an_undo_that_is_killed_is_finished_by_the_next_look(calc, shell_agent, stop):
    names = [f"data/{n:04}" for n in range(1500)]
    write(calc.path, dict.fromkeys(names, "old") | {".gitignore": "*.md", "PLAN.md": "- [ ] One\n"})
    agent = shell_agent(f"{FIX}; sed -i s/old/new/ data/*; {CLAIM}")
    assert calc.play(agent, QUICK, file="PLAN.md").verified
    undoing = subprocess.Popen([sys.executable, "-m", "ralph_server", "undo", "-y"], cwd=calc.path)
    until(
        lambda: (
            calc.read("calc.py") == CALC["calc.py"] if (calc.path / "calc.py").exists() else False
        )
    )
    undoing.send_signal(stop)
    undoing.wait()
    status = calc.status()
    assert (status.verified, any(check.passed for check in status.checks)) == (False, False)
    assert calc.read("PLAN.md") == "- [ ] One\n"
    assert ({calc.read(name) for name in names}, len(os.listdir(calc.path / "data"))) == (
        {"old"},
        1500,
    )
    calc.undo(toRound=1)
    assert {calc.read(name) for name in names} == {"new"}


def test_work_that_is_undone_cannot_be_accepted(calc, shell_agent):
    calc.play(
        shell_agent(f"echo 'def test_a(): pass' > tests/test_calc.py; {CLAIM}"),
        PYTEST,
        maxIterations=1,
    )
    calc.undo(toRound=0)
    assert (calc.status().review, calc.status().proof) == (None, None)
    with pytest.raises(Refusal, match="has been undone"):
        calc.accept()


def test_an_ignored_plan_is_unticked_by_the_undo_itself(calc, shell_agent):
    write(calc.path, {".gitignore": "PLAN.md\n", "PLAN.md": "- [ ] One\n- [ ] Two\n"})
    calc.play(shell_agent(f"{WORK}; {CLAIM}"), "true", file="PLAN.md")
    calc.undo(toRound=1)
    assert calc.read("PLAN.md") == "- [x] One\n- [ ] Two\n"
