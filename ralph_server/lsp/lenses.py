"""Code lenses and code actions. They only offer; nothing starts until the user confirms."""

import functools
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.workspace import PositionCodec, TextDocument

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.text import one_line
from ralph_server.core.results.checks import Finding
from ralph_server.core.state.items import ItemState
from ralph_server.core.view.needs import Need
from ralph_server.core.view.status import Status
from ralph_server.ecosystems import table
from ralph_server.ecosystems.commands.suggestions import single_test_check
from ralph_server.ecosystems.syntax.source import TestFunction
from ralph_server.ecosystems.syntax.test_functions import find_tests, reported_among
from ralph_server.host.processes.isolation import Crashed
from ralph_server.host.taskfiles.task_file import parse_plan
from ralph_server.verify.guard.protection import Protection

RUN = "Run with Ralph"
_WAITS_FOR = {
    "question": "needs your answer",
    "review": "needs your review",
    "permission": "needs a permission",
    "failing": "not done",
}
_TASK_FILE = re.compile(
    r"(.*/)?(prompt([_-][^/]*)?|tasks?|todo|prd|@?(fix_|implementation_)?plan)\.md"
    r"|(.*/)?prd\.json|(.*/)?plans/[^/]+\.md",
    re.I,
)
_TODO = re.compile(r"\b(?:TODO|FIXME)\b(?:\([^)]*\))?:?\s+(\S.*)")
_TODO_CHARS = 2_000
_protection = functools.cache(Protection)


@dataclass(frozen=True)
class Page:
    """An open document inside a workspace."""

    workspace: Path
    path: Path
    text: str
    status: Status | None
    """Of the workspace's run."""
    findings: Sequence[Finding]
    status_of_file: Status | None
    """Of the latest run that took its task from this file."""
    items: Mapping[str, ItemState]

    @property
    def name(self) -> str:
        """Its path from the workspace."""
        return self.path.relative_to(self.workspace).as_posix()

    def tests(self) -> list[TestFunction]:
        """Return the tests that it defines."""
        inline = table.may_have_inline_tests(self.name)
        is_test_file = inline or _protection().role(self.name) == "test"
        try:
            return find_tests(self.name, self.text) if is_test_file else []
        except Crashed:
            return []

    def failing(self, tests: Iterable[TestFunction]) -> list[TestFunction]:
        """Return those of the tests that a check reports as failing."""
        reported = reported_among(tests, self.name, self.findings)
        return list(dict.fromkeys(test for test, _ in reported))

    def lines(self, first: int, last: int) -> str:
        """Return the text of some lines, counted from 0."""
        return "".join(itertools.islice(io.StringIO(self.text, newline=""), first, last + 1))

    def within(self, place: types.Range, codec: PositionCodec) -> str:
        """Return a range's text. pygls would measure every line from the document's start."""
        start, end = place.start, place.end
        if end <= start:
            return ""
        part = TextDocument("", self.lines(start.line, end.line), position_codec=codec)
        ends = (types.Position(at.line - start.line, at.character) for at in (start, end))
        return part.source[slice(*map(part.offset_at_position, ends))]

    def goal_for(self, test: TestFunction) -> dict[str, Any]:
        """Return the goal of making one of its tests pass, and breaking no other."""
        check = single_test_check(self.workspace, self.name, test)
        title = " > ".join([*test.scope, test.name])
        verify = {"verify": {"commands": [check]}} if check else {}
        return {
            "objective": f"Make the test {title} in {self.name} pass.",
            "oneTest": True,
            **verify,
        }

    def offer(self, title: str, request: dict[str, Any]) -> types.Command:
        """Return a command that asks the user to confirm a goal, and then starts it."""
        request = request | {"workspace": str(self.workspace)}
        return types.Command(title, "ralph.offer", arguments=[request])


def is_task_file(name: str) -> bool:
    """Return whether a file is named like a prompt or a plan."""
    return bool(_TASK_FILE.fullmatch(name))


