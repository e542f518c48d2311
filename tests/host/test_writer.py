"""A user who saves while a file is replaced, by a writer that may be killed."""

import os
import signal

import pytest

from ralph_server.host.writing.writer import Backups, recover_rewrite, rewrite
from tests.support.scenario import write


def save(path, text, how):
    if how == "in place":
        path.write_text(text)
    else:
        path.with_suffix(".new").write_text(text)
        path.with_suffix(".new").replace(path)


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
