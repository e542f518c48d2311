"""Which headings and boxes of a Markdown file are its tasks, with a warning for the near misses."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from ralph_server.core.base.text import one_line
from ralph_server.host.taskfiles.markdown.outline import Box, MarkdownOutline, Section
from ralph_server.host.taskfiles.source import Source
from ralph_server.host.taskfiles.words import state_of

_pattern = partial(re.compile, flags=re.IGNORECASE)
_NUMBER = r"\s*#?[a-z]?[0-9][\w.]*+"
STRICT_TASK = _pattern(r"[*_]*(?:Task|Iteration)\s+[0-9][\w.]*[*_]*\s*:[*_]*(.*)")
TASK = _pattern(rf"[\W\d_]{{0,12}}(?:task|iteration|(?:user\s)?story){_NUMBER}[\s*_:.)–—-]*(.*)")
TICKET = _pattern(
    r"[\W_]{0,8}(?!phase|stage|step|sprint|week|day|tier|wave|part|utf|sha|iso)"
    r"((?:(?:[a-z]{2,8}-){1,2}|t-?|us)[0-9]+(?:\.[0-9]+)*[a-z]?)[*_\]]*(?:\s*[:–—]|\s+-|\.\s|$)"
)
_PHASE = _pattern(rf"[\W\d_]{{0,12}}((?:phase|step|stage|milestone|sprint){_NUMBER})")
_NUMBERED = _pattern(r"[*_\[]*(?:[a-z]{1,4}-?[0-9]+|[0-9]+\.[0-9]+)")
_DOTTED = re.compile(r"[*_\s]*([0-9]{1,4}(?:\.[0-9]{1,4}){0,5})(?:\.|\b)[*_:)]*\s")
_CRITERIA = _pattern(
    r"(?:acceptance|success|exit|completion|done|verification|validation)\s(?:criteria|metrics)"
    r"|definition of done|done when|test plan"
    r"|^[\W\d]*(?:criteria|acceptance(?: tests)?|verification|validation)\W*$"
    r"|(?:verification|validation|review|testing|test|qa|quality|completion|final) checklist"
)
_QUESTIONS = _pattern(r"^[\W\d]*(?:(?:open|unresolved|outstanding) questions)\W*(?:$|\(|and |for )")
_NO_WORK = _pattern(rf"{_CRITERIA.pattern}|open questions")
_CLOSING = _pattern(rf"{_NO_WORK.pattern}|check ?list|validation|verification|testing")
_OPTIONAL = _pattern(
    r"[\W\d]*(?:optional(?: tasks| items)?|future(?: enhancements| work| improvements)?"
    r"|nice.to.haves?|(?:deferred|cancell?ed)(?: tasks| items)?|out.of.scope|non.goals|won.?t do)"
    r"\W*+(?:(?<=\().*)?|.*\((?:optional|deferred|cancell?ed)\)\W*"
)
_OPTIONAL_BOX = _pattern(
    r"^[*_]*[(\[]?optional[*_]*[)\]:]"
    r"|[(\[](?:optional|deferred|cancell?ed)[)\]][*_.]*$"
)
_STRUCK = _pattern(r"~~.*~~(?:\s*[(–—-].*)?$")
_FINISHED = _pattern(r"[✅✓✔]|\b(?:done|completed?)\W*(?:$|\d|[-–—(])")
_FOR_THE_USER = "not worked: an open question is yours to answer."
_STAYS = "not worked: the run needs the plan where it is. Move it once the run is over."


@dataclass(eq=False)
class MarkdownTask:
    """The lines of one item: a list item with a box, or a task's section."""

    start: int
    end: int
    title: str
    section: Section
    boxes: list[Box]
    """The item is done when these are ticked."""
    steps: list[Box] = field(default_factory=list)
    """These are ticked with it."""
    optional: bool = False
    parents: list["MarkdownTask"] = field(default_factory=list)
    details: Section | None = None
    """Where the box "Step 2" is spelled out."""
    is_criterion: bool = False
    """It says when other tasks are done, as under "Acceptance criteria"."""

    @property
    def is_section(self) -> bool:
        """Whether the task is a heading, and not a list item."""
        return self.section.depth > 0 and self.start == self.section.start


