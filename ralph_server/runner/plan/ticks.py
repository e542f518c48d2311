"""Keeping a plan file's ticks honest: they stand for evidence, or for the user's word."""

import bisect
import contextlib
import re
import time
from collections.abc import Collection, Iterable, Mapping, Sequence

import anyio
import anyio.to_thread

from ralph_server.core.base.errors import Refusal
from ralph_server.core.run import events as ev
from ralph_server.core.run.plan import Item, Plan
from ralph_server.host.fs.files import written_at
from ralph_server.host.taskfiles.file_text import text_of
from ralph_server.host.taskfiles.task_file import PlanFile, parse_task_file
from ralph_server.host.threads import computed
from ralph_server.runner.run import Run
from ralph_server.verify import backups

# Longer than an editor takes to report a save, shorter than a person takes to make one.
_SAVE_SECONDS = 0.3
# An agent can go on writing for this long after the last event of a server that is killed.
_DYING_SECONDS = 1
_MARKS = re.compile(
    r"""(?i)\[[^\]\n]?]|\b(?:passes|completed?|done|status)["']?\s{0,9}:\s{0,9}["']?\w*"""
)


class Ticks:
    """Reads and ticks a run's plan file, and tells the user's ticks from the agent's."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.state = run.state
        self.path = run.state.task_file
        self._file = PlanFile(self.path)
        self._plan = Plan(())
        self._trusted_text: str | None = None
        self._appeared: dict[str, float] = {}
        self._unsaved: set[str] = set()
        """The items that the server has ticked since the user last saved the file."""
        self._saved_at: float | None = None
        """Of a save that has yet to be read."""
        self._user_broke_it = False
        self._in_turn = anyio.Lock()

    async def adopt(self) -> Plan:
        """Read the file as the user's word, and return the plan."""
        async with self._in_turn:
            await self._read_save()
            return await self._adopt()

    def note_save(self) -> None:
        """Note that the user has just saved the file."""
        self._saved_at = time.monotonic()

    async def watch(self) -> None:
        """Note when ticks appear during agent calls, so that a later save cannot vouch for them."""
        seen = None
        while True:
            await anyio.sleep(_SAVE_SECONDS / 6)
            with contextlib.suppress(OSError, Refusal):
                async with self._in_turn:
                    await self._read_save()
                    if self.state.work.call_is_open and seen != self.path.stat().st_mtime_ns:
                        seen = self.path.stat().st_mtime_ns
                        self._note_appeared(await self._read())

    async def take_back(self) -> None:
        """Undo what the agent did to the ticks. A file that it broke is its own to mend."""
        async with self._in_turn:
            await self._read_save()
            await self._take_back()

    async def recover(self, before_call: bytes | None) -> None:
        """Take back the ticks of a call that crashed. A file written later may hold the user's."""
        with contextlib.suppress(Refusal):
            text = text_of(str(self.path), before_call or b"")
            plan, _ = await computed(parse_task_file, self.path.name, text)
            self._trusted_text = text if plan else None
        written = written_at(self.path.stat()) if self.path.exists() else 0
        async with self._in_turn:
            if written < self.state.worked_until + _DYING_SECONDS:
                await self._take_back()
            elif not self.state.plan.doubt.broken:
                doubted, plan = self.state.plan.doubt.ticked, await self._read()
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
                self._unsaved.add(item_id)

    async def _adopt(self, but_for: Collection[str] = ()) -> Plan:
        self._user_broke_it = not self.state.plan.doubt.problem
        if self.state.plan.doubt.broken:
            await self._read()  # While it is broken, this says why.
            await self._take_back()
        renamed, _ = await self._reread()
        self._user_broke_it = False
        self._note({i.id for i in self._plan.items if i.done and i.id not in but_for}, renamed)
        self._trusted_text = self._trusted_text if but_for else self._file.text
        return self._plan

    async def _read_save(self) -> None:
        """The user saved the file, perhaps with ticks of the agent's that the editor reloaded."""
        saved_at, self._saved_at = self._saved_at, None
        if saved_at is None:
            return
        earlier = {item for item, when in self._appeared.items() if when < saved_at - _SAVE_SECONDS}
        self._user_broke_it = not self.state.plan.doubt.problem
        with contextlib.suppress(Refusal):
            await self._restore_overwritten()
            await self._adopt(but_for=earlier)

    def _note_appeared(self, plan: Plan) -> None:
        doubt, done = self.state.plan.doubt, self.state.plan.done
        ticked = (item.id for item in plan.items if item.done and item.id not in done)
        self._appeared = {item: self._appeared.get(item, time.monotonic()) for item in ticked}
        self._doubt(self._appeared, broken=doubt.broken, problem=doubt.problem)

    async def _take_back(self) -> None:
        self._appeared = {}
        try:
            renamed, gone = await self._reread()
            done = {renamed.get(item, item) for item in self.state.plan.done}
            dropped = [title for item, title in gone.items() if renamed.get(item, item) not in done]
            self._note(done, renamed, dropped)
            await self._restore([i for i in self._plan.items if i.done != (i.id in done)])
        except Refusal as refusal:
            same = await computed(_same_marks, self._trusted_text, self._file.text)
            self._doubt((), broken=not same, problem="" if self._user_broke_it else str(refusal))

    async def _set(self, item_id: str, done: bool, as_in: str | None = None) -> None:
        with backups.recording(self.run) as shelf:
            await anyio.to_thread.run_sync(self._file.set_done, item_id, done, shelf, as_in)

    async def _restore_overwritten(self) -> None:
        """An editor that had unsaved text never saw the latest ticks, and has saved them away. A
        save that changes nothing else is the user's way to open an item again."""
        before, ours, self._unsaved = self._trusted_text or self._file.text, self._unsaved, set()
        lost = [item for item in (await self._read()).items if item.id in ours and not item.done]
        by_hand = await computed(_same_words, before, self._file.text)
        for item in lost:
            if not by_hand:
                await self._set(item.id, True)
            verb = "You opened again" if by_hand else "Ticked again, as a save took the tick of"
            self.run.emit(ev.Notice(message=f"{verb}: {item.title}"))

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

    def _note(self, done: set[str], renamed: dict[str, str], dropped: Sequence[str] = ()) -> None:
        known = self.state.plan
        self._appeared = {item: when for item, when in self._appeared.items() if item not in done}
        self._doubt(set(known.doubt.ticked) - done, broken=known.doubt.broken)
        required = {item.id: item.title for item in self._plan.required}
        if renamed or done != known.done or required != known.required:
            self.run.emit(
                ev.PlanRead(
                    done=sorted(done),
                    renamed=renamed,
                    required=None if required == known.required else required,
                    dropped=[*known.dropped, *dropped] if dropped else None,
                )
            )

    async def _reread(self) -> tuple[dict[str, str], dict[str, str]]:
        """The new ids of renamed items, and the titles of those that are no longer required."""
        before, required = self._plan, self.state.plan.required

        def read() -> tuple[Plan, dict[str, str], dict[str, str]]:
            plan = self._file.read()
            return (
                (plan, {}, {})
                if plan is before
                else (plan, *follow_renames(before, required, plan))
            )

        self._plan, renamed, gone = await computed(read)
        return renamed, gone

    async def _read(self) -> Plan:
        return await computed(self._file.read)


def _same_marks(trusted: str | None, text: str) -> bool:
    """Compares whatever may be a tick, or the lack of one, as the text cannot be parsed."""
    marks = [[m for m in _MARKS.findall(one) if m != "[]"] for one in (trusted or "", text)]
    return trusted is not None and marks[0] == marks[1]


def _same_words(before: str, after: str) -> bool:
    return _MARKS.sub("", before).split() == _MARKS.sub("", after).split()


async def untick(run: Run, items: Collection[str]) -> None:
    """Untick these items. Undo leaves a plan file alone if it is ignored, or the user edited it."""
    file = PlanFile(run.state.task_file)
    for item in (await anyio.to_thread.run_sync(file.read)).items if items else ():
        if item.done and item.id in items:
            with backups.recording(run) as shelf:
                await anyio.to_thread.run_sync(file.set_done, item.id, False, shelf)
            run.emit(ev.Notice(message=f"Open again, as its work was undone: {item.title}"))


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
