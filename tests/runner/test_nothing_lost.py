"""A user's saves, a writing check, the agent, undo and kills, in a seeded order."""

import contextlib
import itertools
import os
import random
import re
import time
from pathlib import Path

from tests.support.editor import ErrorReply
from tests.support.scenario import CLAIM, write

FILES = ["tests/test_a.py", "tests/test_b.py", "tests/test_new.py", "tests/log.txt", "code.py"]
# Nobody but the server replaces a file here, so a line that is gone was lost by the server.
AGENT = (
    "printf '# %08d' $$ 1<> tests/test_a.py; sleep 0.05; "
    f'for f in {" ".join(FILES[1:])}; do echo "# agent $$" >> $f; done; {CLAIM}'
)
CHECK = "echo checked >> tests/log.txt; sleep 0.1"
MOMENTS = ["round_started", "agent_finished", *["checkout_used"] * 4]
STOPS = ["end", "kill", "undo", "killed undo", "kill and save", "pause"]


def append(path, line):
    path.parent.mkdir(exist_ok=True)
    while True:
        with path.open("a") as file:
            print(line, file=file, flush=True)
            if os.fstat(file.fileno()).st_nlink:
                return


def test_every_saved_line_is_on_disk_or_where_the_log_says(workspace, shell_agent, open_editor):
    chance, serials, typed, run_ids = random.Random(1), itertools.count(), [], []
    write(workspace, {name: "# 00000000\n#\n#\n#\n" for name in FILES if "new" not in name})
    agent, editor = shell_agent(AGENT), open_editor()
    moments = iter(chance.sample(MOMENTS, len(MOMENTS)))

    def save(times, editor=None):
        for name in chance.sample(FILES, times):
            typed.append(f"# typed {next(serials)};")
            append(workspace / name, typed[-1])
            if editor:
                document = {"uri": (workspace / name).as_uri()}
                editor.notify("textDocument/didSave", {"textDocument": document})
                editor.request("ralph/status")
            time.sleep(chance.uniform(0, 0.03))

    def await_event(*kinds):
        editor.next(
            "ralph/event", lambda n: n["runId"] == run_ids[-1] and n["event"]["type"] in kinds
        )

    for stop in chance.sample(STOPS, len(STOPS)):
        run_ids.append(editor.start(agent, CHECK, maxIterations=1)["runId"])
        await_event(next(moments), "run_ended")
        save(chance.randint(1, 3), editor)
        if stop == "pause":
            editor.request("ralph/pause")
        elif stop not in ("kill", "kill and save"):
            editor.next(
                "ralph/didChangeStatus",
                lambda s: s["runId"] == run_ids[-1] and s["state"] != "active",
            )
        if stop in ("undo", "pause", "killed undo"):
            undo = editor.begin("ralph/undo", {"toRound": 0})
            save(1, editor)
            if stop != "killed undo":
                with contextlib.suppress(ErrorReply):
                    editor.result(undo)
        if stop.startswith("kill"):
            time.sleep(chance.uniform(0, 0.1))
            editor.process.kill()
            editor.close()
            save(2 if stop == "kill and save" else 0)
            editor = open_editor()
            editor.request("ralph/undo", {"toRound": 0})
    log = [e for one in run_ids for e in editor.request("ralph/events", {"runId": one})["events"]]
    assert {"checkout_used"} <= {event["type"] for event in log}
    notices = "\n".join(event["message"] for event in log if event["type"] == "notice")
    copies = [Path(copy) for copy in re.findall(r" is kept in (.+)", notices)]
    text = "".join(p.read_text() for p in [*copies, *map(workspace.joinpath, FILES)] if p.exists())
    assert [line for line in typed if line not in text] == []
