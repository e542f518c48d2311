"""From a project with old red tests to a result, in a real terminal and without one."""

import contextlib
import json
import os
import pty
import select
import subprocess
import tomllib

import pytest

from ralph_server.cli import answers
from ralph_server.core.base.errors import Refusal
from ralph_server.host.settings import config_edits
from tests.support.scenario import CLAIM, FIX, PATIENCE, PYTEST, cli, ending, write
from tests.support.warm import RALPH

OLD, OLDER = "tests/test_legacy.py::test_import", "tests/test_legacy.py::test_export"
ADD = "tests/test_calc.py::test_add"
LEGACY = "open('../ran', 'a').close()\ndef test_import(): assert 0\ndef test_export(): assert 0\n"
WHICH, NUMBERS = "Enter is 1: ", "Enter is all: "
TOML = "ralph-server.toml"


@pytest.fixture
def legacy(calc, monkeypatch):
    """Its tests leave a mark beside the project when they are loaded."""
    write(calc.path, {"tests/test_legacy.py": LEGACY})
    config = calc.path.parent / "home/.config/ralph-server"
    write(config, {"config.toml": 'sandbox = "off"\n'})
    return calc


def has_run(project):
    return (project.path.parent / "ran").exists()


def converse(project, words, *dialogue):
    """Run in a terminal, type a line at each prompt, and return the exit code and the screen.

    A line may be a function, which is called at its prompt. Any further prompt is an error."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env, screen, left = {**os.environ, "TERM": "dumb"}, "", list(dialogue)
    with subprocess.Popen([*RALPH, *words], cwd=project.path, env=env, **streams) as process:
        os.close(theirs)
        try:
            with contextlib.suppress(OSError):  # The end of a terminal's output.
                while select.select([ours], [], [], PATIENCE)[0] and (more := os.read(ours, 4096)):
                    screen += more.decode()
                    if screen.endswith((WHICH, NUMBERS, "? ")):
                        assert left, screen
                        prompt, line = left.pop(0)
                        assert screen.endswith(prompt), screen
                        os.write(ours, (line() if callable(line) else line).encode())
            assert not left, screen
            return process.wait(PATIENCE), screen
        finally:
            process.kill()
            os.close(ours)


def test_one_enter_leads_to_a_result_and_no_tolerate_takes_it_back(legacy, shell_agent):
    def enter():
        assert not has_run(legacy)
        return "\n"

    agent = shell_agent(f"{FIX}; {CLAIM}")
    words = ["run", "Fix test_add", "--max-turns", "1", "--max-iterations", "2", *agent.flag]
    code, screen = converse(legacy, words, (WHICH, enter))
    status = legacy.status()
    assert (code, status.goal_shown, agent.calls) == (0, True, [1])
    assert status.proof.tolerated == [OLDER, OLD]
    assert screen.index(f"May go on failing: {OLD}, {OLDER}.") < screen.index("Round 1")
    assert legacy.resume(message="Once more").proof.tolerated_count == 2
    taken_back = cli(legacy.path, "resume", "-m", "All of them", "--no-tolerate", "--json")
    status = json.loads(taken_back.stdout)
    assert (status["verified"], status["proof"]["failed"]) == (False, [OLDER, OLD])


def test_the_user_picks_and_a_dismissed_list_comes_back(legacy, shell_agent):
    agent = shell_agent(f"{FIX}; {CLAIM}")
    words = ["run", "Fix test_export", "--max-turns", "1", "--max-iterations", "1", *agent.flag]
    code, screen = converse(legacy, words, (WHICH, "pick\n"), (NUMBERS, "\x04"))
    assert (code, agent.calls) == (6, [])
    assert f"[1] {ADD}\r\n  [2] {OLD}\r\nNumbers" in screen
    converse(legacy, ["resume"], (NUMBERS, "3\n"), (NUMBERS, "2\n"))
    proof = legacy.status().proof
    assert (proof.tolerated, proof.failed) == ([OLD], [OLDER])


def test_a_test_that_seems_to_be_the_goals_is_not_tolerated_unasked(legacy, shell_agent):
    words = ["run", "Fix add", *shell_agent(f"{FIX}; {CLAIM}").flag]
    code, _ = converse(legacy, words, (WHICH, "y\n"), (NUMBERS, "2-3\n"))
    assert (code, legacy.events("old_failures_chosen")[0].tests) == (0, [OLD, OLDER])


def test_a_goal_about_the_failing_tests_tolerates_none(legacy, shell_agent):
    agent = shell_agent(f"{FIX}; {CLAIM}")
    once = ["--max-turns", "1", "--max-iterations", "1"]
    converse(legacy, ["run", "fix the failing tests", *once, *agent.flag], (WHICH, "\n"))
    status = legacy.status()
    assert (status.verified, status.proof.tolerated) == (False, [])
    # Either of the two that are left may be the goal's, so the offer leads to the list.
    (step,) = (step for step in status.steps if step.id == "tolerate")
    converse(legacy, step.command.split()[1:], (NUMBERS, "\n"))
    assert legacy.status().verified


def test_a_no_runs_nothing(legacy, shell_agent):
    code, _ = converse(legacy, ["run", "x", *shell_agent(CLAIM).flag], (WHICH, "n\n"))
    assert (code, has_run(legacy), legacy.run_ids()) == (2, False, [])


def test_with_nobody_to_ask_the_check_is_only_named(legacy, shell_agent):
    done = cli(legacy.path, "run", "x", *shell_agent(CLAIM).flag)
    assert (done.returncode, has_run(legacy), legacy.status().verified) == (0, False, False)
    assert '-m pytest -q"' in done.stderr


def test_a_plan_tolerates_what_its_items_do_not_name(legacy, shell_agent):
    write(legacy.path, {"PLAN.md": "- [ ] Mend test_add\n"})
    agent = shell_agent(f"{FIX}; {CLAIM}")
    status = legacy.play(agent, PYTEST, objective="", file="PLAN.md", oldFailures="tolerate")
    assert (ending(status)[0], agent.calls) == ("complete", [1])
    assert legacy.events("old_failures_chosen")[0].tests == [OLD, OLDER]


def test_what_the_agent_broke_is_no_old_failure(legacy, shell_agent):
    agent = shell_agent("echo 'def add(a, b): return 5' > calc.py", "true")
    legacy.play(agent, PYTEST, objective="x", maxIterations=1)
    status = legacy.resume(oldFailures="tolerate")
    assert (status.proof.tolerated_count, status.proof.failed[0][-9:]) == (2, "test_zero")


def test_init_asks_writes_and_is_not_asked_about_again(legacy, shell_agent):
    write(legacy.path, {TOML: "# Ours\nmaxIterations = 1\n"})
    code, _ = converse(legacy, ["init"], (WHICH, "\n"), (NUMBERS, "2 3\n"))
    written = tomllib.loads(legacy.read(TOML))
    assert (code, written["tolerate"], written["maxIterations"]) == (0, [OLD, OLDER], 1)
    agent = shell_agent(f"{FIX}; {CLAIM}")
    code, _ = converse(legacy, ["run", "x", *agent.flag])
    assert (code, legacy.status().verified) == (0, True)
    done = cli(legacy.path, "run", "x", "--no-tolerate", "--max-turns", "1", *agent.flag)
    assert (done.returncode, legacy.status().proof.failed) == (3, [OLDER, OLD])


def test_init_with_no_terminal_runs_the_check_only_when_told_to(legacy):
    first = json.loads(cli(legacy.path, "init", "--json").stdout)
    assert (first["ran"], has_run(legacy), first["tolerate"]) == (False, False, [])
    assert tomllib.loads(legacy.read(TOML)) == {"verify": {"commands": first["checks"]}}
    cli(legacy.path, "init", "--tolerate-failing")
    assert tomllib.loads(legacy.read(TOML))["tolerate"] == [ADD, OLD, OLDER]
    cli(legacy.path, "init", "--no-tolerate")
    assert tomllib.loads(legacy.read(TOML))["tolerate"] == []


def test_init_does_not_confirm_what_came_with_the_clone(legacy, shell_agent):
    write(legacy.path, {TOML: f'verify = "{PYTEST}"\n'})
    assert cli(legacy.path, "init", "--tolerate", OLD).returncode == 0
    for words in (["init", "--tolerate-failing"], ["run", "x", *shell_agent(CLAIM).flag]):
        refused = cli(legacy.path, *words).stderr
        assert f"Not confirmed: {TOML} runs `{PYTEST}`." in refused
    assert not has_run(legacy)


def test_init_says_what_is_missing(workspace):
    assert "no check was found" in cli(workspace, "init").stderr
    refused = cli(workspace, "init", "--verify", "nosuch -q", "--trust").stderr
    assert ("nosuch is not on PATH" in refused, list(workspace.iterdir())) == (True, [])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", 'tolerate = ["t"]\n\n[verify]\ncommands = ["c"]\n'),
        ('verify = "c" # Ours\n', 'verify = "c" # Ours\ntolerate = ["t"]\n'),
        ("verify.repeat = 2\n", 'verify.repeat = 2\nverify.commands = ["c"]\ntolerate = ["t"]\n'),
        (
            '\ufeffTolerate = [\r\n  "t", # Why\r\n  "u",\r\n]\r\n[Verify]\r\ncommands = "b"\r\n',
            '\ufeffTolerate = [\r\n  "t", # Why\r\n]\r\n[Verify]\r\ncommands = ["c"]\r\n',
        ),
    ],
)
def test_a_file_keeps_its_comments_spellings_and_line_ends(workspace, before, after):
    config_edits.write(write(workspace, {TOML: before}) / TOML, ["c"], ["t"])
    assert (workspace / TOML).read_bytes().decode() == after


def test_a_link_out_of_the_workspace_is_not_written_through(workspace):
    (workspace / TOML).symlink_to(workspace.parent / "decoy")
    with pytest.raises(Refusal, match="leads out"):
        config_edits.write(workspace / TOML, ["c"], [])


@pytest.mark.parametrize(
    ("typed", "picked"),
    [("", "abc"), ("none", ""), ("3, 1-2 1", "abc"), ("2", "b"), ("0", None), ("2-9", None)],
)
def test_what_typed_numbers_pick(typed, picked):
    assert answers.picked(typed, "abc") == (None if picked is None else list(picked))
