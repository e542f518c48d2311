"""Where this command's output goes, as in `> report.md` or `| tee report.md`."""

import contextlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ralph_server.core.results.changes import Change


def outputs(workdir: Path, changes: Sequence[Change]) -> set[Change]:
    """Those of the changes whose file gets that output."""
    targets, found = _targets(), set()
    for change in changes:
        with contextlib.suppress(OSError):
            info = (workdir / change.path).lstat()
            if any(os.path.samestat(info, target) for target in targets):
                found.add(change)
    return found


def _targets() -> list[os.stat_result]:
    streams: list[int | str] = [1, 2]
    found = []
    for target in [*streams, *_teed()]:
        with contextlib.suppress(OSError):
            found.append(os.stat(target))
    return found


def _teed() -> list[str]:
    """A shell puts the commands of a pipeline in one process group."""
    if sys.platform == "win32":
        return []
    import psutil

    paths = []
    for process in psutil.process_iter():
        with contextlib.suppress(OSError, psutil.Error):
            if os.getpgid(process.pid) == os.getpgrp() and process.name() == "tee":
                paths += [file.path for file in process.open_files()]
    return paths
