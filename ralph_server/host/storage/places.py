"""Where things are kept."""

import functools
import hashlib
import os
import re
from pathlib import Path

import platformdirs

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.host.fs import spelling

MIRROR = ".ralph-server"
WORKSPACE_FILE = "ralph-server.toml"


def state_dir() -> Path:
    """Return the folder that holds all runs, snapshots and worktrees."""
    chosen = os.environ.get("RALPH_SERVER_STATE_DIR")
    if not chosen:
        return platformdirs.user_state_path("ralph-server")
    return _resolved(os.path.abspath(chosen))


@functools.cache
def _resolved(folder: str) -> Path:
    return Path(folder).resolve()


def require_own_state() -> None:
    """Refuse a state folder that this user cannot open, whose files would all seem damaged."""
    try:
        os.stat(state_dir() / "workspaces")
    except PermissionError:
        raise Refusal(
            f"Cannot open the state folder {state_dir()}. Only the user who started a run can "
            "reach it. If the folder is yours, fix its permissions.",
            Code.STORAGE,
        ) from None
    except OSError:
        return  # It is not there yet, or whatever uses it says what is wrong.


def user_config() -> Path:
    """Return the user's own config file."""
    return platformdirs.user_config_path("ralph-server", appauthor=False) / "config.toml"


def key_of(workspace: Path) -> str:
    """Return a short name for a path, to name its files in the state folder."""
    return hashlib.sha256(os.fsencode(os.path.normcase(workspace))).hexdigest()[:16]


def home_of(workspace: Path) -> Path:
    """Return the folder that holds a workspace's runs and snapshots."""
    return state_dir() / "workspaces" / key_of(workspace)


def make_private(folder: Path) -> Path:
    """Create a folder, and any missing parents, for the user's eyes only."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def workspace_path(given: str | Path) -> Path:
    """Return the one name of the folder that a path or file URI means."""
    if isinstance(given, str) and given.startswith("file:"):
        given = from_uri(given)
    return spelling.listed(Path(os.path.realpath(os.path.expanduser(given))))


def real_entry(path: Path) -> Path:
    """Resolve a path's folder but not its name, as a link and its target are two entries."""
    return spelling.listed(Path(os.path.realpath(path.parent), path.name))


def require_folder(workspace: Path) -> None:
    """Refuse a workspace that is not a folder."""
    if not os.path.isdir(workspace):
        raise Refusal(
            f"workspace: {str(workspace)[:300]} is not a folder. Give the project's folder.",
            Code.NO_WORKSPACE,
        )


def from_uri(uri: str) -> Path:
    """Return the path of a file URI."""
    from pygls.uris import to_fs_path

    return Path(to_fs_path(re.sub("^file://localhost/", "file:///", uri)) or "")


def storage_refusal(error: OSError) -> Refusal:
    """Return a refusal that says what to do about a failure of the disk."""
    return Refusal(
        f"Cannot use {error.filename or state_dir()}: {error.strerror or error}. Free some space "
        "or fix its permissions; RALPH_SERVER_STATE_DIR moves the state folder.",
        Code.STORAGE,
    )
