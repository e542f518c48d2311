"""Stops and edits while the checks run, or while the starting tests are in place."""

import os
import shutil
from pathlib import Path

import pytest

from ralph_server.host.storage import run_folders
from ralph_server.host.writing.writer import Backups
from tests.support.scenario import (
    CALC,
    CLAIM,
    FIX,
    LINT,
    PYTEST,
    QUICK,
    TEST,
    WORK,
    Gate,
    Project,
    commit_all,
    ending,
    git,
    write,
)


def contents(folder):
    kept = lambda p: not {"__pycache__", ".ralph-server"} & set(p.parts)  # noqa: E731
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and kept(p)}


def swapped_out(gate):
    """A check that waits at the gate only while the starting test is back in place."""
    return f"grep -q + calc.py && {{ grep -q new {TEST} || {{ {gate.wait}; }}; }}"


ADDS_TESTS = (
    f"{FIX}; echo '# new' >> {TEST}; mkdir tests/new; echo '# b' > tests/new/test_b.py; {CLAIM}"
)


@pytest.mark.parametrize("stop", ["pause", "eof", "kill"])
def test_a_stop_in_mid_swap_loses_nothing(calc, shell_agent, open_editor, gate, stop):
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS, CLAIM), swapped_out(gate))
    gate.reached()
    assert not (calc.path / "tests/new").exists()
    if stop == "pause":
        editor.request("ralph/pause")
    elif stop == "kill":
        editor.process.kill()
    editor.close()
    if stop == "kill":
        assert ending(calc.status()) == ("paused", "crashed")
    assert calc.read(TEST).endswith("# new\n")
    assert calc.read("tests/new/test_b.py") == "# b\n"
    gate.open()
    assert calc.resume().verified


def test_a_run_in_a_nested_folder_finishes_a_crashed_swap(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS), swapped_out(gate))
    gate.reached()
    editor.process.kill()
    editor.close()
    Project(calc.path / "tests").play(shell_agent(CLAIM))
    assert calc.read(TEST).endswith("# new\n")


def test_a_pass_from_before_a_pause_does_not_count(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    verify = {"commands": [swapped_out(gate)], "runOnEachIteration": False}
    editor.start(shell_agent(ADDS_TESTS), verify=verify, maxIterations=1)
    gate.reached()
    editor.request("ralph/pause")
    write(calc.path, {"calc.py": "broken"})
    assert calc.resume().state == "budget_limited"


def kept(project):
    """The contents of the copies that the log names."""
    said = (notice.message.partition(" is kept in ")[2] for notice in project.events("notice"))
    return [Path(copy).read_bytes() for copy in said if copy]


def test_an_edit_in_mid_swap_that_cannot_be_merged_is_kept(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS), swapped_out(gate))
    gate.reached()
    assert "running your starting tests" in editor.request("ralph/status")["summary"]
    (calc.path / TEST).write_text("# mine\n")
    gate.open()
    assert editor.ended()["reason"] == "guard_inconclusive"
    assert (calc.read(TEST), kept(calc)) == (CALC[TEST] + "# new\n", [b"# mine\n"])


@pytest.mark.parametrize("typed_into", ["", "# new\n"], ids=["the swapped file", "the old buffer"])
def test_a_save_in_mid_swap_is_merged_and_reviewed(
    calc, shell_agent, open_editor, gate, typed_into
):
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS), swapped_out(gate))
    gate.reached()
    editor.save(calc.path / TEST, f"# mine\n{CALC[TEST]}{typed_into}")
    (calc.path / "tests/new").mkdir()
    editor.save(calc.path / "tests/new/test_b.py", "# b\n# mine\n")
    gate.open()
    assert editor.ended()["state"] == "needs_review"
    assert calc.read("tests/new/test_b.py") == "# b\n# mine\n"
    assert (calc.read(TEST), kept(calc)) == (f"# mine\n{CALC[TEST]}# new\n", [])


@pytest.mark.parametrize(
    "writes", ["printf '\\0row' >> tests/app.db", "ruff format -q --no-cache tests"]
)
def test_what_a_check_writes_in_mid_swap_does_not_displace_the_agents(calc, shell_agent, writes):
    write(calc.path, {"tests/app.db": b"\0", TEST: CALC[TEST].replace("2, 3", "2,3")})
    script = f"{FIX}; printf '\\0table' >> tests/app.db; echo 'def test_n(): pass' >> {TEST}"
    check = f"{writes}; {PYTEST}"
    status = calc.play(shell_agent(f"{script}; {CLAIM}"), check)
    assert status.verified, status.detail
    assert ("table" in calc.read("tests/app.db"), "test_n" in calc.read(TEST)) == (True, True)