def find(source: Source, outline: MarkdownOutline) -> list[MarkdownTask]:
    """Return the tasks in the file's order. A prompt has none."""
    sections = _task_sections(outline)
    inside = {box for section in sections for box in section.boxes}
    loose = [box for box in outline.boxes if box not in inside]
    if not sections and _is_prose(outline):
        cause = "read as criteria for the text around them, not as a plan"
        _warn(source, loose, f"{cause}. For a plan, list the work itself as boxes.")
        return []
    if sections:
        work = [box for box in loose if not _under(box, _NO_WORK)]
        work = work if len(work) > len(inside) and not any(map(_is_strict, sections)) else []
        why = "not worked: the tasks are the headings. Move what should be done under one."
    else:
        numbered = sum(bool(_NUMBERED.match(box.title)) for box in loose) * 3 > len(loose) * 2
        work = [box for box in loose if not (numbered and _is_reminder(box))]
        why = "not worked: the tasks are the numbered boxes. Number what should be done."
    questions = [box for box in loose if _under(box, _QUESTIONS)]
    explained = {*work, *questions}
    work = [box for box in work if not _under(box, _QUESTIONS)]
    _warn(source, (box for box in loose if box not in explained and not box.done), why)
    _warn(source, (box for box in questions if not box.done), _FOR_THE_USER)
    tasks = [*map(_of_section, sections), *_without_parents([_of_box(box) for box in work])]
    tasks.sort(key=lambda task: task.start)
    _attach_details(outline, tasks)
    _warn_of_boxes(source, tasks)
    return tasks


def warn_of_headings(source: Source, outline: MarkdownOutline, tasks: list[MarkdownTask]) -> None:
    """Warn of the headings that name a task or a phase, and have no box."""
    used = {task.details for task in tasks} | {task.section for task in tasks if task.is_section}
    missed: list[Section] = []
    for section in outline.sections:
        named = _is_task(section) or _PHASE.match(section.title)
        if named and section.depth > 1 and not section.boxes and used.isdisjoint(section.path):
            missed.append(section)
            used.add(section)
    if missed and not tasks:
        more = f" and {len(missed) - 1} more like it" if missed[1:] else ""
        cause = f"no box under {one_line(missed[0].title, 60)}{more}, so the file is one prompt."
        source.warn(missed[0].start + 1, f"{cause} For a plan, put a `- [ ]` line under each.")
    for section in missed if tasks else ():
        if _is_strict(section) and any(_is_strict(task.section) for task in tasks):
            source.report(section.start + 1, "this task has no box to tick. Add a `- [ ]` line.")
        elif not _FINISHED.search(section.title[-100:]):
            cause = f"{one_line(section.title, 60)} is not worked, as it has no box."
            source.warn(section.start + 1, f"{cause} Put a `- [ ]` line under it.")


def _is_strict(section: Section) -> bool:
    """`### Task 2: Title`, the form that is an item whatever is in it or around it."""
    return section.depth == 3 and bool(STRICT_TASK.match(section.title))


def _is_task(section: Section) -> bool:
    return bool(TASK.match(section.title) or TICKET.match(section.title))


def _task_sections(outline: MarkdownOutline) -> list[Section]:
    """The innermost headings that name a task. So does a phase whose boxes are only criteria."""
    titles = sum(section.depth == 1 for section in outline.sections)
    sections = [section for section in outline.sections if section.depth > (titles == 1)]
    phases = [section for section in sections if _PHASE.match(section.title)]
    judged = {p for p in phases if p.boxes and all(_under(box, _CRITERIA, p) for box in p.boxes)}
    if len(judged) * 2 <= len(phases):
        judged.clear()
    named = [
        section
        for section in sections
        if section.boxes
        and (section.has_own_box or section in judged or _names_one_task(section))
        and not any(above.has_own_box or _is_strict(above) for above in section.above)
    ]
    outer = {above for section in named for above in section.above}
    return [section for section in named if section not in outer]


def _names_one_task(section: Section) -> bool:
    """A story whose boxes are T001, T002 and so on is a group of tasks."""
    own_ids = all(re.match(r"\W*T[0-9]{3}", box.title, re.IGNORECASE) for box in section.boxes)
    return _is_strict(section) or (_is_task(section) and not own_ids)


def _under(box: Box, name: re.Pattern[str], within: Section | None = None) -> bool:
    return _is_named(box.section, box.label, name, within.depth if within else 1)


def _is_named(section: Section, label: str, name: re.Pattern[str], below: int) -> bool:
    titles = [above.title for above in section.path if above.depth > below]
    return any(name.search(title[:100]) for title in (*titles, label))


def _is_reminder(box: Box) -> bool:
    return not _NUMBERED.match(box.title) and _under(box, _CLOSING)


