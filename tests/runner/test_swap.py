"""Stops and edits while the checks run, or while the starting tests are in place."""

import pytest

from tests.support.scenario import CLAIM, FIX, LINT, PYTEST, TEST, WORK, Project, ending, write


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


def test_a_file_edited_in_mid_swap_is_left_alone(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(shell_agent(ADDS_TESTS), swapped_out(gate))
    gate.reached()
    (calc.path / TEST).write_text("# mine\n")
    gate.open()
    assert editor.ended()["reason"] == "guard_inconclusive"
    assert calc.read(TEST) == "# mine\n"
    assert calc.diff()[TEST].after.endswith("# new\n")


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
