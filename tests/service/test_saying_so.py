"""What could not be done, seen or listed is said in the result."""

import pytest

from tests.support.scenario import CLAIM, FIX, PYTEST, TEST, Gate, cli, commit_all, write

ADDS_A_TEST = f"{FIX}; echo '# new' >> {TEST}; {CLAIM}"
IN_THE_GUARD = f"! grep -q new {TEST}"


@pytest.mark.parametrize(("name", "verified"), [("mine.py", False), ("notes.md", True)])
def test_typing_through_every_run_of_the_guard_shows_in_the_result(
    calc, shell_agent, open_editor, tmp_path, name, verified
):
    gates = [Gate(tmp_path / f"gate{n}") for n in range(3)]
    waits = " el".join(f"if [ ! -e {gate.path} ]; then {gate.wait};" for gate in gates)
    editor = open_editor()
    editor.start(
        shell_agent(ADDS_A_TEST), f"grep -q + calc.py && if {IN_THE_GUARD}; then {waits} fi; fi"
    )
    for number, gate in enumerate(gates):
        gate.reached()
        editor.save(calc.path / name, f"# {number}\n")
        gate.open()
    status = editor.ended()
    assert status["verified"] == verified
    assert f"may not have seen the latest edit of {name}" in status["detail"]


def test_a_review_of_300_files_counts_them_all(calc, shell_agent):
    write(calc.path, {f"tests/{n}.txt": "old\n" for n in range(300)})
    agent = shell_agent(f"sed -i s/old/new/ tests/*.txt; {CLAIM}")
    status = calc.play(agent, "grep -q new tests/0.txt", maxIterations=1)
    assert (status.state, "and 292 more" in status.detail) == ("needs_review", True)
    for review in (status.review, status.model_validate(status.to_json()).review):
        assert (len(review.files), review.file_count) == (200, 300)


def test_the_start_is_marked_best_if_no_round_had_fewer_failures(calc, shell_agent):
    agent = shell_agent("echo 'add = id' > calc.py", "echo 'add = dir' > calc.py")
    assert calc.play(agent, PYTEST, maxIterations=2).best_round == 0
    assert [info.best for info in calc.rounds()] == [True, False, False]
    assert "Round 0: 1 failing, the start, fewest failures" in cli(calc.path, "status").stdout


def test_typing_through_every_run_of_the_checks_shows_in_the_result(
    calc, shell_agent, open_editor, tmp_path
):
    gates = [Gate(tmp_path / f"gate{n}") for n in range(3)]
    waits = " el".join(f"if [ ! -e {gate.path} ]; then {gate.wait};" for gate in gates)
    editor = open_editor()
    editor.start(shell_agent(f"{FIX}; {CLAIM}"), f"grep -q + calc.py && {waits} fi")
    for number, gate in enumerate(gates):
        gate.reached()
        editor.save(calc.path / "mine.py", f"# {number}\n")
        gate.open()
    status = editor.ended()
    assert (status["state"], "latest edit of mine.py" in status["detail"]) == ("needs_review", True)


def test_verify_names_no_round_and_gives_its_review_once(calc):
    commit_all(calc.path)
    write(calc.path, {TEST: "def test_zero(): pass\ndef test_add(): pass\n"})
    done = cli(calc.path, "verify", "--base", "HEAD", "--verify", PYTEST)
    said = done.stderr + done.stdout
    assert (done.returncode, said.count("did not pass"), "round 1" in said.lower()) == (5, 1, False)
