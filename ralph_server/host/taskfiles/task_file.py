"""Reading a task file as a plan in any of its formats, or else as a prompt, and ticking a plan."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.base.text import one_line, plural
from ralph_server.core.run.plan import Plan
from ralph_server.host.fs.textfile import Decoded
from ralph_server.host.taskfiles.document import Document
from ralph_server.host.taskfiles.file_text import decode_file, normalised, read_bytes, read_text
from ralph_server.host.taskfiles.markdown import checklist
from ralph_server.host.taskfiles.source import Source
from ralph_server.host.taskfiles.structured import reader
from ralph_server.host.taskfiles.title import title_in
from ralph_server.host.threads import computed
from ralph_server.host.writing.writer import Backups, rewrite

_TRIES = 20


@dataclass(frozen=True)
class TaskFile:
    """What a task file asks for."""

    objective: str
    reading: str = ""
    warnings: tuple[str, ...] = ()
    plan: Plan | None = None
    item_checks: dict[str, str] | None = None
    """Not None for a plan."""
    title: str = ""
    """A plan's own heading, if it has one."""


async def read(path: Path, typed: str = "", *, plain: bool = False) -> TaskFile:
    """Read a task file. `typed` is the objective that the user gave beside it."""
    text, name = await computed(read_text, path), path.name
    plan, warnings = (None, ()) if plain else await computed(parse_task_file, name, text)
    if plan is None:
        objective = "\n\n".join(filter(None, (typed, text)))
        return TaskFile(objective, f"{name} is a prompt", warnings)
    checks = {item.id: item.check for item in plan.items if item.check}
    still_open = sum(not item.done for item in plan.required)
    reading = f"{name} is a plan of {plural(len(plan.required), 'item')}, {still_open} open"
    return TaskFile(
        typed or f"Work through {name}.", reading, warnings, plan, checks, title_in(name, text)
    )


def parse_task_file(name: str, text: str) -> tuple[Plan | None, tuple[str, ...]]:
    """Return the plan, or None for a prompt, and the warnings. Raises FileProblem."""
    plan = _parse(name, text).plan
    return plan if plan.items else None, plan.warnings


def parse_plan(name: str, text: str) -> Plan | None:
    """Return the plan, or None for a prompt."""
    return parse_task_file(name, text)[0]


def plan_of(name: str, data: bytes) -> Plan:
    """Return the plan in a file's bytes. A prompt has no items."""
    return _parse(name, decode_file(name, data).text).plan


def with_ticks(name: str, data: bytes, ticks: Mapping[str, bool]) -> bytes:
    """Return a plan's bytes with these items ticked or open, as far as it has them."""
    decoded = decode_file(name, data)
    document = _parse(name, decoded.text)
    for item in document.plan.items:
        if ticks.get(item.id, item.done) != item.done:
            document.set_done(item.id, not item.done, None)
    return decoded.encode(document.text)


class PlanFile:
    """A plan on disk, parsed only when someone else has changed it. Any thread may call it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = ""
        """The latest text read, even if it is broken. Every line ends in a line feed."""
        self._lock = threading.Lock()
        self._data: bytes | None = None
        self._parsed: tuple[Decoded, Document] | Refusal = Refusal("")
        self._parse_earlier = lru_cache(maxsize=1)(partial(_parse, path.name))

    def read(self) -> Plan:
        """Return the plan, as the same object while nothing changes. Refuses a file with none."""
        with self._lock:
            return self._load()[2].plan

    def set_done(
        self, item_id: str, done: bool, backups: Backups, as_in: str | None = None
    ) -> None:
        """Change one item's tick in the file as it is now, and no other byte. Marks such as `[~]`,
        and the ticks of single steps, are taken from the earlier text `as_in` where they fit."""
        with self._lock:
            try:
                if any(self._try_tick(item_id, done, backups, as_in) for _ in range(_TRIES)):
                    return
                cause = "another program keeps changing it"
            except OSError as error:
                cause = error.strerror or str(error)
        raise Refusal(f"Cannot write {self.path}: {cause}.", Code.BAD_FILE)

    def _try_tick(self, item_id: str, done: bool, backups: Backups, as_in: str | None) -> bool:
        old, decoded, document = self._load()
        item = document.plan.find(item_id)
        if item is None:
            raise Refusal(f"{self.path} no longer has the item {one_line(item_id)}.", Code.BAD_FILE)
        if item.done == done:
            return True
        earlier = self._parse_earlier(as_in) if as_in else None
        self._data = None  # Until the write succeeds, the document is ahead of the file.
        document.set_done(item_id, done, earlier)
        text = document.text
        new = decoded.encode(text)
        if not rewrite(self.path.resolve(), old, new, backups):
            return False
        self._data, self.text = new, normalised(text)
        return True

    def _load(self) -> tuple[bytes, Decoded, Document]:
        data = read_bytes(self.path)
        if data != self._data:
            try:
                self._parsed = self._parse_bytes(data)
            except Refusal as refusal:
                self._parsed = refusal
            self._data = data
        if isinstance(self._parsed, Refusal):
            raise self._parsed.with_traceback(None)
        return data, *self._parsed

    def _parse_bytes(self, data: bytes) -> tuple[Decoded, Document]:
        decoded = decode_file(str(self.path), data)
        self.text = normalised(decoded.text)
        document = _parse(self.path.name, decoded.text)
        if not document.plan.items:
            why = "".join(f" {warning}" for warning in document.plan.warnings[:1])
            raise Refusal(f"{self.path.name} no longer holds a plan.{why}", Code.BAD_FILE)
        return decoded, document


def _parse(name: str, text: str) -> Document:
    source = Source(name, text)
    document = reader.read(source) or checklist.read(source)
    source.raise_first()
    return document
