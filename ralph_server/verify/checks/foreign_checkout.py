"""Tests that load the project from another checkout say nothing of this one."""

import contextlib
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_server.ecosystems import table

if TYPE_CHECKING:
    from ralph_server.ecosystems.reports.reader import Reports

_MANIFESTS = table.every(lambda row: row.files.manifests)
_NAME = re.compile(rb"""\bname["']?\s{0,9}[=:]\s{0,9}["']?([\w@/.-]{1,200})""")
_MOST_PATHS = 500


def find_foreign_file(workdir: Path, reports: "Reports | None", started: float) -> str | None:
    """Return a file that the tests loaded in place of the workdir's own, if there is one."""
    if not (reports and reports.outside):
        return None
    tests = set(reports.ledger.files.values())
    if any(os.path.isabs(file) or file.startswith("../") for file in tests):
        return None  # The check runs a copy of its own making, tests and all.
    for path in map(Path, sorted(reports.outside)[:_MOST_PATHS]):
        with contextlib.suppress(OSError):
            # What is newer than the check is its own copy too.
            if path.stat().st_ctime < started and _is_twin(path, workdir, tests):
                return str(path)
    return None


def _is_twin(path: Path, workdir: Path, tests: set[str]) -> bool:
    for root in path.parents:
        inner = path.relative_to(root)
        if root == workdir or not (workdir / inner).is_file() or path.samefile(workdir / inner):
            continue
        for folder in inner.parents:
            if name := _project_name(workdir / folder):
                if name == _project_name(root / folder):
                    return True
                break
        else:
            if any((root / test).is_file() for test in tests):
                return True
    return False


def _project_name(folder: Path) -> bytes | None:
    texts = ((folder / name).read_bytes() for name in _MANIFESTS if (folder / name).is_file())
    return next((found[1] for found in map(_NAME.search, texts) if found), None)
