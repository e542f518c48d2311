"""A run's journal on disk: a format line, then one JSON event per line, only ever appended to."""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, get_args

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.text import one_line
from ralph_server.core.run.events import Event, RunStarted, Skipped
from ralph_server.core.state.run import RunState
from ralph_server.host.fs.files import write_atomic
from ralph_server.host.storage import places, projects, run_folders, upgrade
from ralph_server.host.threads import READ_BYTES

FORMAT = 3
_HEADER = json.dumps({"journal": "ralph-server", "format": FORMAT}).encode() + b"\n"
# Looked up here, since a validator of the whole union would be built for every type at once.
_TYPES: dict[str, type[Event]] = {
    model.model_fields["type"].default: model for model in get_args(get_args(Event)[0])
}


def encode(event: Event) -> bytes:
    """Return an event as a journal's line, without the fields that are worded on the way out."""
    data = event.model_dump(round_trip=True) | ({"skippable": True} if event.skippable else {})
    if event.job is None:
        del data["job"]
    # json, unlike pydantic, can write the lone surrogates of file names that are not UTF-8.
    return json.dumps(data, separators=(",", ":")).encode() + b"\n"


def create(started: RunStarted) -> Path:
    """Make a new run's folder. Its journal appears whole, with its first event, or not at all."""
    folder = run_folders.new(started.spec.project)
    projects.note(started.spec.project)
    first = started.model_copy(update={"seq": 1, "at": time.time()})
    write_atomic(folder / run_folders.JOURNAL, _HEADER + encode(first), 0o600)
    # After a `verify` or an `apply`, a bare `resume` or `undo` still means the user's goal.
    if started.kind.has_agent:
        run_folders.make_latest(folder, started.works_in)
    else:
        run_folders.note_work(folder, started.works_in)
    return folder


class Reader:
    """Reads a journal, and on each later call what has been added since."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / run_folders.JOURNAL
        self.header = b""
        self.offset = 0
        """The end of the last whole line read."""
        self._seq = 0
        self._upgrade: upgrade.Upgrade | None = None

    def read(self, after: int = 0) -> Iterator[Event]:
        """Yield the events not read yet whose number is above `after`."""
        with self._open() as file:
            file.seek(self.offset)
            if self.offset == 0:
                self._check_format(file.readline())
                self.offset = file.tell()
            for line in file:
                if not line.endswith(b"\n"):
                    return  # Torn by a crash, or still being written.
                is_wanted = self._seq >= after
                is_needed = is_wanted or self._seq == 0 or self._upgrade
                event = self._parse(line) if is_needed else None
                self.advance(line)
                if event and is_wanted:
                    yield event

    def advance(self, line: bytes) -> None:
        """Count a line as read."""
        self.offset += len(line)
        self._seq += 1

    def _open(self) -> BinaryIO:
        try:
            return self.path.open("rb", READ_BYTES)
        except (PermissionError, IsADirectoryError) as error:
            raise places.storage_refusal(error) from error

    def _parse(self, line: bytes) -> Event:
        try:
            data = json.loads(line)
            if self._seq == 0 and upgrade.is_needed(data):
                self._upgrade = upgrade.Upgrade()
            data = self._upgrade(data) if self._upgrade else data
            if model := _TYPES.get(data["type"]):
                event = model.model_validate(data)
                return self._after_moves(event) if isinstance(event, RunStarted) else event
            if data.get("skippable") is True:
                return Skipped.model_validate(data | {"type": "skipped"})
            raise self._newer(f"it holds an event of type {one_line(data['type'], 40)}")
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self.damaged(self._seq + 2) from None

    @property
    def line(self) -> int:
        """The number of the last line read."""
        return self._seq + 1

    def _after_moves(self, started: RunStarted) -> RunStarted:
        """Return a run's start with the path that its project has now."""
        home, old = self.path.parent.parent.parent, started.spec.project
        if home.name == places.key_of(old) or not (new := projects.path_of(home)):
            return started
        paths = {"workspace": str(new)}
        if (file := Path(started.spec.file or "")).is_relative_to(old):
            paths["file"] = str(new / file.relative_to(old))
        return started.model_copy(update={"spec": started.spec.model_copy(update=paths)})

    def _check_format(self, line: bytes) -> None:
        try:
            version = int(json.loads(line)["format"])
        except (ValueError, KeyError, TypeError):
            raise self.damaged(1) from None
        if version > FORMAT:
            raise self._newer(f"format {version}; this one reads {FORMAT}")
        self.header = line

    def _newer(self, sign: str) -> Refusal:
        return Refusal(
            f"{self.path} was written by a newer ralph-server ({sign}). It is untouched. "
            "Upgrade ralph-server to open it.",
            Code.NEWER_FORMAT,
        )

    def damaged(self, line: int) -> Refusal:
        """Return the refusal for a line that makes no sense."""
        return Refusal(
            f"{self.path} is damaged at line {line}. It is untouched; a new goal can still start.",
            Code.STORAGE,
        )


class Replay:
    """A run's state as its journal tells it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.reader = Reader(folder)
        events = self.reader.read()
        started = next(events, None)
        if not isinstance(started, RunStarted):
            raise self.reader.damaged(2)
        self.state = RunState(folder.name, started)
        for event in events:
            self._apply(event)

    def catch_up(self) -> Iterator[Event]:
        """Apply and yield the events that were added since the last look."""
        for event in self.reader.read():
            self._apply(event)
            yield event

    def _apply(self, event: Event) -> None:
        """An event can be whole and still make no sense, as when the line before it is lost."""
        try:
            self.state.apply(event)
        except (LookupError, ValueError, TypeError, AttributeError, AssertionError):
            raise self.reader.damaged(self.reader.line) from None


class Appender:
    """Appends to a journal. Only the holder of the workdir's lock may have one."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._file = reader.path.open("ab", buffering=0)
        self._file.truncate(reader.offset)  # A line torn by a crash never counted.

    def append(self, line: bytes) -> None:
        """Write a whole line, or on an error none of it."""
        if self._reader.header != _HEADER:
            self._raise_format()
        try:
            rest = memoryview(line)
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            # Half a line would damage whatever is appended once the disk has room again.
            with contextlib.suppress(OSError):
                self._file.truncate(self._reader.offset)
            raise
        self._reader.advance(line)

    def _raise_format(self) -> None:
        """An older version must not misread what is added now. Only one byte changes, so a crash
        cannot tear it."""
        if len(self._reader.header) == len(_HEADER):
            with self._reader.path.open("r+b") as file:
                file.write(_HEADER)
        self._reader.header = _HEADER

    def sync(self) -> None:
        """Wait until the journal is on disk."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        """Close the file."""
        self._file.close()
