"""Stops and edits while the checks run, or while the starting tests run in the checkout."""

import os
import shutil

import pytest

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
    ending,
    write,
)


def contents(folder):
    kept = lambda p: not {"__pycache__", ".ralph-server"} & set(p.parts)  # noqa: E731
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and kept(p)}


def in_the_guard(gate):
    """A check that waits at the gate only where it is run with the starting test."""
    return f"grep -q + calc.py && {{ grep -q new {TEST} || {{ {gate.wait}; }}; }}"


ADDS_TESTS = (
    f"{FIX}; echo '# new' >> {TEST}; mkdir tests/new; echo '# b' > tests/new/test_b.py; {CLAIM}"
)


@pytest.mark.parametrize("stop", ["pause", "eof", "kill"])
def test_a_stop_while_the_starting_tests_run_loses_nothing(
    calc, shell_agent, open_editor, gate, stop
):
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS, CLAIM), in_the_guard(gate))
    gate.reached()
    assert (calc.path / "tests/new").exists()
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


def test_a_pass_from_before_a_pause_does_not_count(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    verify = {"commands": [in_the_guard(gate)], "runOnEachIteration": False}
    editor.start(shell_agent(ADDS_TESTS), verify=verify, maxIterations=1)
    gate.reached()
    editor.request("ralph/pause")
    write(calc.path, {"calc.py": "broken"})
    assert calc.resume().state == "budget_limited"


def test_a_save_while_the_starting_tests_run_stays(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS), in_the_guard(gate))
    gate.reached()
    assert "running your starting tests" in editor.request("ralph/status")["summary"]
    assert calc.read(TEST) == f"{CALC[TEST]}# new\n"
    editor.save(calc.path / TEST, f"# mine\n{CALC[TEST]}# new\n")
    gate.open()
    assert editor.ended()["verified"]
    assert calc.read(TEST) == f"# mine\n{CALC[TEST]}# new\n"


@pytest.mark.parametrize(
    "writes", ["printf '\\0row' >> tests/app.db", "ruff format -q --no-cache tests"]
)
def test_what_a_check_writes_in_the_checkout_does_not_displace_the_agents(
    calc, shell_agent, writes
):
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
    assert not calc.events("checkout_used")


def test_the_agent_is_held_to_the_version_that_the_user_saved(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(
        shell_agent(f"{gate.wait}; {FIX}; sed -i '$d' {TEST}; {CLAIM}"), PYTEST, maxIterations=1
    )
    gate.reached()
    editor.save(calc.path / TEST, CALC[TEST] + "def test_mine(): assert add(1, 1) == 3\n")
    gate.open()
    assert editor.ended()["proof"]["removed"] == [f"{TEST}::test_mine"]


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
    assert (status["reason"], status["round"]) == ("tests_changed", 3)
    assert "+    assert add(2, 3) != 6" in status["review"]["patch"]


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


def test_undo_keeps_owners_folders_and_hard_links(calc, shell_agent, tmp_path):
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
    check = in_the_guard(gate) if during == "guard" else f"grep -q + calc.py && {{ {gate.wait}; }}"
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS, WORK), check, maxIterations=2)
    gate.reached()
    editor.save(calc.path / "calc.py", "broken\n")
    write(calc.path, {"mine.txt": "mine\n"})
    gate.open()
    assert editor.ended()["state"] == "budget_limited"
    calc.undo(toRound=0)
    assert (calc.read("calc.py"), calc.read("mine.txt")) == ("broken\n", "mine\n")


def test_what_a_later_check_does_to_the_code_is_tested(calc, shell_agent):
    write(calc.path, {"sums.py": "def add(a, b): return a + b\n"})
    agent = shell_agent(f"echo 'from sums import add' > calc.py; {CLAIM}")
    status = calc.play(agent, PYTEST, f"{LINT} --fix", maxIterations=1)
    assert (status.verified, status.checks[0].passed) == (False, False)


def test_the_guard_leaves_every_byte_and_mode(calc, shell_agent, tmp_path):
    script = (
        f"{FIX}; printf '# \\377\\r\\n' > tests/data.bin; chmod 600 tests/data.bin; "
        f"ln -s data.bin tests/link; chmod +x {TEST}; echo '# kept' >> pyproject.toml; "
        f"echo 'addopts = \"-ra\"' >> pyproject.toml; cp -a . {tmp_path}/copy; {CLAIM}"
    )
    assert calc.play(shell_agent(script), PYTEST).verified
    assert calc.events("checkout_used")
    for path, data in contents(tmp_path / "copy").items():
        ours = calc.path / path.relative_to(tmp_path / "copy")
        assert (ours.read_bytes(), ours.lstat().st_mode) == (data, path.lstat().st_mode)


@pytest.mark.parametrize("output", ["stamp.py", "junit.xml"])
def test_what_a_check_writes_each_time_is_no_edit(calc, shell_agent, output):
    check = f"echo $$ > {output}; grep -q + calc.py"
    assert calc.play(shell_agent(f"{FIX}; {CLAIM}"), check).verified
    assert (len(calc.events("checks_finished")), calc.events("notice")) == (2, [])


def test_a_file_edited_in_two_rounds_is_not_taken_for_a_checks_output(calc, shell_agent, tmp_path):
    # The check stands in for a user who edits once in each round, after the file has been read.
    write(calc.path, {"k.h": "ok"})
    note = tmp_path / "edit"
    check = f"grep -q ok k.h && {{ ! test -e {note} || mv {note} k.h; }}"
    agent = shell_agent(f"echo ok 1 > {note}; {WORK}", f"echo bad > {note}; {CLAIM}")
    assert not calc.play(agent, check, maxIterations=2).verified
