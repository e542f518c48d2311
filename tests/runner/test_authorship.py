"""What changes in a call or a check is the round's, but for the saves that an editor reports."""

import os

import pytest

from tests.support.scenario import (
    CALC,
    CLAIM,
    FIX,
    PYTEST,
    QUICK,
    TEST,
    WORK,
    Gate,
    ending,
    write,
)

WEAKEN = f"sed -i 's/== 5/!= 6/' {TEST}"
ASK = "echo '<blocked>Is that right?</blocked>'"
LINES = "".join(f"line {n}\n" for n in range(9))
UNTIDY_FIX = "printf 'def add(a,b):\\n  return a+b\\n' > calc.py"
FORMAT = "ruff format -q --no-cache ."


def test_undo_takes_back_what_a_formatter_made_of_the_work(calc, shell_agent):
    assert calc.play(shell_agent(f"{UNTIDY_FIX}; {CLAIM}"), f"{FORMAT} && {QUICK}").verified
    assert "Changed during the checks, and counted as the round's: calc.py" in calc.log()
    assert calc.diff(round=1)["calc.py"].after == "def add(a, b):\n    return a + b\n"
    assert (calc.undo().restored, calc.read("calc.py")) == (["calc.py"], CALC["calc.py"])


def test_even_if_it_first_writes_in_the_last_quick_failure(calc, shell_agent):
    check = "if grep -q a+b calc.py; then sed -i 's/a+b/a + b/' calc.py; fi; false"
    calc.play(shell_agent(WORK, WORK, UNTIDY_FIX), check, maxIterations=3)
    assert (calc.undo().restored, calc.read("calc.py")) == (["calc.py"], CALC["calc.py"])


