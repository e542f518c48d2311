"""Keeping a plan file's ticks true to the journal, which takes evidence or the user's word."""

import bisect
import contextlib
from collections.abc import Collection, Iterable, Mapping, Sequence

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import listing
from ralph_server.core.run import events as ev
from ralph_server.core.run.plan import Item, Plan
from ralph_server.core.state.items import finished_items
from ralph_server.host.taskfiles.file_text import text_of
from ralph_server.host.taskfiles.task_file import PlanFile, parse_plan
from ralph_server.host.threads import computed
from ralph_server.runner.files import backups
from ralph_server.runner.plan import lost_ticks
from ralph_server.runner.run import Run

_POLL_SECONDS = 0.05
_TO_OPEN = "To open an item again, take its tick away and change nothing else."
_UNDONE = "Open again, as its work was undone"
_REDONE = "Done again, as its work is back"

Version = tuple[int, int]
"""Tells one write of a file from another."""


class Ticks:
    """Reads and ticks a run's plan file, and tells the user's ticks from the agent's."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.state = run.state
        self.path = run.state.task_file
        self._file = PlanFile(self.path)
        self._plan = Plan(())
        self._trusted_text: str | None = None
        self._digest: str | None = None
        self._appeared: dict[str, Version] = {}
        """For each tick that came during a call, the version of the file that first had it."""
        self._saved: Version | None = None
        """A save of the user's that has yet to be read."""
        self._user_broke_it = False
        self._in_turn = anyio.Lock()

    async def adopt(self) -> Plan:
        """Read the file as the user's word, and return the plan."""
        async with self._in_turn:
            await self._read_save()
            return await self._adopt()

    async def restore_earlier_ticks(self) -> None:
        """In a new run, put back the ticks that a stale save took after the plan's previous run."""
        async with self._in_turn:
            plan = await self._read()
            digest = await computed(lost_ticks.text_digest, self._file.text)
            await self._tick_again(
                await lost_ticks.lost_since_earlier_run(self.state, plan, digest)
            )

    def note_save(self) -> None:
        """Note that the user has just saved the file."""
        with contextlib.suppress(OSError):
            self._saved = self._version()

    async def watch(self) -> None:
        """Note the ticks that appear during agent calls, so that no later save vouches for them."""
        seen = None
        while True:
            await self.run.rest(_POLL_SECONDS)
            with contextlib.suppress(OSError, Refusal):
                async with self._in_turn:
                    await self._read_save()
                    if self.state.work.call_is_open and seen != self._version():
                        seen = self._version()
                        plan = await self._read()
                        if seen == self._version():
                            self._note_appeared(plan, seen)

    async def take_back(self) -> None:
        """Undo what the agent did to the ticks. A file that it broke is its own to mend."""
        async with self._in_turn:
            await self._read_save()
            await self._take_back()

    async def recover(self, before_call: bytes | None, after_call: bytes | None) -> None:
        """Take back the ticks of a call that crashed, given the file as the snapshots have it.

        The call lasts until the crash is noticed, so only a tick made after that is the user's.
        """
        self._trusted_text, _ = await self._parse(before_call)
        text, left = await self._parse(after_call)
        async with self._in_turn:
            with contextlib.suppress(Refusal):
                await self._read()
            if left is None or text == self._file.text:
                await self._take_back()
            else:
                doubted = {item.id for item in left.items if item.done} - self.state.plan.done
                doubted.update(self.state.plan.doubt.ticked)
                plan = await self._read()
                await self._restore([i for i in plan.items if i.done and i.id in doubted])

    def report_dropped(self) -> list[str]:
        """The titles of required items that the agent took out, and has not put back. Once."""
        plan, required = self.state.plan, set(self.state.plan.required.values())
        titles = [title for title in plan.dropped if title not in required]
        if plan.dropped:
            self.run.emit(ev.PlanRead(done=sorted(plan.done), dropped=[]))
        return titles

    async def tick(self, item_id: str) -> None:
        """Tick an item in the file."""
        async with self._in_turn:
            await self._read_save()
            if (await self._read()).find(item_id):
                await self._set(item_id, True)

    async def _adopt(self, but_for: Collection[str] = ()) -> Plan:
        self._user_broke_it = not self.state.plan.doubt.problem
        if self.state.plan.doubt.broken:
            await self._read()  # While it is broken, this says why.
            await self._take_back()
        renamed, _ = await self._reread()
        self._user_broke_it = False
        if renamed:
            self._note({renamed.get(item, item) for item in self.state.plan.done}, renamed, None)
        if lost := lost_ticks.lost_in(self.state, self._plan, self._digest or ""):
            await self._tick_again(lost)
            await self._reread()
        for item in self._plan.items:
            if not item.done and item.id in finished_items(self.state):
                self.run.emit(ev.Notice(message=f"You opened again: {item.title}"))
        done = {item.id for item in self._plan.items if item.done and item.id not in but_for}
        self._note(done, {}, self._digest)
        self._trusted_text = self._trusted_text if but_for else self._file.text
        return self._plan

    async def _read_save(self) -> None:
        """The user saved the file, perhaps with ticks of the agent's that the editor reloaded."""
        saved, self._saved = self._saved, None
        if saved is None:
            return
        earlier = {item for item, version in self._appeared.items() if version != saved}
        with contextlib.suppress(Refusal):
            await self._adopt(but_for=earlier)

    def _note_appeared(self, plan: Plan, version: Version) -> None:
        doubt, done = self.state.plan.doubt, self.state.plan.done
        ticked = (item.id for item in plan.items if item.done and item.id not in done)
        self._appeared = {item: self._appeared.get(item, version) for item in ticked}
        self._doubt(self._appeared, broken=doubt.broken, problem=doubt.problem)

    async def _take_back(self) -> None:
        self._appeared = {}
        try:
            renamed, gone = await self._reread()
            done = {renamed.get(item, item) for item in self.state.plan.done}
            dropped = [title for item, title in gone.items() if renamed.get(item, item) not in done]
            self._note(done, renamed, self._digest, dropped)
            await self._restore([i for i in self._plan.items if i.done != (i.id in done)])
        except Refusal as refusal:
            same = await computed(_same_marks, self._trusted_text, self._file.text)
            self._doubt((), broken=not same, problem="" if self._user_broke_it else str(refusal))

    async def _set(self, item_id: str, done: bool, as_in: str | None = None) -> None:
        with backups.recording(self.run) as shelf:
            await anyio.to_thread.run_sync(self._file.set_done, item_id, done, shelf, as_in)

    async def _tick_again(self, lost: Sequence[Item]) -> None:
        for item in lost:
            await self._set(item.id, True)
        if lost:
            titles = listing([item.title for item in lost])
            message = (
                f"Ticked again, as a save took the tick of finished work: {titles}. {_TO_OPEN}"
            )
            self.run.emit(ev.Notice(message=message))

    async def _restore(self, items: Sequence[Item]) -> None:
        for item in items:
            await self._set(item.id, not item.done, self._trusted_text)
            verb = "Took back the agent's tick of" if item.done else "Ticked again"
            self.run.emit(ev.Notice(message=f"{verb}: {item.title}"))
        self._doubt(())

    def _doubt(self, ticked: Iterable[str], *, broken: bool = False, problem: str = "") -> None:
        known, now = self.state.plan.doubt, sorted(ticked)
        if (now, broken, problem) != (known.ticked, known.broken, known.problem):
            self.run.emit(ev.PlanDoubted(ticked=now, broken=broken, problem=problem))

    def _note(
        self,
        done: set[str],
        renamed: dict[str, str],
        digest: str | None,
        dropped: Sequence[str] = (),
    ) -> None:
        known = self.state.plan
        self._appeared = {item: seen for item, seen in self._appeared.items() if item not in done}
        self._doubt(set(known.doubt.ticked) - done, broken=known.doubt.broken)
        required = {item.id: item.title for item in self._plan.required}
        digest = None if digest == known.text_digest else digest
        if renamed or digest or done != known.done or required != known.required:
            self.run.emit(
                ev.PlanRead(
                    done=sorted(done),
                    renamed=renamed,
                    required=None if required == known.required else required,
                    dropped=[*known.dropped, *dropped] if dropped else None,
                    text_digest=digest,
                )
            )

    async def _reread(self) -> tuple[dict[str, str], dict[str, str]]:
        """The new ids of renamed items, and the titles of those that are no longer required."""
        before, required = self._plan, self.state.plan.required

        def read() -> tuple[Plan, dict[str, str], dict[str, str]]:
            plan = self._file.read()
            if plan is before:
                return plan, {}, {}
            self._digest = lost_ticks.text_digest(self._file.text)
            return plan, *follow_renames(before, required, plan)

        self._plan, renamed, gone = await computed(read)
        return renamed, gone

    async def _read(self) -> Plan:
        return await computed(self._file.read)

    async def _parse(self, data: bytes | None) -> tuple[str, Plan] | tuple[None, None]:
        with contextlib.suppress(Refusal):
            text = text_of(str(self.path), data or b"")
            if plan := await computed(parse_plan, self.path.name, text):
                return text, plan
        return None, None

    def _version(self) -> Version:
        info = self.path.stat()
        return info.st_ino, info.st_mtime_ns


