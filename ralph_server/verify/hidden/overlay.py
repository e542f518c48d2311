"""A checkout for hidden tests, of which nothing is kept.

The files go from the user's folder straight into it, so no snapshot holds them. It is not the run's
usual checkout, in which builds and caches stay, and in which the agent's code runs again later.
"""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path

import anyio
import anyio.to_thread

from ralph_server.ecosystems import table
from ralph_server.ecosystems.syntax.source import TestFunction, posix
from ralph_server.host.checkouts.commit_files import Clone
from ralph_server.host.fs.files import remove, remove_folder
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.verify.checkout import canary
from ralph_server.verify.checkout.checkout import CannotJudge, Checkout, Runs
from ralph_server.verify.checks.check import Check
from ralph_server.verify.checks.check_runner import CheckRunner

Hidden = Mapping[str, Sequence[TestFunction]]
"""Each hidden file's path, and the tests that its source shows."""


class HiddenCheckout(Checkout):
    """A checkout whose checks have temporary files and compilers' caches of their own."""

    scratch: Path

    async def set_to(
        self, tree: str, checks: Sequence[Check], clone: Clone | None = None
    ) -> CheckRunner:
        """Make the copy hold a tree, and return a runner for these checks in it."""
        runner, scratch = await super().set_to(tree, checks, clone), self.scratch
        caches = table.every(lambda row: row.programs.compiled_caches)
        own = dict(setting.format(scratch).split("=", 1) for setting in caches)
        own |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
        environment = runner.environment().with_variables(own)
        runner.environment = lambda: environment
        return runner

    async def run_with(
        self, folder: Path, hidden: Hidden, tree: str, checks: Sequence[Check]
    ) -> Runs:
        """Run checks on a tree with the hidden files laid over it, or raise CannotJudge."""
        runner, copy = await self.set_to(tree, checks), await self._taken()
        copy.record.has_borrowed = True  # If this process is killed, the next use empties the copy.
        copy.save_record()
        await anyio.to_thread.run_sync(_lay_over, folder, hidden, copy.workdir)
        runs = {check.command: await runner.run(check, go_on=True) for check in checks}
        if any(canary.loaded_from(run, copy) for run in runs.values()):
            raise CannotJudge("They load the project's own files there, and not the copy's.")
        return runs

    async def wipe(self) -> None:
        """Delete all that the checks have read and written."""
        await anyio.to_thread.run_sync(remove_folder, self.scratch)
        if self._copy:
            await self._copy.empty()


@contextlib.asynccontextmanager
async def hidden_checkout(
    store: SnapshotStore, folder: Path, in_place: CheckRunner
) -> AsyncIterator[HiddenCheckout]:
    """Yield a checkout that is kept under the hidden folder's name, and wipe it afterwards."""
    with contextlib.ExitStack() as holder:
        checkout = HiddenCheckout(store, folder, in_place, holder)
        checkout.scratch = Path(tempfile.mkdtemp(prefix="ralph-"))
        try:
            yield checkout
        finally:
            with anyio.CancelScope(shield=True):
                await checkout.wipe()


def _lay_over(folder: Path, hidden: Hidden, workdir: Path) -> None:
    workdir = workdir.resolve()
    for name in hidden:
        _rename_namesakes(_make_way(workdir, name), hidden[name])
    for name in hidden:
        shutil.copyfile(folder / name, workdir / name)
        os.chmod(workdir / name, os.stat(folder / name).st_mode | 0o600)


def _make_way(workdir: Path, name: str) -> Path:
    """Return a free path for a file. A link on the way must not carry it out of the copy."""
    path = workdir
    for part in posix(name).parent.parts:
        path /= part
        if not (path.is_dir() and path.resolve().is_relative_to(workdir)):
            if os.path.lexists(path):
                remove(path)
            path.mkdir()
    path /= posix(name).name
    if path.is_dir() and not path.is_symlink():
        remove_folder(path)
    elif os.path.lexists(path):
        remove(path)
    table.forget_compiled(path)
    return path


def _rename_namesakes(path: Path, tests: Sequence[TestFunction]) -> None:
    """Where a folder's tests share their names, as in Go, two of one name would not compile. The
    agent cannot know which names are taken."""
    row = table.row_of(path.name)
    shared = row.source.assertions().shared_files if row and row.source.assertions else ""
    if not (tests and re.fullmatch(shared, path.name)):
        return
    names = re.compile(rf"\b(?:{'|'.join(re.escape(test.name) for test in tests)})(?=\()".encode())
    for other in path.parent.iterdir():
        if re.fullmatch(shared, other.name) and other.is_file() and not other.is_symlink():
            text, count = names.subn(rb"\g<0>_visible", other.read_bytes())
            if count:
                remove(other)
                other.write_bytes(text)
