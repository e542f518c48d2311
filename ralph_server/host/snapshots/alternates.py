"""Where a store reads the objects that it does not hold: the user's repository, or a pool."""

import os
from pathlib import Path

from ralph_server.host.fs.files import write_atomic
from ralph_server.host.storage import places

_FILE = "objects/info/alternates"


def pools() -> Path:
    """Return the folder of the pools, in which the stores of discarded worktrees share objects."""
    return places.state_dir() / "pools"


def of(store: Path) -> Path | None:
    """Return the folder of objects that a store reads besides its own."""
    try:
        named = os.fsdecode((store / _FILE).read_bytes()).removesuffix("\n")
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Path(os.path.normpath(store / "objects" / named))


def is_borrowing(store: Path) -> bool:
    """Return whether a store reads the user's objects, which `git gc` may delete at any time."""
    objects = of(store)
    return objects is not None and not objects.is_relative_to(pools())


def use(store: Path, objects: Path | None) -> None:
    """Have a store read this folder of objects too, or with None only its own."""
    if objects is None:
        (store / _FILE).unlink(missing_ok=True)
        return
    # The state folder can be moved as a whole.
    is_ours = objects.is_relative_to(pools())
    named = Path(os.path.relpath(objects, store / "objects")) if is_ours else objects
    write_atomic(store / _FILE, os.fsencode(named.as_posix()) + b"\n")