def test_a_test_that_the_user_saves_is_the_starting_version(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(shell_agent(f"{gate.wait}; {WORK}; {CLAIM}"), PYTEST)
    gate.reached()
    mine = CALC[TEST].replace("test_add", "test_difference").replace("== 5", "== -1")
    editor.save(calc.path / TEST, mine)
    gate.open()
    status = editor.ended()
    assert (status["verified"], status["proof"]["owed"], calc.read(TEST)) == (True, 2, mine)
    assert f"You saved {TEST}" in status["detail"]
    assert not calc.events("swap_started")


def test_the_agent_is_held_to_the_version_that_the_user_saved(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(
        shell_agent(f"{gate.wait}; {FIX}; sed -i '$d' {TEST}; {CLAIM}"), PYTEST, maxIterations=1
    )
    gate.reached()
    editor.save(calc.path / TEST, CALC[TEST] + "def test_mine(): assert add(1, 1) == 3\n")
    gate.open()
    assert editor.ended()["proof"]["failed"] == [f"{TEST}::test_mine"]


def test_a_save_while_the_run_is_paused_counts_too(calc, shell_agent, open_editor):
    editor = open_editor()
    editor.start(shell_agent("echo '<blocked>Is the test wrong?</blocked>'", CLAIM), PYTEST)
    editor.ended()
    editor.save(calc.path / TEST, CALC[TEST].replace("== 5", "== -1"))
    editor.request("ralph/resume")
    assert f"You saved {TEST}" in editor.status(state="complete")["detail"]


def test_a_test_that_the_agent_changed_and_the_user_saved_is_reviewed(
    calc, shell_agent, open_editor, gate
):
    editor = open_editor()
    weaken = f"sed -i 's/== 5/!= 6/' {TEST}"
    gates = [gate, Gate(f"{gate.path}-2")]
    agent = shell_agent(weaken, f"{gate.wait}; touch go; {CLAIM}")
    editor.start(agent, f"ls go && {{ {gates[1].wait}; }} && {PYTEST}")
    for one in gates:  # Auto-save goes on, in the agent's call and after it.
        one.reached()
        editor.save(calc.path / TEST, calc.read(TEST) + "# mine\n")
        one.open()
    status = editor.ended()
    assert (status["reason"], status["round"]) == ("tests_changed", 2)
    assert "+    assert add(2, 3) != 6" in status["review"]["patch"]
    assert not calc.events("swap_started")


@pytest.mark.parametrize("since", ["nothing", "another branch", "an edit"])
def test_recovery_says_what_it_puts_back_and_holds_back_from_what_has_moved(
    calc, shell_agent, open_editor, gate, since
):
    commit_all(calc.path)
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS), swapped_out(gate))
    gate.reached()
    editor.process.kill()
    editor.close()
    if since == "another branch":
        git(calc.path, "checkout", "-qb", "other")
    elif since == "an edit":
        write(calc.path, {TEST: "# mine\n"})
    found, agents = calc.read(TEST), CALC[TEST] + "# new\n"
    detail = calc.status().detail
    assert calc.read(TEST) == (agents if since == "nothing" else found)
    assert (calc.path / "tests/new").exists() == (since != "another branch")
    assert ("are not put back" in detail, TEST in detail) == (since != "nothing", True)
    assert (agents.encode() in kept(calc)) == (since != "nothing")


def test_a_copy_made_just_before_a_kill_is_named(calc, shell_agent, open_editor, gate, tmp_path):
    editor = open_editor()
    run_id = editor.start(shell_agent(ADDS_TESTS), swapped_out(gate))["runId"]
    gate.reached()
    editor.process.kill()
    editor.close()
    Backups(run_folders.find(run_id) / "kept").put(TEST, b"# mine\n")
    assert kept(calc) == [b"# mine\n"]


