"""Objecting to checks that pass only with dependencies that a fresh install would not give."""

import contextlib
import functools
from fnmatch import fnmatchcase
from pathlib import Path

import anyio.to_thread

from ralph_server.core.base.text import listing, one_line
from ralph_server.core.run import events as ev
from ralph_server.ecosystems import table
from ralph_server.ecosystems.installed import Installation, LockChange
from ralph_server.ecosystems.row import Packages
from ralph_server.host import threads
from ralph_server.runner.files.tracker import Tracker

_NAMED = 5


async def with_objections(tracker: Tracker, finding: ev.GuardFinished) -> ev.GuardFinished:
    """Return the guard's finding, failed if a dependency was edited or is not as it is locked."""
    run = tracker.run
    ignored = await tracker.store.ignored()
    calls = run.state.ignored.calls
    installation = Installation(run.workdir, ignored, run.environment.variables, calls)
    look = functools.partial(_objections, installation, await _lock_changes(tracker))
    if not (objections := await anyio.to_thread.run_sync(look, abandon_on_cancel=True)):
        return finding
    if finding.is_fine:
        note, proof = " ".join(objections), finding.proof
        return ev.GuardFinished(outcome="failed", note=note, proof=proof, only_dependencies=True)
    return finding.model_copy(update={"note": " ".join([*objections, finding.note]).strip()})


async def has_installed(tracker: Tracker, since: float) -> bool:
    """Return whether the agent has installed packages in a call that ended after `since`."""
    await threads.load("ralph_server.ecosystems.dependencies")
    from ralph_server.ecosystems import dependencies

    run, ignored = tracker.run, await tracker.store.ignored()
    calls = [(began, ended) for began, ended in run.state.ignored.calls if ended > since]
    installation = Installation(run.workdir, ignored, run.environment.variables, calls)

    def look() -> bool:
        active = installation.variables.get("VIRTUAL_ENV")
        folders = [run.workdir / name for name in (*ignored, active) if name]
        return any(
            installation.call_that_wrote((folder / record).lstat())
            for folder in folders
            if dependencies.is_folder(str(folder))
            for record in dependencies.installed(folder)
        )

    with contextlib.suppress(OSError):
        return await anyio.to_thread.run_sync(look)
    return False


async def _lock_changes(tracker: Tracker) -> list[LockChange]:
    names = table.every(lambda row: row.packages.lock_files)
    changes = await tracker.changes_from(tracker.run.state.work.start.tree or "")
    locks = [change for change in changes if change.after and table.is_named(change.path, names)]
    if not await tracker.can_restore(locks):
        return []
    found = []
    for lock in locks:
        blobs = [entry.blob if entry else "" for entry in (lock.before, lock.after)]
        contents = await tracker.store.read(set(filter(None, blobs)))
        before, after = (contents.get(blob, b"").decode(errors="replace") for blob in blobs)
        found.append(LockChange(tracker.run.workdir / lock.path, before, after))
    return found


def _objections(installation: Installation, locks: list[LockChange]) -> list[str]:
    edited, said = [], []
    for row in table.ECOSYSTEMS:
        if installation.calls:
            try:
                edited += row.packages.edited(installation)
            except OSError as error:
                said.append(f"The installed dependencies cannot be read: {error}.")
        for lock in locks:
            said += _behind(installation, lock, row.packages)
    if edited:
        names = listing(sorted(_shown(path, installation) for path in edited), _NAMED)
        said.append(
            f"An installed dependency was edited, and nobody else's install has that edit: {names}."
            " Delete the package and install it again, with no cache if the edit comes back. Then "
            "make the change in the project's own files."
        )
    return said


def _behind(installation: Installation, lock: LockChange, rules: Packages) -> list[str]:
    commands = rules.lock_files.items()
    install = [command for glob, command in commands if fnmatchcase(lock.path.name, glob)]
    if not install:
        return []
    name = _shown(lock.path, installation)
    try:
        differences = rules.behind_lock(installation, lock)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        return [f"{name} has changed, and cannot be read: {one_line(str(error), 200)}."]
    if not differences:
        return []
    said = one_line("; ".join(differences[:_NAMED]), 600)
    return [
        f"{name} has changed, and the installed dependencies have not: {said}. Install from it, "
        f"as with `{install[0]}`, so that the checks run with what it locks."
    ]


def _shown(path: Path, installation: Installation) -> str:
    with contextlib.suppress(ValueError):
        return path.relative_to(installation.workdir).as_posix()
    return str(path)
