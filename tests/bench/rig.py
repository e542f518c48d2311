"""Repositories, servers and agents for the figures to be measured on."""

import contextlib
import functools
import itertools
import os
import subprocess
import time
from pathlib import Path

import psutil

from tests.support.editor import Editor
from tests.support.scenario import commit_all, git, write

INSTANT = "cat > /dev/null; echo $RALPH_ROUND $$ > work.txt; echo working"
_serials = itertools.count()


def scratch(name):
    """A new folder beside HOME, which the sandbox closes to writes."""
    folder = Path.home().with_name(f"{name}-{next(_serials)}")
    folder.mkdir()
    return folder


@functools.cache
def repository(files):
    texts = {f"pkg{n // 100}/mod{n}.py": f"VALUE = {n}\n" * 20 for n in range(files)}
    folder = write(scratch("repository"), texts)
    time.sleep(1)  # Git rereads files that are as new as its index.
    git(folder, "init", "-q")
    git(folder, "config", "gc.auto", "0")
    commit_all(folder)
    git(folder, "gc", "-q")
    git(folder, "status")
    return folder


@contextlib.contextmanager
def server(workspace, state=None, client=Editor):
    """An editor whose server has finished loading, with an empty state folder unless given one."""
    env = {**os.environ, "RALPH_SERVER_STATE_DIR": str(state or scratch("state"))}
    with contextlib.closing(client(workspace, env=env)) as editor:
        editor.request("ralph/status")
        yield editor


def start(editor, script, check, **spec):
    request = {"objective": "Work", "agent": {"command": ["sh", "-c", script]}, **spec}
    return editor.request("ralph/start", request | {"verify": {"commands": [check]}})


def round_starts(editor):
    events = (notice["event"] for notice in editor.sent("ralph/event"))
    return {e["round"]: e["at"] for e in events if e["type"] == "round_started"}


def timed(command, cwd):
    began = time.perf_counter()
    subprocess.run(["bash", "-c", command], cwd=cwd, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def megabytes(editor, field="VmRSS"):
    lines = Path(f"/proc/{editor.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def wakeups(editor):
    return wakeups_of([psutil.Process(editor.process.pid)])


def wakeups_of(processes):
    """How often any thread of these processes has left a CPU."""
    threads = (thread for process in processes for thread in process.threads())
    return sum(sum(psutil.Process(thread.id).num_ctx_switches()) for thread in threads)