def test_a_save_that_a_snapshot_just_missed_is_not_the_agents(
    calc, shell_agent, open_editor, gate, tmp_path, monkeypatch
):
    # The real git, held up where the snapshot before the round has read the files.
    slow_git = (
        "#!/bin/sh\n"
        f'case "$*" in *write-tree*) test -e {tmp_path}/checked && {{ {gate.wait}; }};; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    (write(tmp_path / "bin", {"git": slow_git}) / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    editor, mine = open_editor(), CALC[TEST] + "# mine\n"
    editor.start(shell_agent(f"{FIX}; {CLAIM}"), f"touch out.log {tmp_path}/checked; {QUICK}")
    gate.reached()
    editor.save(calc.path / TEST, mine)
    gate.open()
    editor.ended()
    assert (calc.undo(toRound=0).restored, calc.read(TEST)) == (["calc.py"], mine)


def test_the_swap_keeps_owners_folders_and_hard_links(calc, shell_agent, tmp_path):
    (calc.path / "tests/empty").mkdir(mode=0o750)
    os.link(calc.path / TEST, tmp_path / "twin")
    write(calc.path, {"tests/data": "old"})
    owner = 1234 if os.getuid() == 0 else os.getuid()
    for name in ("tests/empty", "tests/data"):
        os.chown(calc.path / name, owner, -1)
    script = f"{FIX}; echo '# new' >> {TEST}; echo new > tests/data; touch tests/empty/a; {CLAIM}"
    assert calc.play(shell_agent(script), QUICK).verified
    calc.undo(toRound=0)
    assert [(calc.path / name).stat().st_uid for name in ("tests/empty", "tests/data")] == [
        owner
    ] * 2
    assert (calc.path / "tests/empty").stat().st_mode & 0o777 == 0o750
    assert (calc.path / TEST).samefile(tmp_path / "twin")


@pytest.mark.parametrize("during", ["checks", "guard"])
def test_code_edited_after_it_was_tested_is_tested_again(
    calc, shell_agent, open_editor, gate, during
):
    check = swapped_out(gate) if during == "guard" else f"grep -q + calc.py && {{ {gate.wait}; }}"
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS, WORK), check, maxIterations=2)
    gate.reached()
    write(calc.path, {"calc.py": "broken\n", "mine.txt": "mine\n"})
    gate.open()
    assert editor.ended()["state"] == "budget_limited"
    calc.undo(toRound=0)
    assert (calc.read("calc.py"), calc.read("mine.txt")) == ("broken\n", "mine\n")


def test_what_a_later_check_does_to_the_code_is_tested(calc, shell_agent):
    write(calc.path, {"sums.py": "def add(a, b): return a + b\n"})
    agent = shell_agent(f"echo 'from sums import add' > calc.py; {CLAIM}")
    status = calc.play(agent, PYTEST, f"{LINT} --fix", maxIterations=1)
    assert (status.verified, status.checks[0].passed) == (False, False)


def test_the_swap_puts_every_byte_and_mode_back(calc, shell_agent, tmp_path):
    script = (
        f"{FIX}; printf '# \\377\\r\\n' > tests/data.bin; chmod 600 tests/data.bin; "
        f"ln -s data.bin tests/link; chmod +x {TEST}; echo '# kept' >> pyproject.toml; "
        f"echo 'addopts = \"-ra\"' >> pyproject.toml; cp -a . {tmp_path}/copy; {CLAIM}"
    )
    assert calc.play(shell_agent(script), PYTEST).verified
    assert calc.events("swap_started")
    for path, data in contents(tmp_path / "copy").items():
        ours = calc.path / path.relative_to(tmp_path / "copy")
        assert (ours.read_bytes(), ours.lstat().st_mode) == (data, path.lstat().st_mode)


@pytest.mark.parametrize(("output", "runs"), [("stamp.py", 3), ("junit.xml", 2)])
def test_what_a_check_writes_each_time_is_no_edit(calc, shell_agent, output, runs):
    check = f"echo $$ > {output}; grep -q + calc.py"
    assert calc.play(shell_agent(f"{FIX}; {CLAIM}"), check).verified
    assert (len(calc.events("checks_finished")), calc.events("notice")) == (runs, [])


def test_a_file_edited_in_two_rounds_is_not_taken_for_a_checks_output(calc, shell_agent, tmp_path):
    # The check stands in for a user who edits once in each round, after the file has been read.
    write(calc.path, {"k.h": "ok"})
    note = tmp_path / "edit"
    check = f"grep -q ok k.h && {{ ! test -e {note} || mv {note} k.h; }}"
    agent = shell_agent(f"echo ok 1 > {note}; {WORK}", f"echo bad > {note}; {CLAIM}")
    assert not calc.play(agent, check, maxIterations=2).verified