def lenses_for(page: Page) -> list[types.CodeLens]:
    """Return the lenses of a task file's items, or of a test file's failing tests."""
    name = page.name
    # A repository's templates are nobody's plan.
    is_checklist = name.lower().endswith((".md", ".markdown")) and not name.startswith(".github/")
    may_be_plan = page.status_of_file or is_checklist or is_task_file(name)
    commands = _task_lenses(page) if may_be_plan else _test_lenses(page)
    places = ((types.Position(line - 1, 0), command) for line, command in commands)
    return [types.CodeLens(types.Range(place, place), command) for place, command in places]


def _status_command(status: Status, words: str = "", **about: str | None) -> types.Command:
    # VS Code reads $(name) in a title as an icon.
    title = f"Ralph: {words or status.summary}".replace("$(", "$ (")
    return types.Command(title, "ralph.status", arguments=[{"runId": status.run_id, **about}])


def _task_lenses(page: Page) -> Iterator[tuple[int, types.Command]]:
    run, request = page.status_of_file, {"file": str(page.path)}
    try:
        plan = parse_plan(page.path.name, page.text)
    except Refusal:
        return
    has_work = bool(plan.next_item() if plan else page.text.strip())
    if not (run or (has_work and (plan or is_task_file(page.name)))):
        return
    running = bool(run and run.state == "active")
    if has_work and not running:
        yield 1, page.offer(RUN, request)
    if run:
        yield 1, _status_command(run)
    needs = {need.item: need for need in run.needs_you} if run else {}
    for item in plan.items if plan else ():
        standing = page.items.get(item.id, "open")
        if run and standing == "active":
            yield item.line, _status_command(run)
        elif run and item.id in needs and not item.done:
            yield from zip(itertools.repeat(item.line), _parked_commands(run, needs[item.id]))
        else:
            if run and standing != "open" and (standing == "done") == item.done:
                yield item.line, _status_command(run, standing)
            if not (running or item.done):
                yield item.line, page.offer("Run this item with Ralph", request | {"item": item.id})


def _parked_commands(status: Status, need: Need) -> Iterator[types.Command]:
    """A lens cannot ask for a value, and work is accepted only where it is shown."""
    yield _status_command(status, f"parked, {_WAITS_FOR[need.kind]}", item=need.item)
    for step in need.steps:
        if step.id in ("resume", "skip") and not step.asks:
            yield types.Command(step.title, f"ralph.{step.request}", arguments=[step.params])


def _test_lenses(page: Page) -> Iterator[tuple[int, types.Command]]:
    status = page.status
    for test in page.failing(page.tests() if page.findings else ()):
        request = page.goal_for(test)
        if not status or status.state != "active":
            yield test.line, page.offer(RUN, request)
        elif status.objective == request["objective"]:
            yield test.line, _status_command(status)


def actions_for(
    page: Page, params: types.CodeActionParams, codec: PositionCodec
) -> list[types.CodeAction]:
    """Return the goals that a range suggests: a test, a problem, a TODO or its text."""
    selection = page.within(params.range, codec)
    return [
        types.CodeAction(title, types.CodeActionKind.QuickFix, command=page.offer(title, request))
        for title, request in _offers(page, params, selection)
    ]


def _offers(
    page: Page, params: types.CodeActionParams, selection: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    # What is always possible is offered only on request, or the light bulb would never go out.
    asked = params.context.trigger_kind != types.CodeActionTriggerKind.Automatic
    line = params.range.start.line + 1
    for test in page.tests() if asked or page.findings else ():
        if test.line <= line <= test.end_line and (asked or page.failing([test])):
            yield "Ralph: make this test pass", page.goal_for(test)
    for problem in params.context.diagnostics[:3]:
        place = f"{page.name}:{problem.range.start.line + 1}"
        objective = f"Fix this problem at {place}:\n\n{problem.message}"
        yield f"Ralph: fix “{one_line(problem.message, 50)}”", {"objective": objective}
    place = f"{page.name}:{line}"
    if todo := _TODO.search(page.lines(line - 1, line - 1)[:_TODO_CHARS]):
        objective = f"Do this TODO at {place}, and remove the comment:\n\n{todo[1].strip()}"
        yield "Ralph: do this TODO", {"objective": objective}
    if asked and selection.strip():
        objective = f"Do what this text at {place} asks for:\n\n{selection}"
        yield "Ralph: do what the selection says", {"objective": objective}
