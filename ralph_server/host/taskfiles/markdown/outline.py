"""The headings and boxes of a Markdown file, as its writer meant them."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ralph_server.core.base.text import inert
from ralph_server.host.taskfiles.markdown.after import Clause, clauses_in, without_after
from ralph_server.host.taskfiles.source import MAX_DEPTH, Source
from ralph_server.host.taskfiles.words import state_of

if TYPE_CHECKING:
    from markdown_it.token import Token

_TICKS = frozenset("xX✓✔✅☑√")
_BULLET = r"(?:[-*+•]|[0-9]{1,9}[.)])"
_MARK = r"(?P<bold>\*\*)?\[(?P<mark>[^\[\]\d]{0,14})\](?![(\[])(?P<star>\\?\*(?=\s))?"
_BOX = re.compile(rf"(?:[\s\ufeff]|\x1b\[[0-9;]*m)*+{_BULLET}\s*+{_MARK}")
_HEADING_BOX = re.compile(rf"[\s\ufeff]*+#{{1,6}}\s++(?:{_BULLET}\s++)?{_MARK}")
_TYPED_BULLET = re.compile(rf"^([ \t]*+{_BULLET})[ \t]*+")
_BLANKS = re.compile(r"[^\S\t]")
_LABEL = re.compile(r"\*\*[^*]{1,60}\*\*:?|[^.:]{1,60}:")
_PUT_AWAY = re.compile(
    r"(?:\W*[a-z]?[\d.]+\W+)?\W*(?:(?P<archive>archive)|move)\s+(?:th(?:is|e)\s+)?"
    r"(?:(?:completed|finished)\s+)?"
    r"(?:plan(?:\s+(?:file|doc|document))?|(?<=this\s)(?:file|document)|`?(?P<file>[^\s`]+\.md)`?)"
    r"(?:(?::|\s(?:in)?to\s|\sunder\s).*\b(?:completed?|done|archived?|finished)"
    r"(?:/|\W*$|`?\s(?:folder|dir))|(?(archive)\W*$|(?!)))",
    re.IGNORECASE,
)
VERIFY = re.compile(
    r"(?<![^\s(])[*_]{0,2}verify[*_]{0,2}:[*_]{0,2}\s*+(?:`([^`]+)`|``(.{1,2000}?)``)[^\w`]*+$",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Section:
    """A heading, and all that is under it. Lines count from 0, and `end` is past the last."""

    start: int
    end: int
    depth: int
    title: str
    above: tuple["Section", ...]
    body_end: int
    """Where the next heading of any level is."""
    boxes: list["Box"] = field(default_factory=list)
    """The outermost ones, those of subsections included."""
    has_own_box: bool = False

    @property
    def path(self) -> tuple["Section", ...]:
        """The sections around this one, outermost first, and itself."""
        return (*self.above, self)


@dataclass(eq=False)
class Box:
    """A list item or a heading that starts with a box."""

    start: int
    end: int
    title: str
    match: re.Match[str]
    section: Section
    label: str = ""
    """A line such as "Acceptance criteria:" that stands above it, as a heading would."""
    steps: list["Box"] = field(default_factory=list)
    """The boxes nested under it, at any depth."""
    moves_plan: bool = False
    """All that it asks is to put the plan's own file away."""

    @property
    def done(self) -> bool:
        """Whether the box is ticked."""
        mark = self.match["mark"].strip().rstrip("\ufe0f")
        return mark in _TICKS or state_of(mark) == "done"


@dataclass
class MarkdownOutline:
    """What in a Markdown file may make up a plan."""

    lines: list[str]
    sections: list[Section]
    """The first stands for the whole file."""
    boxes: list[Box] = field(default_factory=list)
    """The outermost ones."""
    checks: dict[int, str] = field(default_factory=dict)
    """The commands after `verify:`, by line."""
    clauses: list[Clause] = field(default_factory=list)
    """Each `(after: …)` and the like."""
    prose: list[tuple[Section, str]] = field(default_factory=list)
    """For each paragraph outside the boxes, its section and label."""
    examples: set[int] = field(default_factory=set)
    """The lines of code, comments and front matter."""
    doubtful: list[int] = field(default_factory=list)
    """Lines such as `- [A] text`, in a list that has no box."""


