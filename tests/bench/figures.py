"""Each figure, measured beside its baseline. A row is (what, ours, baseline, value, target)."""

import contextlib
import random
import shlex
import sys
import time
from statistics import median, quantiles

from tests.bench import (
    checkouts,
    detaching,
    jobs,
    large,
    masking,
    parsers,
    plans,
    rig,
    suites,
    worktrees,
)
from tests.bench.reporting import pytest_reporter
from tests.bench.sandbox import sandbox
from tests.support.crashes import crash_repeatedly
from tests.support.editor import Editor
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import claim, use
from tests.support.scenario import Gate, is_alive, until

BARE_PYGLS = "from pygls.lsp.server import LanguageServer; LanguageServer('bare', '1').start_io()"
FLOODS = {
    "in lines": "yes 'a line of output from some tool, of no great length' | head -c 200000000",
    "as one line": "head -c 200000000 /dev/zero | tr '\\0' x",
}


def ratio(what, ours, baseline, target):
    return what, f"{ours * 1e3:.1f} ms", f"{baseline * 1e3:.1f} ms", ours / baseline, target, "x"


def rounds():
    for files, count in ((200, 200), (50_000, 30)):
        workspace, ours, theirs = rig.repository(files), [], []
        loop = f"""for i in $(seq {count}); do
            echo Work | RALPH_ROUND=$i sh -c {shlex.quote(rig.INSTANT)}
            git add -A; git write-tree; sh -c false || true
        done"""
        for _ in range(5):
            theirs.append(rig.timed(loop, workspace) / count)
            with rig.server(workspace) as editor:
                rig.start(editor, rig.INSTANT, "false", maxIterations=count + 1, sandbox="off")
                editor.ended()
                starts = rig.round_starts(editor)
                ours.append((starts[count + 1] - starts[1]) / count)
        yield ratio(f"A round, {files:,} files", median(ours), median(theirs), 2)


def launch():
    def once(**options):
        began = time.perf_counter()
        with contextlib.closing(Editor(rig.repository(200), **options)):
            return time.perf_counter() - began

    pairs = [(once(), once(command=[sys.executable, "-c", BARE_PYGLS])) for _ in range(15)]
    yield ratio("Launch to the initialize reply", *map(median, zip(*pairs, strict=True)), 1.4)


def first_call():
    workspace, first, later, status = rig.repository(50_000), [], [], []
    stamp = rig.scratch("stamp") / "called"
    for _ in range(5):
        status += [rig.timed("git status", workspace) for _ in range(3)]
        with rig.server(workspace) as editor:
            for times in (first, later):
                began = time.time()
                # The agent stays long enough for the store to finish copying what it borrows.
                rig.start(editor, f"date +%s.%N > {stamp}; sleep 3", "false", maxIterations=1)
                editor.ended()
                times.append(float(stamp.read_text()) - began)
    for name, times in (("first", first), ("later", later)):
        yield ratio(f"Start to the agent's call, {name} run", median(times), median(status), 5)


def flood():
    for source in ("agent", "check"):
        for shape, command in FLOODS.items():
            agent, check = (
                (command, "false") if source == "agent" else ("true", f"{command}; false")
            )
            with rig.server(rig.repository(200)) as editor:
                rig.start(editor, "echo quiet", "echo quiet; false", maxIterations=1)
                editor.ended()
                quiet, waits = rig.megabytes(editor, "VmHWM"), []
                state = rig.start(editor, agent, check, maxIterations=3)["state"]
                while state == "active":
                    began = time.perf_counter()
                    state = editor.request("ralph/status")["state"]
                    waits.append(time.perf_counter() - began)
                    time.sleep(0.002)
                peak = rig.megabytes(editor, "VmHWM")
            what = f"200 MB of {source} output {shape}"
            yield f"Memory, {what}", f"{peak:.1f} MB", f"{quiet:.1f} MB", peak - quiet, 20, " MB"
            p99 = quantiles(waits, n=100, method="inclusive")[98] * 1e3
            yield f"Status p99, {what}", f"{len(waits)} requests", "", p99, 10, " ms"


