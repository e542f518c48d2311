"""Detached runs: the start, the delay to an attached client, and wake-ups while one waits."""

import contextlib
import json
import os
import subprocess
import time
from statistics import median

from tests.bench import rig
from tests.support import detached
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import Fail, Hold, use
from tests.support.scenario import until, write
from tests.support.warm import RALPH

TICKING = "cat > /dev/null; sleep 4; for n in $(seq 100); do echo tick $n; sleep 0.13; done"
WINDOW_SECONDS = 20


@contextlib.contextmanager
def _state():
    """An empty state folder, and the variables that name it. Its processes are ended afterwards."""
    state = rig.scratch("state")
    try:
        yield state, {**os.environ, "RALPH_SERVER_STATE_DIR": str(state)}
    finally:
        detached.kill_all(state)
        until(lambda: not detached.processes(state))


def _goal(script, *more):
    return [*RALPH, "run", "Work", "--verify", "false", "--agent-command", script, *more]


def _popen(command, workspace, env):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=workspace, env=env, text=True, **streams)


def _start_seconds(workspace, *more):
    """With `--detach`, until the command has exited. Otherwise, until it prints its first line."""
    with _state() as (_, env):
        began = time.perf_counter()
        with _popen(_goal("sleep 60", *more), workspace, env) as process:
            assert process.stderr.readline().startswith("Agent:")
            assert not more or process.wait() == 0
            seconds = time.perf_counter() - began
            process.terminate()
    return seconds


def detached_start():
    workspace = rig.repository(200)
    pairs = [(_start_seconds(workspace, "--detach"), _start_seconds(workspace)) for _ in range(15)]
    ours, base = (median(side) for side in zip(*pairs, strict=True))
    what = "`run --detach` returns, against a start in the foreground"
    yield what, f"{ours:.2f} s", f"{base:.2f} s", ours / base, 1.2, "x"


def _delays(command, workspace, state, env):
    """For each line of the agent's, the time from its event to its line in a terminal's log."""
    with _popen(command, workspace, env) as process:
        arrivals = [(line.strip(" |\n"), time.time()) for line in process.stderr]
    seen = dict(reversed(arrivals))  # The ending quotes the agent again.
    (journal,) = state.glob("workspaces/*/runs/*/journal.jsonl")
    events = map(json.loads, journal.read_text().splitlines())
    texts = (event for event in events if event.get("type") == "agent_text")
    return [(seen[line] - e["at"]) * 1e3 for e in texts for line in e["text"].splitlines()]


def _editor_delays(workspace, **spec):
    with _state() as (state, _), rig.server(workspace, state) as editor:
        rig.start(editor, TICKING, "false", maxIterations=1, **spec)
        delays = []
        while (event := editor.next("ralph/event")["params"]["event"])["type"] != "run_ended":
            if event["type"] == "agent_text":
                delays.append((time.time() - event["at"]) * 1e3)
    return delays


def attached_delay():
    workspace = rig.repository(200)
    goal = _goal(f"sh -c '{TICKING}'", "--max-turns", "1", "--max-iterations", "1")
    with _state() as (state, env):
        own = _delays(goal, workspace, state, env)
    with _state() as (state, env):
        subprocess.run([*goal, "--detach"], cwd=workspace, env=env, check=True, capture_output=True)
        attached = _delays([*RALPH, "attach"], workspace, state, env)
    editors = _editor_delays(workspace, detach=True), _editor_delays(workspace)
    for who, (ours, base) in {"`attach`": (attached, own), "an editor": editors}.items():
        what = f"An event of a detached run reaches {who}, against one's own run: worst of 100"
        yield what, f"{max(ours):.1f} ms", f"{max(base):.1f} ms", max(ours), 100, " ms"


def _wakeups(step, phase):
    """Of all the processes of a detached plan, once it has been in a phase for 35 seconds."""
    workspace = write(rig.scratch("plan"), {"PLAN.md": "- [ ] Work\n"})
    with _state() as (state, _), ScriptedModel(step) as model:
        with rig.server(workspace, state) as editor:
            editor.start(model, "false", file="PLAN.md", detach=True)
            editor.status(phase=phase)
        time.sleep(35)  # A heartbeat comes after 30 seconds, and the next only minutes later.
        processes = detached.processes(state)
        assert any("ralph_server.service.detached" in one.cmdline() for one in processes)
        before = rig.wakeups_of(processes)
        time.sleep(WINDOW_SECONDS)
        return rig.wakeups_of(processes) - before


def waiting():
    working = _wakeups(Hold(), "agent")
    waits = {
        "an answer": (use("run", command="touch asked"), "permission"),
        "a usage limit": (Fail(429, headers={"retry-after": "3600"}), "waiting"),
    }
    for cause, (step, phase) in waits.items():
        count = _wakeups(step, phase)
        what = f"Wake-ups in {WINDOW_SECONDS} s while it waits for {cause}, against in a call"
        yield what, str(count), str(working), count, 0, ""


FIGURES = (detached_start, attached_delay, waiting)
