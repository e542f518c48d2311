"""Plans in Markdown: lists whose items start with a box, or headings with boxes below."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ralph_server.core.base.hints import Advice
from ralph_server.core.base.text import clip, inert, one_line
from ralph_server.core.run.plan import Item
from ralph_server.host.taskfiles.document import Document, Group, Ids, Mark, ParsedItem, all_of
from ralph_server.host.taskfiles.markdown import links, order, tasks
from ralph_server.host.taskfiles.markdown.outline import (
    VERIFY,
    Box,
    MarkdownOutline,
    Section,
    outline_of,
    starts_with_box,
)
from ralph_server.host.taskfiles.markdown.tasks import MarkdownTask
from ralph_server.host.taskfiles.source import MAX_SECTION_CHARS, Source

_MAX_LINES = 100_000
_MAY_BE_TASK = re.compile(
    r"\[[^\[\]\d]{0,14}\](?![(\[])|[☐⬜□]|^.{0,9}#.{0,40}\d",
)
_STRAY_BOX = re.compile(r"(?:^[\W\d]{0,40}?|\|\s{0,9})(?:\[ \](?![(\[])|[☐⬜□])")


def read(source: Source) -> Document:
    """Return the plan in a Markdown file. That of a prompt has no entries."""
    lines = re.split(r"\r\n?|\n", source.text.rstrip("\x1a"))
    if not any(map(_MAY_BE_TASK.search, lines)):
        return Document(source)
    if len(lines) > _MAX_LINES:
        if not any(map(starts_with_box, lines)):
            return Document(source)
        cause = f"a checklist may have up to {_MAX_LINES:,} lines."
        raise source.fault(_MAX_LINES + 1, cause, Advice.SPLIT_PLAN())
    outline = outline_of(source, lines)
    items = tasks.find(source, outline)
    tasks.warn_of_headings(source, outline, items)
    _warn_of_stray_boxes(source, lines, outline, items)
    if not items:
        return Document(source)
    _require_merged(source, lines)
    for count, task in enumerate(items, 1):
        source.require_room(count, task.start + 1)
    return _Checklist(source, outline, items).document()


@dataclass(frozen=True, slots=True)
class _Text:
    """An item's text with any marks. It keeps nothing of the parse alive: freeing that for a long
    plan stops every thread."""

    around: tuple[str, ...]
    lines: tuple[str, ...]
    spans: tuple[tuple[int, int, int], ...]
    """Each mark's line, start and end."""
    details: str

    def __call__(self, marks: Sequence[str]) -> str:
        lines = list(self.lines)
        for (n, start, end), mark in zip(self.spans, marks, strict=True):
            lines[n] = lines[n][:start] + mark + lines[n][end:]
        return "\n\n".join(filter(None, (*self.around, _joined(lines), self.details)))


