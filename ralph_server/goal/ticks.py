"""Keeping a plan file's ticks honest: they stand for evidence, or for the user's word."""

import contextlib
import time
from collections.abc import Collection
from pathlib import Path

import anyio

from ralph_server.core import events as ev
from ralph_server.core.errors import Code, Refusal
from ralph_server.core.plan import Item, Plan
from ralph_server.host.taskfiles.plans import parse_plan, set_done
from ralph_server.host.taskfiles.reading import read_text
from ralph_server.runner.run import Run

# Longer than an editor takes to report a save, shorter than a person takes to make one.
_SAVE_SECONDS = 0.3


class Ticks:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.path = Path(run.state.spec.file or "")
        self.text = ""
        self.removed: list[Item] = []
        """Open items that the agent took out of the file."""
        self._plan = Plan(())
        self._appeared: dict[str, float] = {}

    def adopt(self, but_for: Collection[str] = ()) -> Plan:
        """Take the file as the user's word."""
        renamed, _ = self._reread()
        self._note({i.id for i in self._plan.items if i.done and i.id not in but_for}, renamed)
        return self._plan

    def adopt_save(self) -> None:
        """The user saved the file, perhaps with ticks of the agent's that the editor reloaded."""
        earlier = time.monotonic() - _SAVE_SECONDS
        self.adopt(but_for={item for item, when in self._appeared.items() if when < earlier})

    async def watch(self) -> None:
        """Note when ticks appear during agent calls, so that a later save cannot vouch for them."""
        seen = None
        while True:
            await anyio.sleep(_SAVE_SECONDS / 3)
            with contextlib.suppress(OSError, Refusal):
                if self.run.state.call_is_open and (stamp := self.path.stat().st_mtime_ns) != seen:
                    seen, done = stamp, self.run.state.items_done
                    ticked = (i.id for i in self._read().items if i.done and i.id not in done)
                    self._appeared = {i: self._appeared.get(i, time.monotonic()) for i in ticked}

    def take_back(self) -> None:
        """Undo what the agent did to the ticks. A file that it broke is its own to mend."""
        self._appeared = {}
        with contextlib.suppress(Refusal):
            renamed, gone = self._reread()
            done = {renamed.get(item, item) for item in self.run.state.items_done}
            self.removed += [item for item in gone if not (item.optional or item.id in done)]
            self._note(done, renamed)
            for item in self._plan.items:
                if item.done != (item.id in done):
                    set_done(self.path, item.id, not item.done)
                    verb = "Took back the agent's tick of" if item.done else "Ticked again"
                    self.run.emit(ev.Notice(message=f"{verb}: {item.title}"))

    def tick(self, item_id: str) -> None:
        if self._read().find(item_id):
            set_done(self.path, item_id, True)

    def _note(self, done: set[str], renamed: dict[str, str]) -> None:
        self._appeared = {item: when for item, when in self._appeared.items() if item not in done}
        if renamed or done != self.run.state.items_done:
            self.run.emit(ev.PlanRead(done=sorted(done), renamed=renamed))

    def _reread(self) -> tuple[dict[str, str], list[Item]]:
        """The items that a note on their title has given a new id, and those that are gone."""
        before, self._plan = self._plan, self._read()
        old_ids, new_ids = ({item.id for item in plan.items} for plan in (before, self._plan))
        newcomers = [item for item in self._plan.items if item.id not in old_ids]
        missing = [item for item in before.items if item.id not in new_ids]
        renamed, gone = {}, []
        for old in sorted(missing, key=lambda item: -len(item.title)):
            if new := next((item for item in newcomers if item.title.startswith(old.title)), None):
                newcomers.remove(new)
                renamed[old.id] = new.id
            else:
                gone.append(old)
        return renamed, gone

    def _read(self) -> Plan:
        self.text = read_text(self.path)
        plan = parse_plan(self.path.name, self.text)
        if plan is None:
            raise Refusal(f"{self.path.name} no longer holds a plan.", Code.BAD_FILE)
        return plan
