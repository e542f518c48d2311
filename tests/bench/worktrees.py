"""What it costs to work in worktrees."""

import os
import random
import shutil
import sys
import time
from pathlib import Path
from statistics import median

from tests.bench import rig
from tests.support.scenario import CLAIM, commit_all, write


def project_with_dependencies():
    """500 files of its own, and 400 MB in 24,000 that are installed."""
    own = {f"pkg{n // 100}/mod{n}.py": f"VALUE = {n}\n" for n in range(500)}
    project = write(rig.scratch("project"), own | {".gitignore": ".venv\nnode_modules\n"})
    commit_all(project)
    rig.timed(f"{sys.executable} -m venv --without-pip .venv", project)
    content = os.urandom(16_700)
    for folder in (*project.glob(".venv/lib/*/site-packages"), project / "node_modules"):
        write(folder, {f"lib{n // 100}/part{n // 10}/{n}": content for n in range(12_000)})
    return project


def _identified():
    identity = "[user]\nname = Test\nemail = test@example.invalid\n"
    write(Path.home(), {".gitconfig": identity})


def _to_the_first_call(project):
    with rig.server(project) as editor:
        os.sync()
        began = time.time()
        rig.start(editor, rig.INSTANT, "true", worktree=True, maxIterations=1)
        editor.ended()
        editor.request("ralph/discard", {"force": True})
        return rig.round_starts(editor)[1] - began


def _by_hand(project):
    plain = project.with_name("plain")
    os.sync()
    copy = f"cp -a --reflink=auto .venv node_modules {plain}"
    seconds = rig.timed(f"git worktree add -qf --detach {plain} && {copy}", project)
    shutil.rmtree(plain)
    return seconds


def worktree_start():
    _identified()
    project = project_with_dependencies()
    pairs = [(_to_the_first_call(project), _by_hand(project)) for _ in range(5)]
    ours, theirs = map(median, zip(*pairs, strict=True))
    what = "Start to the first call in a worktree with 400 MB of dependencies, against git and cp"
    yield what, f"{ours:.2f} s", f"{theirs:.2f} s", ours / theirs, 1.5, "x"


def _round(worktree):
    with rig.server(rig.repository(200)) as editor:
        rig.start(editor, rig.INSTANT, "false", worktree=worktree, maxIterations=40)
        editor.ended()
        starts = rig.round_starts(editor)
    return median(starts[n + 1] - starts[n] for n in range(1, 40))


def worktree_round():
    _identified()
    there, here = map(median, zip(*((_round(True), _round(False)) for _ in range(5)), strict=True))
    what = "A round in a worktree, against one in place"
    yield what, f"{there * 1e3:.1f} ms", f"{here * 1e3:.1f} ms", there / here, 1.2, "x"


def _side_by_side(count):
    with rig.server(rig.repository(200)) as editor:
        began = time.perf_counter()
        runs = [
            rig.start(editor, f"sleep 2; {rig.INSTANT}", "false", worktree=True, maxIterations=5)
            for _ in range(count)
        ]
        for run in runs:
            editor.status(runId=run["runId"], state="budget_limited")
        return time.perf_counter() - began


def four_goals():
    _identified()
    four, one = _side_by_side(4), _side_by_side(1)
    what = "Four goals at once whose agents wait 2 s a round, against one alone"
    yield what, f"{four:.1f} s", f"{one:.1f} s", four / one, 1.3, "x"


def _project_like_sympy():
    """2,100 files with 34 MB of text, which compresses as source does."""
    words = random.Random(0)
    names = [f"{words.getrandbits(32):x}" for _ in range(4_000)]
    texts = {
        f"library/subject{n // 30}/topic{n // 10}/module_about_{n}.py": "".join(
            "    {} = {}({}, {})\n".format(*words.choices(names, k=4)) for _ in range(370)
        )
        for n in range(2_100)
    }
    project = write(rig.scratch("project"), texts)
    commit_all(project)
    return project


def _bytes_on_disk(*folders):
    return sum(path.lstat().st_blocks * 512 for folder in folders for path in folder.rglob("*"))


def discarded_worktrees():
    _identified()
    project, state, left = _project_like_sympy(), rig.scratch("state"), []
    before = _bytes_on_disk(project)
    with rig.server(project, state) as editor:
        for _ in range(10):
            run = rig.start(editor, f"{rig.INSTANT}; {CLAIM}", "test -e work.txt", worktree=True)
            editor.status(runId=run["runId"], state="complete")
            editor.request("ralph/discard", {"runId": run["runId"]})
            left.append((_bytes_on_disk(state, project) - before) / 1e6)
    what = "Disk left by ten discarded worktrees of a 34 MB project, against that left by one"
    yield what, f"{left[-1]:.1f} MB", f"{left[0]:.1f} MB", left[-1] / left[0], 1.1, "x"


FIGURES = (worktree_start, worktree_round, four_goals, discarded_worktrees)
