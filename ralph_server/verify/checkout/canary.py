"""Showing that a check tests the copy that it is run in, and not the original.

A reporter sees which files a runner loads, or whose build it runs. A check that has none is run
once with the copy's code spoilt, and must then fail. One that passes all the same gets its code
from elsewhere, as from a container that has the original mounted.
"""

import hashlib
import os
from collections.abc import Collection, Mapping
from pathlib import Path

import anyio.to_thread

from ralph_server.ecosystems import table
from ralph_server.host.fs.files import remove
from ralph_server.verify.check_command import Reading
from ralph_server.verify.checkout.project_copy import ProjectCopy
from ralph_server.verify.checks.check_run import CheckRun

_SPOILT = b") ] } ralph-server has spoilt its own copy of this file, to see the check fail\n"


def loaded_from(run: CheckRun, copy: ProjectCopy) -> str | None:
    """Return a file of the original's that a reporter saw the tests load, if any."""
    tests = (copy.workdir / file for file in set(run.ledger.files.values()))
    outside = (path for path in tests if not path.is_relative_to(copy.root))
    return run.foreign or next((str(p) for p in outside if p.is_relative_to(copy.original)), None)


def is_needed(run: CheckRun, reading: Reading, copy: ProjectCopy) -> bool:
    """Return whether nothing else shows where a check that passed gets its code."""
    files = set(run.ledger.files.values())
    is_observed = files and not any(map(os.path.isabs, files))
    builds = [call.built_in for call in run.reports.calls] if run.reports else []
    is_built_here = builds and all(b and Path(b).is_relative_to(copy.root.parent) for b in builds)
    return not (is_observed or is_built_here or reading.only_reads_files)


def are_covered(
    changed: Collection[str], runs: Mapping[str, CheckRun], today: Mapping[str, CheckRun]
) -> bool:
    """Return whether files differ from today's, and reporters saw these checks run them all.

    A further check that shows no tests, such as `pip check`, then need not depend on the code.
    """
    both = [*runs.values(), *(today[command] for command in runs if command in today)]
    reported = {file for run in both for file in run.ledger.files.values()}
    return bool(changed) and reported.issuperset(changed)


def digest(command: str, reading: Reading, workdir: Path) -> str:
    """Return a name for a check that changes with its scripts, as they may lead it elsewhere."""
    scripts = (workdir / name for name in sorted(reading.scripts))
    texts = (script.read_bytes() for script in scripts if script.is_file())
    return hashlib.sha256(b"\0".join([os.fsencode(command), *texts])).hexdigest()


async def spoil(copy: ProjectCopy, reading: Reading, also: Collection[str]) -> None:
    """Overwrite the copy's code and programs, and `also` these files, but no script or setting."""
    named = {copy.workdir / name for name in (*also, *reading.words)}
    kept = {copy.workdir / name for name in reading.scripts | reading.settings}

    def overwrite(names: list[str]) -> None:
        for path in {copy.root / name for name in names} - kept:
            is_program = os.name != "nt" and os.access(path, os.X_OK)
            if not path.is_symlink() and (table.is_code(path.name) or is_program or path in named):
                remove(path)
                table.forget_compiled(path)
                path.write_bytes(_SPOILT)

    await anyio.to_thread.run_sync(overwrite, await copy.files())
