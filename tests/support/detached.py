"""Finding, awaiting and ending the processes of a test's detached runs."""

import contextlib
import os
import re

import psutil

from tests.support.scenario import until


def processes(state=None):
    """Those that work in this test's state folder, and are none of the test's descendants."""
    state = str(state or os.environ["RALPH_SERVER_STATE_DIR"])
    ours, found = {psutil.Process(), *psutil.Process().children(recursive=True)}, []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process not in ours and process.environ().get("RALPH_SERVER_STATE_DIR") == state:
                found.append(process)
    return found


def kill_all(state=None):
    """What a test that fails must not leave behind."""
    for process in processes(state):
        with contextlib.suppress(psutil.Error):
            process.kill()


def driver(project):
    """The run's own process, once that has taken the run over."""

    def pid():
        holder = project.status().holder or ""
        return re.fullmatch(r"A detached ralph-server \(process (\d+)\)", holder)

    return psutil.Process(int(until(pid)[1]))


def ended(project):
    return until(lambda: (status := project.status()).state != "active" and status)
