"""Killing the server at random instants of one long run, of its guard, and of undos of it.
The benchmark does this too."""

import contextlib
import itertools
import json
import time
from collections import Counter

from ralph_server.host.storage import run_folders
from tests.support.editor import WarmEditor
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import claim, use
from tests.support.scenario import write

TOKENS = 10
# The checks pass after each round and the agent claims, so the starting tests run every time.
# The second pass in a row, which completion needs, always fails: the run goes on for ever.
CHECK = """if grep -q start tests/test_a.py; then echo yes > '{mark}'
elif grep -qs yes '{mark}'; then echo no > '{mark}'; false; fi"""
EDITED = "tests/test_a.py"
# The first round changes, deletes and adds enough files for a kill to land among their moves.
START = {f"tests/{kind}/{n}.txt": f"start {n}\n" for kind in ("changed", "gone") for n in range(8)}
WORKED = {f"tests/{kind}/{n}.txt": f"agent {n}\n" for kind in ("changed", "new") for n in range(8)}
WORK = "rm -r tests/gone; mkdir tests/new; " + "; ".join(
    f"echo {text.strip()} > {name}" for name, text in WORKED.items()
)
USERS = {"notes.txt": "mine\n"}


def crash_repeatedly(workspace, kills, chance):
    """Returns what went wrong, in words, and how many kills landed where."""
    write(workspace, {EDITED: "# start\n", **START, **USERS})
    ordeal = _Ordeal(workspace, chance)
    steps = [use("run", command=WORK), *[ordeal.next_step] * 100_000]
    aims = itertools.cycle(
        [ordeal.in_a_round, ordeal.in_the_guard, ordeal.in_an_undo, ordeal.in_a_redo]
    )
    faults, landed = [], Counter()
    with ScriptedModel(*steps) as ordeal.model:
        for kill in range(kills + 1):
            with contextlib.closing(WarmEditor(workspace)) as editor:
                if kill:
                    faults += [f"kill {kill}: {fault}" for fault in ordeal.faults(editor)]
                if kill < kills:
                    next(aims)(editor)
                    editor.process.kill()
                    editor.process.wait()
                    landed.update(ordeal.where_it_landed())
            ordeal.told = [ordeal.told, *editor.sent("ralph/didChangeStatus")][-1]
    return faults + ordeal.noticed, landed


def _event(editor, kind):
    return editor.next("ralph/event", lambda n: n["event"]["type"] == kind)["params"]["event"]


class _Ordeal:
    def __init__(self, workspace, chance):
        self.workspace, self.chance, self.model = workspace, chance, None
        self.told, self.noticed = None, []
        self._edits, self._written = itertools.count(1), ["# start\n"]
        self._expected, self._before_undo = WORKED | USERS, None
        self._round = self._lost = 0
        self._guard_seconds = 0

    def next_step(self, request):
        if request.messages[-1]["role"] == "tool" and len(self.model.requests) > 2:
            del self._written[:-1]  # The model has been told that its write is done.
            return claim()
        self._written.append(f"# edit {next(self._edits)}\n")
        return use("write_file", path=EDITED, content=self._written[-1])

    def in_a_round(self, editor):
        self._go_on(editor)
        time.sleep(self.chance.uniform(0, 2 * self._guard_seconds))

    def in_the_guard(self, editor):
        self._go_on(editor)
        _event(editor, "checkout_used")
        time.sleep(self.chance.uniform(0, self._guard_seconds))

    def in_an_undo(self, editor):
        self._before_undo = self._expected, list(self._written)
        preview = editor.request("ralph/undo", {"toRound": 0, "preview": True})
        # What a call wrote just before a kill may be the user's.
        keep = [EDITED] if EDITED in preview["conflicts"] else []
        if EDITED in preview["restored"] and not keep:
            self._written = ["# start\n"]
        self._expected = START | USERS
        self._undo(editor, {"toRound": 0, "keep": keep})

    def in_a_redo(self, editor):
        self._expected, self._written = self._before_undo
        self._undo(editor, {})

    def _undo(self, editor, params):
        editor.begin("ralph/undo", params)
        _event(editor, "undo_started")
        time.sleep(self.chance.uniform(0, self._guard_seconds / 4))

    def _go_on(self, editor):
        if self._round:
            editor.request("ralph/resume")
        else:
            terms = {"flow": "ralph_loop", "maxIterations": 100_000, "permissions": "auto"}
            check = CHECK.format(mark=self.workspace.with_suffix(".guarded"))
            editor.start(self.model, verify={"commands": [check], "repeat": 2}, **terms)
        if (started := _event(editor, "round_started"))["round"] != self._round + 1:
            self.noticed.append(f"resumed after round {self._round} at {started}")
        if not self._round:  # The kills are then aimed by this machine's own speed.
            began = _event(editor, "checkout_used")["at"]
            self._guard_seconds = _event(editor, "guard_finished")["at"] - began

    def where_it_landed(self):
        """By what the kill left in the journal and on the disk."""
        lines = (run_folders.latest(self.workspace) / run_folders.JOURNAL).read_bytes().split(b"\n")
        marks = {
            "checkout_used": "guard",
            "undo_started": "undo",
            "guard_finished": "",
            "undone": "",
        }
        kinds = (json.loads(line)["type"] for line in reversed(lines[1:-1]))
        if not (place := next(marks[kind] for kind in kinds if kind in marks)):
            return ["elsewhere"]
        files = self._files()
        files.pop(EDITED, None)
        return (
            [place] if files in (START | USERS, WORKED | USERS) else [place, f"{place}, half moved"]
        )

    def _files(self):
        paths = (path for path in self.workspace.rglob("*") if path.is_file())
        named = {path.relative_to(self.workspace).as_posix(): path for path in paths}
        ours = ".ralph-server/"
        return {name: path.read_text() for name, path in named.items() if not name.startswith(ours)}

    def faults(self, editor):
        status, told = editor.request("ralph/status"), self.told
        spent, self._round = status["spend"]["outputTokens"] or 0, status["round"]
        if (status["state"], status["reason"]) != ("paused", "crashed"):
            yield f"the state is {status['summary']}"
        if status["round"] < told["round"]:
            yield "a round was forgotten"
        if spent < (told["spend"]["outputTokens"] or 0):
            yield "spend was forgotten"
        # The answer that was on the wire at the kill is the only one that may go uncounted.
        missing = TOKENS * len(self.model.requests) - spent
        if not 0 <= missing - self._lost <= TOKENS:
            yield f"{missing - self._lost} tokens are unaccounted for"
        self._lost, files = missing, self._files()
        if (text := files.pop(EDITED, None)) not in self._written:
            yield f"the agent's test file was lost: {text!r}"
        self._written[:] = [text]
        if wrong := sorted(files.items() ^ self._expected.items()):
            yield f"files are lost, wrong or left over: {wrong[:4]}"
