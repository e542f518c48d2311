"""Copying many files, off the event loop."""

import contextlib
import os
import shutil
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.fs.files import remove_folder
from ralph_server.host.processes.capture import Capture
from ralph_server.host.processes.environment import LocalEnvironment

_BATCH = 500
_CHUNK = 1 << 16
# These share the blocks on a file system that can, and a write to either side stays on that side.
_CP = ("cp", "-a", "--reflink=auto") if sys.platform == "linux" else ("cp", "-Rpc")


async def copy_files(source: Path, target: Path, names: Sequence[str]) -> list[str]:
    """Copy the files and links among `names` as they are. Returns the names that are folders."""
    real = {"": True}
    folders: list[str] = []

    def is_real(folder: str) -> bool:
        """A tracked folder may have become a link, and nothing is written through one."""
        if folder not in real:
            path = f"{source}/{folder}"
            inside = is_real(folder.rpartition("/")[0])
            real[folder] = inside and os.path.isdir(path) and not os.path.islink(path)
            if real[folder]:
                os.makedirs(f"{target}/{folder}", exist_ok=True)
        return real[folder]

    def copy(batch: Sequence[str]) -> None:
        for name in batch:
            old, new = f"{source}/{name}", f"{target}/{name}"
            with contextlib.suppress(FileNotFoundError):  # The user has deleted it.
                if not is_real(name.rpartition("/")[0]):
                    continue
                info = os.lstat(old)
                if stat.S_ISREG(info.st_mode):
                    _copy_file(old, new, info)
                elif stat.S_ISLNK(info.st_mode):
                    os.symlink(os.readlink(old), new)
                elif is_real(name):
                    folders.append(name)

    for start in range(0, len(names), _BATCH):
        await anyio.to_thread.run_sync(copy, names[start : start + _BATCH])
    return folders


def _copy_file(old: str, new: str, info: os.stat_result) -> None:
    """shutil.copy2 takes twice as long over many small files."""
    if sys.platform == "win32":  # It lacks the calls below.
        shutil.copy2(old, new)
        return
    source = os.open(old, os.O_RDONLY)
    try:
        target = os.open(new, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600)
        try:
            rest = b""
            while rest := rest or os.read(source, _CHUNK):
                rest = rest[os.write(target, rest) :]
            os.fchmod(target, stat.S_IMODE(info.st_mode))
            os.utime(target, ns=(info.st_atime_ns, info.st_mtime_ns))
        finally:
            os.close(target)
    finally:
        os.close(source)


async def clone_folders(targets: Mapping[Path, Path]) -> None:
    """Fill each target from its source, with times and links as they are."""
    faults: list[str] = []
    slots = anyio.Semaphore(4)

    async def clone(target: Path, source: Path) -> None:
        output = Capture(1_000)
        try:
            # After a set-up that was cut short, its files may be hard links into a shared cache.
            await anyio.to_thread.run_sync(remove_folder, target)
            target.mkdir()
            async with slots:
                command = [*_CP, f"{source}/.", str(target)]
                if sys.platform == "win32":
                    await anyio.to_thread.run_sync(
                        lambda: shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
                    )
                elif await LocalEnvironment(target).run(command, stdout=output.feed, timeout=None):
                    faults.append(f"{source}: {output.text().strip()}")
        except OSError as error:
            faults.append(f"{source}: {error}")

    async with anyio.create_task_group() as group:
        for target, source in targets.items():
            group.start_soon(clone, target, source)
    if faults:
        raise Refusal(
            f"Cannot copy {faults[0]}. Free some space or fix its permissions, and try again.",
            Code.STORAGE,
        )


def entries(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    """Yield all below a folder, each folder before what it holds. No link is followed."""
    waiting = [os.fspath(folder)]
    while waiting:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            for entry in list(os.scandir(waiting.pop())):
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
