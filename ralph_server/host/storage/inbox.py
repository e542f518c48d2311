"""Messages for a run that another process drives: one file each, in the run's folder."""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ralph_server.host.fs.files import remove, write_atomic
from ralph_server.host.processes import process
from ralph_server.host.storage import damage, places


class Message(NamedTuple):
    """A request to whoever drives a run."""

    verb: Literal["pause", "steer"]
    text: str = ""


class Inbox:
    """One run's messages."""

    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder / "inbox"
        self._driver = self._folder / "driver"

    def open(self) -> None:
        """Empty the inbox, and record this process as the one that drives the run."""
        shutil.rmtree(self._folder, ignore_errors=True)
        places.make_private(self._folder)
        write_atomic(self._driver, str(process.owner()).encode(), 0o600)

    def take(self) -> Iterator[Message]:
        """Yield the messages. Each is removed once it has been dealt with, which tells its
        sender."""
        for path in sorted(self._folder.glob("*.json")):
            with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
                yield Message(*json.loads(path.read_bytes()))
            remove(path)

    @property
    def is_open(self) -> bool:
        """Whether a driver has ever opened it."""
        return self._driver.exists()

    @property
    def is_own_driver(self) -> bool:
        """Whether this process was started, at whatever remove, by the one that drives the run."""
        try:
            return process.descends_from(int(self._driver.read_text()))
        except FileNotFoundError:
            return False
        except ValueError:
            damage.warn(self._driver, "The run's next resume writes it again.")
            return False

    def post(self, message: Message) -> Path:
        """Leave a message, and return its file."""
        path = self._folder / f"{time.time_ns()}-{os.getpid()}.json"
        write_atomic(path, json.dumps(message).encode(), 0o600)
        return path
