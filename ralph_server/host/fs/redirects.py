"""Where this command's output goes, as in `> report.md` or `| tee report.md`."""

import contextlib
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from ralph_server.core.results.changes import Change


def outputs(workdir: Path, changes: Sequence[Change]) -> set[Change]:
    """Return those of the changes whose file gets this command's output."""
    targets = {_identity(os.stat, target) for target in (1, 2, *_teed())} - {None}
    return {change for change in changes if _identity(os.lstat, workdir / change.path) in targets}


def _identity(stat: Callable[..., os.stat_result], file: object) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        info = stat(file)
        return info.st_dev, info.st_ino
    return None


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