def _same_marks(trusted: str | None, text: str) -> bool:
    """Compares whatever may be a tick, or the lack of one, as the text cannot be parsed."""
    marks = [
        [m for m in lost_ticks.MARKS.findall(one) if m != "[]"] for one in (trusted or "", text)
    ]
    return trusted is not None and marks[0] == marks[1]


async def follow_undo(run: Run, opened: Collection[str], done: Collection[str] = ()) -> None:
    """Untick the items whose work an undo took out, and tick those whose work it brought back.

    The undo itself leaves a plan file alone if it is ignored, or the user edited it.
    """
    file = PlanFile(run.state.task_file)
    for item in (await anyio.to_thread.run_sync(file.read)).items if opened or done else ():
        if item.id in (opened if item.done else done):
            with backups.recording(run) as shelf:
                await anyio.to_thread.run_sync(file.set_done, item.id, not item.done, shelf)
            run.emit(ev.Notice(message=f"{_UNDONE if item.done else _REDONE}: {item.title}"))


def follow_renames(
    before: Plan, was_required: Mapping[str, str], plan: Plan
) -> tuple[dict[str, str], dict[str, str]]:
    """The items that a note on their title has given a new id, and the titles of those that are
    gone or no longer required."""
    titles = {**was_required, **{item.id: item.title for item in before.items}}
    newcomers = sorted((item.title, item.id) for item in plan.items if item.id not in titles)
    missing = titles.keys() - {item.id for item in plan.items}
    renamed = {}
    for old in sorted(missing, key=lambda item: (-len(titles[item]), item)):
        at = bisect.bisect_left(newcomers, (titles[old], ""))
        if at < len(newcomers) and newcomers[at][0].startswith(titles[old]):
            renamed[old] = newcomers.pop(at)[1]
    required = {item.id for item in plan.required}
    return renamed, {i: t for i, t in was_required.items() if renamed.get(i, i) not in required}
