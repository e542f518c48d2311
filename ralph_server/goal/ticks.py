"""Keeping a plan file's ticks honest: they stand for evidence, or for the user's word."""

import contextlib
from pathlib import Path

from ralph_server.core import events as ev
from ralph_server.core.errors import Code, Refusal
from ralph_server.core.plan import Item, Plan
from ralph_server.host.taskfiles.plans import parse_plan, set_done
from ralph_server.host.taskfiles.reading import read_text
from ralph_server.runner.run import Run


class Ticks:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.path = Path(run.state.spec.file or "")
        self.text = ""
        self.removed: list[Item] = []
        """Open items that the agent took out of the file."""
        self._plan = Plan(())

    def adopt(self) -> Plan:
        """Take the file as the user's word."""
        self._plan = self._read()
        done = {item.id for item in self._plan.items if item.done}
        if done != self.run.state.items_done:
            self.run.emit(ev.PlanRead(done=sorted(done)))
        return self._plan

    def take_back(self) -> None:
        """Undo what the agent did to the ticks. A file that it broke is its own to mend."""
        with contextlib.suppress(Refusal):
            before, self._plan = self._plan, self._read()
            state = self.run.state
            done = set(state.items_done)
            for old in before.items:
                new = _successor(old.id, old.title, self._plan)
                if new and old.id in done:
                    done.add(new.id)
                elif not (new or old.optional or old.id in done):
                    self.removed.append(old)
            for item in self._plan.items:
                if item.done != (item.id in done):
                    set_done(self.path, item.id, not item.done)
                    verb = "Took back the agent's tick of" if item.done else "Ticked again"
                    self.run.emit(ev.Notice(message=f"{verb}: {item.title}"))

    def tick(self, started: ev.ItemStarted) -> None:
        if item := _successor(started.id or "", started.title, self._read()):
            set_done(self.path, item.id, True)

    def _read(self) -> Plan:
        self.text = read_text(self.path)
        plan = parse_plan(self.path.name, self.text)
        if plan is None:
            raise Refusal(f"{self.path.name} no longer holds a plan.", Code.BAD_FILE)
        return plan


def _successor(item_id: str, title: str, plan: Plan) -> Item | None:
    """The item, even if a note added to its title has given it a new id."""
    noted = (item for item in plan.items if item.title.startswith(title))
    return plan.find(item_id) or next(noted, None)
