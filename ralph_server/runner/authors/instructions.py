"""The files that a resume reads again: the task file and the workspace's settings.

What an agent wrote into them must not pass for the user's word.
"""

from pathlib import Path

from ralph_server.core.state.run import RunState
from ralph_server.host.snapshots.contents import blob_id
from ralph_server.host.storage import places


def blobs(state: RunState) -> dict[str, str]:
    """Return what those files hold now, by their names."""
    paths = [state.project / places.WORKSPACE_FILE, *([state.task_file] if state.spec.file else [])]
    return {path.name: blob for path in paths if (blob := _blob(path))}


def is_users(state: RunState, path: Path) -> bool:
    """Return whether the user has changed such a file since the run stopped.

    After a crash that is unknown. The file is then read, and the user confirms what it would run.
    """
    blob, left = _blob(path), state.files.left
    return blob is not None and (left is None or left.get(path.name) != blob)


def _blob(path: Path) -> str | None:
    try:
        return blob_id(path.read_bytes()) if path.is_file() else None
    except OSError:
        return None
