"""The real form of a run's commands that hold a secret. Its journal has only the masked form."""

import base64
import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from ralph_server.host.fs.files import write_atomic

_FILE = "private-commands"

Commands = dict[str, str]
"""Real commands, by their masked form."""


def save(run_folder: Path, commands: Mapping[str, str]) -> None:
    """Store the commands for the user alone. In base64, so that a search does not print them."""
    write_atomic(run_folder / _FILE, base64.b64encode(json.dumps(commands).encode()), 0o600)


def load(run_folder: Path) -> Commands:
    """Return a run's commands, or none if their file is missing or damaged."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads(base64.b64decode((run_folder / _FILE).read_bytes())))
    return {}


def of_runs_in(runs: Path) -> Commands:
    """Return the commands of a project's runs. Where two look the same, the later one's."""
    files = sorted(runs.glob(f"*/{_FILE}"), key=lambda file: file.stat().st_mtime)
    return {masked: real for file in files for masked, real in load(file.parent).items()}