def test_or_is_paused_after_writing(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(shell_agent(UNTIDY_FIX), f"{FORMAT}; {QUICK} && {{ {gate.wait}; }}")
    gate.reached()
    editor.request("ralph/pause")
    assert (calc.undo().restored, calc.read("calc.py")) == (["calc.py"], CALC["calc.py"])


def test_parking_takes_it_back_too(calc, shell_agent):
    write(calc.path, {"PLAN.md": "- [ ] One\n- [ ] Two\n"})
    calc.play(shell_agent(f"{UNTIDY_FIX}; {ASK}", CLAIM), FORMAT, file="PLAN.md")
    assert calc.read("calc.py") == CALC["calc.py"]


def test_what_the_checks_write_every_time_is_no_work_and_no_edit(calc, shell_agent):
    check = f"echo $$ > out.log; echo $$ > stamp.py; {QUICK}"
    for _ in ("the files are new", "an earlier run left them"):
        write(calc.path, CALC)
        assert calc.play(shell_agent(WORK, f"{FIX}; {CLAIM}"), check).verified
        assert (len(calc.events("checks_finished")), calc.events("notice")) == (3, [])
        assert "out.log" not in calc.diff()


def test_code_that_changes_in_every_run_of_the_checks_is_not_taken_for_output(calc, shell_agent):
    check = f"{QUICK} && echo '# typed' >> calc.py"
    status = calc.play(shell_agent(f"{FIX}; {CLAIM}"), check)
    assert ending(status) == ("needs_review", "guard_inconclusive")


@pytest.mark.parametrize(
    ("during", "announce"), [("call", True), ("check", True), ("check", False)]
)
def test_each_keeps_their_own_lines_of_one_file(
    calc, shell_agent, open_editor, gate, during, announce
):
    write(calc.path, {"both.txt": LINES})
    wait = {during: gate.wait}
    agent = shell_agent(
        f"sed -i 's/line 0/first/' both.txt; {wait.get('call', ':')}; "
        f"sed -i 's/line 8/last/' both.txt; {CLAIM}"
    )
    editor = open_editor()
    editor.start(agent, f"grep -q first both.txt && {{ {wait.get('check', ':')}; }}")
    gate.reached()
    for old, new in (("line 4", "mi"), ("mi", "mine")):
        editor.save(calc.path / "both.txt", calc.read("both.txt").replace(old, new), announce)
    gate.open()
    editor.ended()
    assert "+mine" not in calc.diff()["both.txt"].patch
    calc.undo(toRound=0)
    assert calc.read("both.txt") == LINES.replace("line 4", "mine")


@pytest.mark.parametrize("announce", [True, False])
def test_a_file_that_only_the_user_saved_is_no_part_of_the_round(
    calc, shell_agent, open_editor, gate, announce
):
    write(calc.path, {"README.md": "old\n", ".gitignore": ".env\n", ".env": "old\n"})
    editor = open_editor()
    editor.start(shell_agent(f"{FIX}; {gate.wait}; {CLAIM}"), QUICK)
    gate.reached()
    names = ["README.md", "new.py", ".env"]
    for name in names:
        editor.save(calc.path / name, "# mine\n", announce)
    gate.open()
    assert editor.ended()["verified"]
    assert (calc.events("agent_finished")[0].files, list(calc.diff())) == (["calc.py"], ["calc.py"])
    assert calc.undo(toRound=0).restored == ["calc.py"]
    assert {calc.read(name) for name in names} == {"# mine\n"}


def test_undo_brings_back_a_save_that_the_agent_wrote_over(calc, shell_agent, open_editor, gate):
    write(calc.path, {"notes.md": "old\n"})
    editor = open_editor()
    editor.start(shell_agent(f"{gate.wait}; echo old > notes.md; {CLAIM}"))
    gate.reached()
    editor.save(calc.path / "notes.md", "mine\n")
    gate.open()
    editor.ended()
    calc.undo()
    assert calc.read("notes.md") == "mine\n"


def test_a_save_with_no_edit_leaves_the_work_the_agents(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(shell_agent(f"{FIX}; {gate.wait}; {CLAIM}"), QUICK)
    gate.reached()
    os.utime(calc.path / "calc.py", (1, 1))
    editor.save(calc.path / "calc.py", calc.read("calc.py"))
    gate.open()
    assert (editor.ended()["verified"], list(calc.diff())) == (True, ["calc.py"])


@pytest.mark.parametrize("announce", [True, False])
@pytest.mark.parametrize("again", [False, True], ids=["once", "and again in the checks"])
def test_a_save_does_not_make_a_weakened_test_a_starting_one(
    calc, shell_agent, open_editor, gate, announce, again
):
    gates = [gate, Gate(f"{gate.path}-2")][: 1 + again]
    check = f"! test -e go || {{ {gates[-1].wait}; }}; {PYTEST}"
    editor = open_editor()
    editor.start(shell_agent(f"{WEAKEN}; {gate.wait}; touch go; {CLAIM}"), check, maxIterations=1)
    for one in gates:
        one.reached()
        editor.save(calc.path / TEST, "# mine\n" + calc.read(TEST), announce)
        one.open()
    status = editor.ended()
    assert (status["state"], status["reason"]) == ("needs_review", "tests_changed")
    assert "+    assert add(2, 3) != 6" in status["review"]["patch"]


@pytest.mark.parametrize("announce", [True, False])
def test_a_harmless_save_on_top_of_the_agents_tests_needs_no_review(
    calc, shell_agent, open_editor, gate, announce
):
    adds = f"echo 'def test_new(): assert add(1, 1) == 2' >> {TEST}"
    editor = open_editor()
    editor.start(shell_agent(adds, f"{FIX}; {gate.wait}; {CLAIM}"), PYTEST, maxIterations=2)
    gate.reached()
    editor.save(calc.path / TEST, "# mine\n" + calc.read(TEST) + "# too\n", announce)
    gate.open()
    assert editor.ended()["verified"]


def test_the_users_lines_of_a_test_that_the_agent_changed_too_are_starting_lines(
    calc, shell_agent, open_editor, gate
):
    editor = open_editor()
    script = f"sed -i '1i # agent' {TEST}; {gate.wait}; {FIX}; sed -i '$d' {TEST}; {CLAIM}"
    editor.start(shell_agent(script), PYTEST, maxIterations=1)
    gate.reached()
    editor.save(calc.path / TEST, calc.read(TEST) + "def test_mine(): assert add(1, 1) == 3\n")
    gate.open()
    assert editor.ended()["proof"]["removed"] == [f"{TEST}::test_mine"]


def test_saves_in_a_row_are_kept_as_one(calc, shell_agent, open_editor, gate, tmp_path):
    editor = open_editor()
    editor.start(shell_agent(gate.wait))
    gate.reached()
    for number in range(10):
        editor.save(calc.path / "calc.py", f"# {number}\n")
    kept = sorted(copy.read_text() for copy in tmp_path.rglob("saved/*"))
    assert kept == ["# 9\n", CALC["calc.py"]]


def test_the_agents_settings_count_for_nothing_whatever_their_date(calc, shell_agent):
    setting = "echo 'verify = [\"true\"]' > ralph-server.toml; touch -d tomorrow ralph-server.toml"
    calc.play(shell_agent(f"{setting}; {ASK}", ASK), QUICK)
    (calc.path / "ralph-server.toml").touch()
    assert [check.command for check in calc.resume().checks] == [QUICK]
