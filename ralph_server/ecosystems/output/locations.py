"""Finding the workspace files that a check's output points at."""

import glob
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems import table

_WITHOUT_FOLDER = table.every(lambda row: row.results.printed_without_folder)
_CD = re.compile(r"""(?:\bcd|\s-C|--prefix)\s+["']?([^\s"';&|]+)""")


def located(workspace: Path, command: str, findings: Sequence[Finding]) -> list[Finding]:
    """With `file` set where the command's findings point at a file of the workspace."""
    bases = [*(workspace / folder for folder in _CD.findall(command)), workspace]
    paths = {name: _locate(name, bases) for name in {f.path for f in findings} if name}
    files = {name: str(p) for name, p in paths.items() if p and p.is_relative_to(workspace)}
    return [f.model_copy(update={"file": files.get(f.path or "")}) for f in findings]


def _locate(name: str, bases: Sequence[Path]) -> Path | None:
    for base in bases:
        if os.path.isfile(base / name):
            return Path(os.path.realpath(base / name))
    if "/" in name or not table.is_named(name, _WITHOUT_FOLDER):
        return None
    nearby = (bases[0].glob("*/" * depth + glob.escape(name)) for depth in (1, 2, 3))
    found = list(itertools.islice(itertools.chain.from_iterable(nearby), 2))
    return found[0] if len(found) == 1 else None
