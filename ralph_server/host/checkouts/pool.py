"""Where checkouts are kept, who is using one, and when it is pruned."""

import contextlib
import itertools
import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from ralph_server.host.fs.files import remove_folder, write_atomic
from ralph_server.host.snapshots.stores import DAY, KEPT_FOR
from ralph_server.host.storage import places
from ralph_server.host.storage.lock import file_lock

SPARE_KEPT_FOR = DAY
"""For a project's further checkouts, which were made because runs went on at once."""
_RECORD = "record.json"


class Record(BaseModel):
    """What is remembered of a checkout between runs. A lost record only makes it cold."""

    project: str = ""
    dependencies: dict[str, dict[str, int]] = Field(default_factory=dict)
    """For each folder of them, what its original had installed when it was copied."""
    tested: set[str] = Field(default_factory=set)
    """Digests of the checks that were shown to test this copy."""
    has_borrowed: bool = False
    """It holds caches of the original's, which no further check may see."""


@dataclass(frozen=True)
class Place:
    """The folder of one checkout."""

    folder: Path

    @property
    def root(self) -> Path:
        """The top of the copy. Its name is unique, as docker compose and others go by it."""
        return self.folder / f"copy-{self.folder.name}"

    @property
    def index(self) -> Path:
        """The git index that says which tree the copy holds."""
        return self.folder / "index"

    def read(self) -> Record:
        """Return the record, or an empty one."""
        try:
            return Record.model_validate_json((self.folder / _RECORD).read_bytes())
        except (OSError, ValueError):
            return Record()

    def write(self, record: Record) -> None:
        """Store the record. Its date is that of the checkout's last use."""
        places.make_private(self.folder)
        write_atomic(self.folder / _RECORD, record.model_dump_json().encode())


def take(project: Path, holder: contextlib.ExitStack) -> Place:
    """Return the project's first checkout that nobody is using, locked until `holder` closes."""
    parent = places.make_private(_parent())
    names = (f"{places.key_of(project)[:10]}-{number}" for number in itertools.count(1))
    return next(Place(parent / name) for name in names if _lock(parent / name, holder))


def every() -> list[Place]:
    """Return the checkouts of all projects."""
    return [Place(folder) for folder in sorted(_parent().glob("*")) if folder.is_dir()]


def prune() -> None:
    """Delete the checkouts that have not been used for long, and those whose project is gone."""
    for place in every():
        with contextlib.suppress(OSError), contextlib.ExitStack() as holder:
            if _is_stale(place) and _lock(place.folder, holder):
                (place.folder / _RECORD).unlink(missing_ok=True)
                remove_folder(place.folder)


def _is_stale(place: Place) -> bool:
    project = place.read().project
    if not (project and Path(project).is_dir()):
        return True
    kept_for = KEPT_FOR if place.folder.name.endswith("-1") else SPARE_KEPT_FOR
    return time.time() - (place.folder / _RECORD).stat().st_mtime > kept_for


def _parent() -> Path:
    return places.state_dir().resolve() / "checkouts"


def _lock(folder: Path, holder: contextlib.ExitStack) -> bool:
    try:
        holder.enter_context(file_lock(folder.with_suffix(".lock")).acquire(blocking=False))
    except TimeoutError:
        return False
    return True
