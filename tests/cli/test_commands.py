"""The terminal front end, as real processes."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ralph_server.agents.registry import BACKENDS
from ralph_server.cli.main import COMMANDS
from tests.support.model.demo import DEMO_STEPS
from tests.support.model.steps import claim, use
from tests.support.scenario import CLAIM, FIX, QUICK, WORK, cli, is_alive, until, write

RALPH = [sys.executable, "-m", "ralph_server"]


@pytest.mark.parametrize(
    ("script", "state", "code"),
    [
        (f"{FIX}; {CLAIM}", "complete", 0),
        ("exit 1", "failed", 1),
        (WORK, "budget_limited", 3),
        ("true", "stalled", 4),
        (f"echo '# ok' >> tests/test_calc.py; {CLAIM}", "needs_review", 5),
        ("echo '<blocked>Why?</blocked>'", "paused", 6),
    ],
)
def test_exit_codes(calc, shell_agent, script, state, code):
    check = f"{QUICK} || grep -q ok tests/test_calc.py"
    done = cli(
        calc.path,
        "run",
        "fix",
        "it",
        *shell_agent(script).flag,
        "--verify",
        check,
        "--max-turns=1",
        "--json",
    )
    assert (done.returncode, json.loads(done.stdout)["state"]) == (code, state)
    assert "-- Round 1\n" in done.stderr
    assert json.loads(cli(calc.path, "status", "--json").stdout) == json.loads(done.stdout)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run", "x", "--max-turn", "3"], "Did you mean --max-turns?"),
        (["run", "x", "--max-turns", "0"], "maxTurns"),
        (["run"], "objective"),
        (["run", "x"], "--agent"),
        (["run", "x", "--workspace", "nowhere"], "not a folder"),
        (["run", "x", "-c", "nothing.yaml"], "nothing.yaml"),
        (["resume"], "no run"),
        (["statu"], "Did you mean status?"),
        (["serve", "--tcp"], "--tcp"),
    ],
)
def test_refusals_are_one_line_and_exit_2(workspace, words, cause):
    done = cli(workspace, *words)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert cause in done.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_help(workspace, name):
    assert cli(workspace, name, "--help").stdout.startswith(f"Usage: ralph-server {name}")


def test_a_session_of_commands(calc, shell_agent):
    agent = shell_agent(WORK, f"{FIX}; {CLAIM}")
    flags = [*agent.flag, "--verify", QUICK, "--max-turns=1", "--max-iterations=1"]
    assert cli(calc.path, "run", "--file", "-", *flags, input="--from stdin").returncode == 3
    assert agent.prompt(1).startswith("--from stdin")
    assert cli(calc.path, "resume").returncode == 2
    assert cli(calc.path, "resume", "--max-turns", "2", "-m", "try +").returncode == 0
    assert "Round 2: 0 failing, 1 file changed, fewest failures" in cli(calc.path, "status").stdout
    assert "You: try +" in cli(calc.path, "log", "--follow").stdout
    patch = cli(calc.path, "diff").stdout
    assert "Would restore calc.py" in cli(calc.path, "undo", "--preview").stdout
    assert "Deleted notes.txt" in cli(calc.path, "undo", "--to-round", "0").stdout
    assert cli(calc.path, "status", "--all").stdout.count("then undone") == 1
    subprocess.run(["git", "apply"], cwd=calc.path, input=patch.encode(), check=True)
    assert "a + b" in calc.read("calc.py")
    assert "needs review" in cli(calc.path, "accept").stderr


def test_a_workspaces_checks_need_trust_when_nobody_can_be_asked(calc, shell_agent):
    write(calc.path, {"ralph-server.toml": '[verify]\ncommands = ["true"]'})
    words = ["run", "x", *shell_agent(CLAIM).flag]
    assert "--trust" in cli(calc.path, *words).stderr
    assert [cli(calc.path, *words, *more).returncode for more in (["--trust"], [])] == [0, 0]


@pytest.mark.parametrize(
    ("signals", "code"), [(["SIGINT"], 130), (["SIGTERM"], 143), (["SIGINT"] * 2, 130)]
)
def test_signals_pause_the_run(calc, shell_agent, gate, signals, code):
    agent = shell_agent(f"trap 'touch asked' TERM; {gate.wait}", CLAIM)
    with subprocess.Popen([*RALPH, "run", "x", *agent.flag], cwd=calc.path) as process:
        pid = gate.reached()
        for name in signals:
            process.send_signal(getattr(signal, name))
            until(lambda: (calc.path / "asked").exists() or process.poll())
        assert process.wait(90) == code
    until(lambda: not is_alive(pid))
    assert calc.status().state == "paused"
    assert calc.resume().round == 2


def test_a_terminal_gets_live_progress_and_prompts(calc, scripted):
    model = scripted(use("run", command=FIX), claim())
    ours, theirs = pty.openpty()
    words = ["run", "x", "-a", "openai/m", "--base-url", model.url, "--verify", QUICK]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen([*RALPH, *words], cwd=calc.path, env=env, **streams) as process:
        os.close(theirs)
        os.write(ours, b"no\n")  # Typed ahead, so no answer.
        screen = b""
        while b"[3] no? " not in screen:
            screen += os.read(ours, 4096)
        os.write(ours, b"y\n")
        while b"round 1 \xc2\xb7 20 tokens\r\n" not in screen.rpartition(b"now pass")[2]:
            screen += os.read(ours, 4096)
        assert process.wait(90) == 0
    os.close(ours)
    assert "turn 1/5 · round 1" in screen.decode()


def test_doctor(calc, scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    done = cli(calc.path, "doctor")
    assert done.returncode == 1
    assert all(
        part in done.stdout for part in ("git version", "not installed", "OPENAI_API_KEY set")
    )
    assert "sk-0123456789" not in done.stdout
    model = scripted()
    done = cli(calc.path, "doctor", "--agent", "openai/m", "--base-url", model.url)
    assert (done.returncode, "Suggested check" in done.stdout, model.requests) == (0, True, [])


def test_the_demo(workspace):
    done = cli(workspace, "demo")
    assert done.returncode == 0, done.stderr
    claimed, failed, passed = map(
        done.stdout.rindex, ("All 3 tests pass", "Check failed", "Check passed")
    )
    assert done.stdout.index("scripted") < claimed < failed < passed
    assert "Complete, verified" in done.stdout.splitlines()[-1]
    assert os.listdir(workspace) == []


def test_the_demo_with_another_agent(workspace, scripted):
    model = scripted(*DEMO_STEPS)
    done = cli(workspace, "demo", "--agent", "ollama/mine", "--base-url", model.url)
    assert (done.returncode, "scripted" in done.stdout, len(model.requests)) == (0, False, 5)


def test_a_reader_that_stalls_does_not_stall_the_run(calc, shell_agent):
    words = ["run", "x", *shell_agent(f"{WORK}; seq 30000").flag, "--max-turns=1"]
    with subprocess.Popen([*RALPH, *words], cwd=calc.path, stderr=subprocess.PIPE) as process:
        until(lambda: calc.status().state == "budget_limited")
        assert b"-- Round 5" in process.stderr.read()


def test_doctor_warns_of_a_version_that_the_tests_do_not_run(calc, tmp_path, monkeypatch):
    pins = (Path(__file__).parents[2] / "make/agents.mk").read_text()
    assert all(f"@{row.tested} " in pins for row in BACKENDS.values() if row.program)
    for name, version in (("claude", BACKENDS["claude"].tested), ("codex", "0.1.0")):
        write(tmp_path, {f"bin/{name}": f"#!/bin/sh\necho {name} {version}"})
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin", prepend=":")
    said = cli(calc.path, "doctor").stdout
    assert (said.count("Warning: only"), "codex 0.1.0. Warning: only" in said) == (1, True)


def test_a_failure_that_names_no_test_shows_its_cause(calc, shell_agent):
    check = "printf 'FATAL: %s is not set' DATABASE_URL; false"
    limits = ["--max-turns=1", "--max-iterations=1"]
    done = cli(calc.path, "run", "x", *shell_agent("echo hm").flag, "--verify", check, *limits)
    assert "  | FATAL: DATABASE_URL is not set\n" in done.stderr
    command = cli(calc.path, "status").stdout.partition("output: ralph-server ")[2].splitlines()[0]
    assert "FATAL: DATABASE_URL is not set" in cli(calc.path, *command.split()).stdout