def long_run():
    gates = {n: Gate(rig.scratch("gate") / "gate") for n in (110, 1010)}
    sizes = rig.scratch("sizes") / "sizes"
    stops = "".join(f"{n}) {gate.wait};; " for n, gate in gates.items())
    script = f"wc -c >> {sizes}; {rig.INSTANT}; case $RALPH_ROUND in {stops}esac"
    memory = []
    with rig.server(rig.repository(200)) as editor:
        rig.start(editor, script, "false", maxIterations=1010, flow="ralph_loop")
        for gate in gates.values():
            gate.reached()
            memory.append(rig.megabytes(editor))
            gate.open()
        editor.ended()
        starts = rig.round_starts(editor)
    early, late = (
        median(starts[n + 1] - starts[n] for n in range(a - 50, a + 9)) for a in (100, 1000)
    )
    yield ratio("Round 1,000 against 100: time", late, early, 1.2)
    before, after = memory
    yield (
        "Round 1,000 against 100: memory",
        f"{after:.1f} MB",
        f"{before:.1f} MB",
        after / before,
        1.2,
        "x",
    )
    prompts = [int(size) for size in sizes.read_text().split()]
    before, after = prompts[99], prompts[999]
    yield "Round 1,000 against 100: prompt", f"{after} B", f"{before} B", after / before, 1.2, "x"


def idle():
    with rig.server(rig.repository(200)) as editor:
        fresh = rig.megabytes(editor)
        rig.start(editor, rig.INSTANT, "false", maxIterations=3)
        editor.ended()
        time.sleep(1)
        before = rig.wakeups(editor)
        time.sleep(10)
        yield "Idle: wake-ups in 10 s", "", "", rig.wakeups(editor) - before, 0, ""
        yield "Idle: memory", "", "", fresh, None, " MB"
        yield "Idle: memory after a run", "", "", rig.megabytes(editor), None, " MB"
        with ScriptedModel(use("write_file", path="new.txt", content="x"), claim()) as model:
            editor.start(model, "ls new.txt")
            assert editor.ended()["verified"]
        yield "Idle: memory after the built-in agent", "", "", rig.megabytes(editor), None, " MB"


def stops():
    times = {"SIGKILL": [], "end of stdin": []}
    for how in [*times] * 10:
        gate = Gate(rig.scratch("gate") / "gate")
        stubborn = shlex.quote(f"trap '' TERM; {gate.wait}")
        with rig.server(rig.repository(200)) as editor:
            rig.start(editor, f"setsid sh -c {stubborn} & wait", "false")
            pid, began = gate.reached(), time.perf_counter()
            editor.process.kill() if how == "SIGKILL" else editor.process.stdin.close()
            until(lambda pid=pid: not is_alive(pid))
            times[how].append(time.perf_counter() - began)
    for how, taken in times.items():
        yield f"Last process gone after {how}", "worst of 10", "", max(taken), 2, " s"


def kills(count=1_000):
    faults, landed = crash_repeatedly(rig.scratch("kills"), count, random.Random(1))
    what = f"Faults after {count:,} kills at random instants"
    yield what, "; ".join(faults[:3]), "", len(faults), 0, ""
    places = "; ".join(f"{place}: {times}" for place, times in sorted(landed.items()))
    yield (
        "Kills outside the guard or an undo",
        places,
        "",
        100 * landed["elsewhere"] / count,
        60,
        "%",
    )


FIGURES = {
    f.__name__: f
    for f in (
        rounds,
        launch,
        first_call,
        flood,
        masking.masking,
        long_run,
        idle,
        stops,
        kills,
        pytest_reporter,
        sandbox,
        *suites.FIGURES,
        *plans.FIGURES,
        *jobs.FIGURES,
        *detaching.FIGURES,
        *worktrees.FIGURES,
        *checkouts.FIGURES,
        parsers.fuzz,
        *large.FIGURES,
    )
} | checkouts.WARM
