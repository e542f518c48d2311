"""A user who saves while files are swapped in and out, by a writer that may be killed."""

import os
import random
import signal
import threading
import time

import anyio
import pytest

from ralph_server.host.snapshots import stores
from ralph_server.host.writing.writer import Backups, WorkdirWriter, recover_rewrite, rewrite
from ralph_server.runner.files.workdir import coverage
from tests.support.scenario import write


def save(path, text, how):
    if how == "in place":
        path.write_text(text)
    else:
        path.with_suffix(".new").write_text(text)
        path.with_suffix(".new").replace(path)


def everything_in(*folders):
    return "".join(p.read_text() for f in folders for p in f.rglob("*") if p.is_file())


# The system calls that make the draft, take the old file out, and put the new one in.
STEPS = ["open", "rename", "link"]


@pytest.mark.parametrize("how", ["in place", "by rename"])
@pytest.mark.parametrize("step", STEPS)
def test_a_save_between_any_two_steps_is_not_lost(workspace, tmp_path, monkeypatch, step, how):
    path, real = write(workspace, {"a": "old"}) / "a", getattr(os, step)

    def after_a_save(*arguments, **options):
        monkeypatch.setattr(os, step, real)
        save(path, "saved", how)
        return real(*arguments, **options)

    monkeypatch.setattr(os, step, after_a_save)
    assert not rewrite(path, b"old", b"new", Backups(tmp_path / "kept"))
    assert (path.read_text(), os.listdir(workspace)) == ("saved", ["a"])


@pytest.mark.parametrize("step", STEPS)
def test_a_kill_after_any_step_leaves_one_whole_version(workspace, tmp_path, step):
    path, shelf = write(workspace, {"a": "old"}) / "a", Backups(tmp_path / "kept")
    if (child := os.fork()) == 0:
        real = getattr(os, step)
        setattr(os, step, lambda *a, **k: (real(*a, **k), os.kill(os.getpid(), signal.SIGKILL)))
        rewrite(path, b"old", b"new", shelf)
        os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    recover_rewrite(path, shelf)
    assert (path.read_text(), os.listdir(workspace)) == (
        "new" if step == "link" else "old",
        ["a"],
    )


@pytest.mark.parametrize("seed", range(3))
def test_no_line_that_is_typed_during_swaps_is_lost(workspace, tmp_path, seed):
    chance, path = random.Random(seed), write(workspace, {"a": "start\n\n\nend\n"}) / "a"
    shelf, lines = Backups(tmp_path / "kept"), [f"line {n}.\n" for n in range(60)]

    def typist():
        for line in lines:
            time.sleep(chance.random() / 100)
            with path.open("a") as file:
                file.write(line)

    async def swap_while(thread):
        store = stores.for_run(coverage(workspace), None)
        start = await store.take()
        path.write_text("agent\n" + path.read_text())
        thread.start()
        while thread.is_alive():
            (changes,) = await store.changes([(await store.take(), start)])
            writer = WorkdirWriter(store, shelf)
            left = await writer.apply(changes)
            await anyio.sleep(0.003)
            for change in await writer.apply([c.reversed() for c in changes if c not in left]):
                assert await writer.merge_in(change)

    anyio.run(swap_while, threading.Thread(target=typist))
    found = everything_in(workspace, *{copy.parent for _, copy in shelf.kept})
    assert [line for line in ["agent\n", *lines] if line not in found] == []