def _is_prose(outline: MarkdownOutline) -> bool:
    """The work is told in words, and the boxes only say when it is done."""
    boxes = outline.boxes
    if all(_is_named(box.section, box.label, _NO_WORK, 0) for box in boxes):
        return any(not _is_named(*paragraph, _NO_WORK, 0) for paragraph in outline.prose)
    named = [s for s in outline.sections if s.depth > 1 and (_is_task(s) or _PHASE.match(s.title))]
    named = [section for section in named if not section.boxes and section.end <= boxes[0].start]
    return len(named) > 1 and all(_under(box, _CLOSING) for box in boxes)


def _is_optional(box: Box) -> bool:
    title = box.title[:400]
    return is_skipped(box) or bool(
        _OPTIONAL_BOX.search(title) or (not box.done and _STRUCK.match(title))
    )


def _in_optional(section: Section) -> bool:
    return any(_OPTIONAL.fullmatch(above.title[:100]) for above in section.path)


def _of_box(box: Box) -> MarkdownTask:
    optional = _is_optional(box) or _in_optional(box.section)
    task = MarkdownTask(box.start, box.end, box.title, box.section, [box], box.steps, optional)
    task.is_criterion = _under(box, _CRITERIA)
    return task


def _of_section(section: Section) -> MarkdownTask:
    every = [box for outer in section.boxes for box in (outer, *outer.steps)]
    needed = every[:1] if section.has_own_box else [box for box in every if not is_skipped(box)]
    counted = set(needed or every)
    steps = [box for box in every if box not in counted]
    optional = _in_optional(section) or not needed
    return MarkdownTask(
        section.start, section.end, section.title, section, needed or every, steps, optional
    )


def is_skipped(step: Box) -> bool:
    """Return whether a box is left out of the work, and so is not ticked with its item."""
    return step.moves_plan or bool(step.match["star"]) or state_of(step.match["mark"]) == "dropped"


def _without_parents(tasks: list[MarkdownTask]) -> list[MarkdownTask]:
    """`1.` is no work of its own when `1.1` follows at the same level, unless that is optional."""
    above: list[tuple[str, MarkdownTask]] = []
    parents = set()
    for task in tasks:
        number = f"{dotted[1]}." if (dotted := _DOTTED.match(task.title)) else ""
        above = [(n, parent) for n, parent in above if number.startswith(n) and number != n]
        task.parents = [parent for _, parent in above]
        task.optional |= any(is_skipped(parent.boxes[0]) for parent in task.parents)
        if not task.optional:
            parents.update(task.parents)
        if number:
            above.append((number, task))
    for task in tasks:
        task.parents = [parent for parent in task.parents if parent in parents]
    return [task for task in tasks if task not in parents]


def _attach_details(outline: MarkdownOutline, tasks: list[MarkdownTask]) -> None:
    def label(title: str) -> str:
        match = _PHASE.match(title) or re.match(rf"\W*(task{_NUMBER})", title, re.IGNORECASE)
        return "".join(match[1].lower().split()).rstrip(".") if match else ""

    by_label = {label(section.title): section for section in outline.sections if not section.boxes}
    by_label.pop("", None)
    for task in tasks:
        task.details = None if task.is_section else by_label.pop(label(task.title), None)


def _warn_of_boxes(source: Source, tasks: list[MarkdownTask]) -> None:
    optional, under_ticked, moves = [], [], []
    for task in tasks:
        to_do = [box for box in (*task.boxes, *task.steps) if not box.done]
        moves += [box for box in to_do if box.moves_plan]
        to_do = [box for box in to_do if not box.moves_plan]
        if all(box.done for box in task.boxes):
            under_ticked += [box for box in to_do if not is_skipped(box)]
        else:
            optional += to_do[:1] if task.optional else [box for box in to_do if is_skipped(box)]
    _warn(source, moves, _STAYS)
    _warn(source, optional, "not worked: marked as optional, deferred or cancelled.")
    _warn(source, under_ticked, "not worked: the item above is ticked. Untick it to have it done.")


def _warn(source: Source, boxes: Iterable[Box], why: str) -> None:
    """Warn of boxes that are not worked, once for each section."""
    for _, run in groupby(boxes, key=lambda box: box.section):
        first, *rest = run
        more = f" and {len(rest)} more are" if rest else " is"
        source.warn(first.start + 1, f"“{one_line(first.title, 50)}”{more} {why}")