class _Checklist:
    def __init__(self, source: Source, outline: MarkdownOutline, items: list[MarkdownTask]):
        self._source = source
        self._outline = outline
        self._lines = outline.lines
        self._checks = outline.checks
        self._tasks = items
        self._ids = Ids()
        self._members = {parent: list[str]() for task in items for parent in task.parents}
        self._used_lines: set[int] = set()
        for task in (*items, *self._members):
            self._used_lines.update(range(task.start, task.end))
            if task.details:
                self._used_lines.update(range(task.details.start, task.details.end))
        # What a section says beside its boxes goes to those items; the rest goes to every item.
        own = {task.section for task in items if not task.is_section and task.section.depth > 1}
        self._intros = {section: self._intro(section) for section in own}
        self._parent_texts = {p: clip(self._text(p), MAX_SECTION_CHARS) for p in self._members}
        for section in own:
            self._used_lines.update(range(section.start, section.body_end))

    def document(self) -> Document:
        places = zip(self._tasks, order.stages(self._tasks), strict=True)
        entries = [self._entry(task, stage) for task, stage in places]
        items = links.linked(self._source, self._outline, self._tasks, [e.item for e in entries])
        entries = [replace(entry, item=item) for entry, item in zip(entries, items, strict=True)]
        groups = [
            Group(tuple(map(self._mark, parent.boxes)), tuple(members))
            for parent, members in self._members.items()
        ]
        return Document(self._source, entries, groups, self._rest(0, len(self._lines)))

    def _rest(self, start: int, end: int) -> str:
        kept = (self._lines[n].rstrip() for n in range(start, end) if n not in self._used_lines)
        return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip("\ufeff\n")

    def _intro(self, section: Section) -> str:
        above = [f"{'#' * s.depth} {s.title[:200]}" for s in section.above if s.depth > 1]
        own = clip(self._rest(section.start, section.body_end), MAX_SECTION_CHARS)
        return "\n".join([*above, own])

    def _text(self, span: MarkdownTask | Section) -> str:
        return _joined(self._lines[span.start : span.end])

    def _mark(self, box: Box) -> Mark:
        start, end = (self._source.starts[box.start] + n for n in box.match.span("mark"))
        old = box.match["mark"]
        return Mark(start, end, old, " ") if box.done else Mark(start, end, "x", old)

    def _entry(self, task: MarkdownTask, stage: order.Stage) -> ParsedItem:
        title = inert(task.title)
        if (check := VERIFY.search(title)) and check.start():
            title = title[: check.start()].rstrip(" \t\xa0(,;.—–-") or title
        boxes = [*task.boxes, *(step for step in task.steps if not tasks.is_skipped(step))]
        around = [self._intros.get(task.section, "") if not task.is_section else ""]
        around += [self._parent_texts[parent] for parent in task.parents]
        details = self._text(task.details) if task.details else ""
        spans = tuple((box.start - task.start, *box.match.span("mark")) for box in boxes)
        text_with = _Text(tuple(around), tuple(self._lines[task.start : task.end]), spans, details)
        checks = filter(None, map(self._checks.get, range(task.start, task.end)))
        item = Item(
            id=self._id(task, title),
            title=one_line(title, 200),
            text=text_with([box.match["mark"] for box in boxes]),
            done=all(box.done for box in task.boxes),
            line=task.start + 1,
            check=all_of(list(dict.fromkeys(checks))),
            optional=task.optional,
            stage=stage.number,
            alone=stage.alone,
        )
        for parent in () if task.optional else task.parents:
            self._members[parent].append(item.id)
        return ParsedItem(item, tuple(map(self._mark, boxes)), text_with)

    def _id(self, task: MarkdownTask, title: str) -> str:
        if task.is_section and (ticket := tasks.TICKET.match(title)):
            return self._ids.take(ticket[1].upper())
        # A task's number changes when one is put above it; its words do not.
        numbered = tasks.STRICT_TASK.match(title) or (task.is_section and tasks.TASK.match(title))
        words = (numbered[1].strip() if numbered else "") or title
        return self._ids.make(words, task.section.title)


def _joined(lines: list[str]) -> str:
    return textwrap.dedent("\n".join(lines)).strip("\ufeff").rstrip()


def _warn_of_stray_boxes(
    source: Source, lines: list[str], outline: MarkdownOutline, items: list[MarkdownTask]
) -> None:
    """Warn of boxes in a table or a quotation, with no bullet, or indented as code."""
    known = set(outline.examples)
    known.update(n for box in outline.boxes for n in range(box.start, box.end))
    known.update(n for task in items for n in range(task.start, task.end))
    stray = [n for n, line in enumerate(lines) if n not in known and _STRAY_BOX.search(line)]
    for _, run in groupby(enumerate(stray), key=lambda pair: pair[1] - pair[0]):
        (_, first), *rest = run
        more = f" and {len(rest)} more below it are" if rest else " is"
        cause = f"this box{more} not worked. Start a task's line with `- [ ]` and its title."
        source.warn(first + 1, cause)
    for line in (n for n in outline.doubtful if items and n not in known):
        source.warn(line + 1, "this mark is read as a tag. If the line is a task, give it `[ ]`.")


def _require_merged(source: Source, lines: list[str]) -> None:
    opening = next((n for n, line in enumerate(lines) if line.startswith("<<<<<<< ")), None)
    fences = sum(line.startswith(("```", "~~~")) for line in lines[: opening or 0])
    if opening is not None and fences % 2 == 0:
        raise source.fault(opening + 1, "this is an unresolved merge conflict. Resolve it first.")
