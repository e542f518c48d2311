"""Where runs are stored: a folder for each, under its project and named by its id."""

import os
import re
from pathlib import Path

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.fs.files import retry_if_in_use, write_atomic
from ralph_server.host.storage import damage, places

JOURNAL = "journal.jsonl"
_RUN_ID = re.compile(r"(\d{4,9})-[0-9a-f]{8}")


def run_ids(project: Path) -> list[str]:
    """Return the ids of a project's runs, oldest first."""
    runs = places.home_of(project) / "runs"
    return sorted((n for n in _names(runs) if os.path.exists(f"{runs}/{n}/{JOURNAL}")), key=_serial)


def of(project: Path, run_id: str) -> Path:
    """Return the folder of a project's run."""
    return places.home_of(project) / "runs" / run_id


def new(project: Path) -> Path:
    """Make the folder of a project's next run."""
    serial = max(map(_serial, _names(places.home_of(project) / "runs")), default=0) + 1
    return places.make_private(of(project, f"{serial:04}-{os.urandom(4).hex()}"))


def find(run_id: str) -> Path | None:
    """Return a run's folder, whichever project it belongs to."""
    if not _RUN_ID.fullmatch(run_id):
        return None
    journals = places.state_dir().glob(f"workspaces/*/runs/{run_id}/{JOURNAL}")
    return next((path.parent for path in journals), None)


def latest(project: Path) -> Path | None:
    """Return the folder of the project's run that was started or resumed last.

    Refuses if the record of that is damaged, since a guess could undo the wrong run."""
    return _named_in(places.home_of(project) / "latest", project)


def last_in(workdir: Path) -> list[Path]:
    """The runs that may have been the last to work in a folder. Journal format 1 came with no
    record of that, as its runs worked in their project."""
    folders = []
    for name in ("last-here", "latest"):
        try:
            folders.append(_named_in(places.home_of(workdir) / name, workdir))
        except Refusal:
            damage.warn(places.home_of(workdir) / name, "The next run there writes it again.")
    return list(dict.fromkeys(filter(None, folders)))


def make_latest(folder: Path, workdir: Path) -> None:
    """Record a run as its project's latest, and as the last to work in `workdir`."""
    note_work(folder, workdir)
    point_at(folder)


def point_at(folder: Path) -> None:
    """Make a run the one that a command means when it names none."""
    # No lock covers a project whose runs are in worktrees, so each writes a draft of its own.
    write_atomic(folder / "latest", folder.name.encode(), 0o600)
    retry_if_in_use(lambda: (folder / "latest").replace(folder.parents[1] / "latest"))


def note_work(folder: Path, workdir: Path) -> None:
    """Record that this run works in `workdir`, so that the next finishes what it left undone."""
    home = places.make_private(places.home_of(workdir))
    write_atomic(home / "last-here", folder.name.encode(), 0o600)


def _names(runs: Path) -> list[str]:
    try:
        return list(filter(_RUN_ID.fullmatch, os.listdir(runs)))
    except (FileNotFoundError, NotADirectoryError):
        return []


def _named_in(pointer: Path, likely_project: Path) -> Path | None:
    try:
        run_id = pointer.read_bytes().decode(errors="replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        run_id = ""
    if not _RUN_ID.fullmatch(run_id):
        raise Refusal(
            f"{pointer} is damaged, so the latest run is not known. Name a run by its id, or "
            "start a new goal.",
            Code.STORAGE,
        )
    folder = of(likely_project, run_id)
    return folder if (folder / JOURNAL).exists() else find(run_id)


def _serial(run_id: str) -> int:
    return int(run_id.partition("-")[0])