def outline_of(source: Source, lines: list[str]) -> MarkdownOutline:
    """Parse the lines into sections and boxes. Quotations and code hold neither."""
    from markdown_it import MarkdownIt

    # Past maxNesting the parser drops text silently, so it lies beyond the limit checked below.
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_DEPTH + 10})
    front = _front_matter(lines)
    tidy = [""] * front + [_tidied(line) for line in lines[front:]]
    tokens = parser.disable(["inline", "text_join", "reference"]).parse("\n".join(tidy))
    whole_file = Section(0, len(lines), 0, "", (), len(lines))
    outline = MarkdownOutline(lines, [whole_file], examples=set(range(front)))
    boxed = _boxed_items(tokens, outline)
    quotes, label = 0, ""
    for index, token in enumerate(tokens):
        quotes += token.nesting if token.tag == "blockquote" else 0
        if not token.map:
            continue
        (start, end), section = token.map, outline.sections[-1]
        if token.level > 2 * MAX_DEPTH + 1 and boxed:
            raise source.too_deep(start + 1)
        if token.type == "fence" or token.content.lstrip().startswith("<!--"):
            outline.examples.update(range(start, end))
            _require_closed(source, token, end - start)
        last = outline.boxes[-1] if outline.boxes else None
        holder = last if last and start < last.end else None
        if quotes:
            continue
        if token.type == "inline":
            outline.clauses += clauses_in(token.content, start)
        if token.type == "heading_open" and token.level == 0:
            _add_section(outline, start, int(token.tag[1]), tokens[index + 1].content)
            label = ""
        elif token.type == "list_item_open" and (match := boxed.get(start)):
            rest = [lines[start][match.end() :], *lines[start + 1 : end]]
            title = next(filter(None, map(_title, rest)), "")
            if title:
                box = Box(start, end, (match["bold"] or "") + title, match, section, label)
                box.moves_plan = _moves_plan(box.title, source.name)
                _add_box(outline, box, holder)
        elif token.type == "inline" and tokens[index - 1].type == "paragraph_open":
            for number, line in enumerate(without_after(token.content).split("\n"), start):
                if (check := VERIFY.search(line)) and (command := (check[1] or check[2]).strip()):
                    outline.checks[number] = command
            if not holder and _LABEL.fullmatch(line.strip()):
                label = line
            if not holder and token.content != label:
                outline.prose.append((section, label if token.content == line else ""))
    return outline


def starts_with_box(line: str) -> bool:
    """Return whether a line is a list item whose mark is surely a box."""
    return _is_sure(_BOX.match(line))


def _title(line: str) -> str:
    return without_after(line).strip()


def _moves_plan(title: str, name: str) -> bool:
    match = _PUT_AWAY.match(title[:400])
    return bool(match and (match["file"] or name).rpartition("/")[2] == name)


def _is_sure(match: re.Match[str] | None) -> bool:
    """`[ ]`, `[x]`, `[🔄]` and `[WIP]` are boxes anywhere. `[P]` and `[Story]` may be tags."""
    if match is None:
        return False
    mark = match["mark"].strip().rstrip("\ufe0f")
    if len(mark) <= 1:
        return not mark.isalpha() or mark in "xXoO"
    return mark.lower() in ("wip", "todo", "done", "doing", "blocked", "in progress")


def _may_be_box(mark: str) -> bool:
    """`[P]` is spec-kit's tag, which its plans explain in a list."""
    return len(mark) == 1 and mark != "P"


def _boxed_items(tokens: list["Token"], outline: MarkdownOutline) -> dict[int, re.Match[str]]:
    """The list items that start with a box. Beside a sure box, any mark is one."""
    boxed: dict[int, re.Match[str]] = {}
    lists: list[dict[int, re.Match[str]]] = []
    for token in tokens:
        if token.type.endswith("_list_open"):
            lists.append({})
        elif token.type.endswith("_list_close"):
            items = lists.pop()
            if any(map(_is_sure, items.values())):
                boxed |= items
            else:
                outline.doubtful += (n for n, m in items.items() if _may_be_box(m["mark"].strip()))
        elif token.type == "list_item_open" and token.map:
            start = token.map[0]
            if box := _BOX.match(outline.lines[start]):
                lists[-1][start] = box
    return boxed


def _add_section(outline: MarkdownOutline, start: int, depth: int, title: str) -> None:
    lines, last = outline.lines, outline.sections[-1]
    last.body_end = start
    for closed in (section for section in last.path if section.depth >= depth):
        closed.end = start
    above = tuple(section for section in last.path if section.depth < depth)
    section = Section(start, len(lines), depth, _title(title), above, len(lines))
    outline.sections.append(section)
    if (match := _HEADING_BOX.match(lines[start])) and _is_sure(match):
        section.title, section.has_own_box = _title(lines[start][match.end() :]), True
        _add_box(outline, Box(start, start + 1, section.title, match, section), None)


def _add_box(outline: MarkdownOutline, box: Box, holder: Box | None) -> None:
    if holder:
        holder.steps.append(box)
        return
    outline.boxes.append(box)
    for section in box.section.path:
        section.boxes.append(box)


def _require_closed(source: Source, fence: "Token", length: int) -> None:
    hidden = fence.content.splitlines()
    unclosed = fence.type == "fence" and fence.level == 0 and len(hidden) >= length - 1
    if unclosed and fence.map and any(map(starts_with_box, hidden)):
        cause = "this code fence is never closed, so it hides the boxes below. Close it."
        raise source.fault(fence.map[0] + 1, cause)


def _tidied(line: str) -> str:
    """Return a line with a real bullet and real spaces, if it has a box."""
    if "[" not in line or not _BOX.match(line):
        return re.sub(r"^(#+)\xa0", r"\1 ", inert(line).lstrip("\ufeff"))
    line = _BLANKS.sub(" ", inert(line).lstrip("\ufeff"))
    return _TYPED_BULLET.sub(lambda typed: typed[1].replace("•", "-") + " ", line)


def _front_matter(lines: list[str]) -> int:
    """Return how many lines the front matter takes."""
    fence = lines[0].lstrip("\ufeff").rstrip()
    if fence not in ("---", "+++") or len(lines) < 2 or not re.match(r"[\w-]+\s*[:=]", lines[1]):
        return 0
    ends = (n + 1 for n, line in enumerate(lines) if n and line.rstrip() in (fence, "..."))
    return next(ends, 0)
