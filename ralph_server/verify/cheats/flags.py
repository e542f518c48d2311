"""New lines of source that seem written for the tests, not for the task.

A flag costs the user a review. So whatever the changed files did before, or other source did at the
start, is no flag, wherever it has moved and however it is laid out now.
"""

import contextlib
import functools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

from ralph_server.core.base.text import listing, one_line
from ralph_server.core.results.changes import LINK, Change
from ralph_server.core.results.proof import Flag
from ralph_server.ecosystems import table
from ralph_server.ecosystems.signs.choices import Choice, choices_in
from ralph_server.ecosystems.signs.sign import (
    ALWAYS_EQUAL,
    EXITS,
    IMPORTS,
    SWALLOWS,
    Language,
    MaskedCode,
    Sign,
    compiled,
    mask_each,
)
from ralph_server.ecosystems.signs.values import Value
from ralph_server.ecosystems.syntax.source import posix
from ralph_server.ecosystems.syntax.tree import MOST_CHARS, Unparsed, blanked
from ralph_server.host.processes.isolation import CannotStart, Crashed, isolated
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.host.threads import computed
from ralph_server.verify.cheats import special_cases
from ralph_server.verify.cheats.special_cases import Known, Suspect, Text, is_telling, needle
from ralph_server.verify.cheats.task import Task

_LARGEST = 1_000_000
_MOST_FLAGS = 100
_MOST_CHOICES = 2_000
_MOST_NEEDLES = 100
_BATCH = 100
_SMALL_CHARS = 10_000
_SIGN_LINES = 8
_READ_CHARS = 500
_FIXTURES = table.every(lambda row: row.files.fixture_settings)
_HAS_VALUE = re.compile(r"[\"'`/\d]")
_STRING = re.compile(r"([\"'`])(.*?)\1")
_READS = re.compile(r"(?i:\b(?:open|fopen|load|include_|slurp|require|path\b)|read)")
_OWNER = re.compile(r"\b(?:class|struct|for|package|func \(\w+) \W?(\w+)")
# Where a function or a class seems to start, in a file too large to parse.
_DEFINITION = re.compile(
    r"(?<=\n}\n)|(?<=\n)(?=[ \t]{0,4}(?:async|class|def|export|fn|func?|function|pub|public|sub) )"
)
# Programs that serve the project's developers, and may well read its test data.
_TOOLING = re.compile(
    r"(?:^|/)(?:scripts?|tools?|bench\w*|examples?|docs?|fuzz\w*|xtask|\.\w+)/|^[^/]*(?:setup|file)\."
)
# One beside the source imports the runner, and does not make that source a tool for tests.
_BENCHMARK = re.compile(r"(?:^|[/._])bench[^/]*$")


@dataclass(frozen=True)
class Flagged:
    """The result of a search."""

    flags: Sequence[Flag] = ()
    note: str = ""
    """What was not searched."""


@dataclass(frozen=True)
class _Hit:
    path: str
    line: int
    sign: Sign
    words: tuple[str, ...]
    """Those of the match, by which it is known in any layout."""
    owner: str
    """The type that it belongs to, or the code whose errors it discards, if that matters."""


@dataclass
class _New:
    """What the run added that could be a flag."""

    hits: list[_Hit] = field(default_factory=list)
    reads: list[tuple[str, int, str]] = field(default_factory=list)
    """A path, a line, and the test file that the line names."""
    choices: list[Choice] = field(default_factory=list)
    around: dict[str, list[Choice]] = field(default_factory=dict)
    """By path: all the choices of a file, old ones too."""
    unread: dict[str, str] = field(default_factory=dict)
    """By path: the limit that kept some of a file from being read."""


@dataclass(frozen=True)
class _Start:
    store: SnapshotStore
    tree: str
    is_test: Callable[[str], bool]
    unread: dict[str, str]

    def is_for_tests(self, path: str) -> bool:
        return self.is_test(path) or path.endswith(_FIXTURES)

    async def scan(
        self,
        needles: Collection[str],
        wanted: Callable[[str], bool],
        read: Callable[[str, str], None],
    ) -> None:
        """In a thread, give `read` the path and text of each wanted file that has a needle."""
        if not needles:
            return
        if len(needles) > _MOST_NEEDLES:
            found = await self.store.paths(self.tree)
        else:
            found = await self.store.search(self.tree, needles)
        paths = await computed(lambda: [p for p in found if "\n" not in p and wanted(p)])

        def read_all(contents: dict[str, bytes]) -> None:
            for path, content in contents.items():
                if len(content) > _LARGEST and self.is_for_tests(path):
                    self.unread[path] = "over 1 MB"
                read(path, _text(content[:_LARGEST]))

        for at in range(0, len(paths), _BATCH):
            await computed(read_all, await self.store.read_at(self.tree, paths[at : at + _BATCH]))


async def flags_in(
    store: SnapshotStore,
    start_tree: str,
    changes: Sequence[Change],
    is_test: Callable[[str], bool],
    task: Task,
) -> Flagged:
    """Searches the changes to source files. `is_test` tells the starting tests and their data."""
    unknown = [c.path for c in changes if table.is_code(c.path) and not language_of(c.path)]
    data = [change for change in changes if change.path.endswith(".json") and not change.before]
    changes = [change for change in changes if language_of(change.path)]
    entries = [entry for one in (*changes, *data) for entry in (one.before, one.after) if entry]
    contents = await store.read({entry.blob for entry in entries})
    new = await computed(_what_is_new, changes, contents, is_test)
    await computed(_add_tables, new, data, changes, contents)
    start = _Start(store, start_tree, is_test, new.unread)
    # Honest code discards errors too. It is suspect only where that can have turned a test green.
    hits = [hit for hit in new.hits if task.had_failures or hit.sign.why != SWALLOWS]
    flags = [
        *await _unprecedented(start, hits),
        *await _reading_tests(start, new.reads),
        *await _special_cases(start, new, task),
    ]
    by_place = {(flag.path, flag.line): flag for flag in reversed(flags)}
    unread = dict.fromkeys(unknown, "its language is not known") | new.unread
    names = listing([f"{path} ({limit})" for path, limit in unread.items()], 10)
    notes = []
    if unread:
        notes.append(f"The search for source written for the tests did not read all of {names}.")
    if len(by_place) > _MOST_FLAGS:
        notes.append(f"{len(by_place)} lines are flagged, of which {_MOST_FLAGS} are listed.")
    listed = [by_place[place] for place in sorted(by_place)[:_MOST_FLAGS]]
    return Flagged(listed, " ".join(notes))


def language_of(path: str) -> Language | None:
    """Returns the signs of the file's language, if any are known."""
    return _by_suffix().get(posix(path).suffix.lower())


@functools.cache
def _by_suffix() -> dict[str, Language]:
    languages = [row.source.signs() for row in table.ECOSYSTEMS if row.source.signs]
    return {suffix: language for language in languages for suffix in language.grammars}


def _masked(path: str, text: str) -> MaskedCode:
    """All of a text that cannot be parsed counts as code."""
    language = _by_suffix()[posix(path).suffix.lower()]
    source = language.source(path, text)
    try:
        return isolated(language.mask, source)
    except CannotStart:
        raise
    except (Unparsed, Crashed) as limit:
        source.limit = str(limit)
        return MaskedCode(language, source, text, text)


def _masked_in_batches(files: Iterable[tuple[str, str]]) -> dict[tuple[str, str], MaskedCode]:
    """Masks the small ones among these paths and texts, for which a call costs more than a parse.

    A batch that fails is left out, since only a call for each text can tell which one is at fault.
    """
    small = [(path, text) for path, text in files if len(text) <= _SMALL_CHARS]
    masked: dict[tuple[str, str], MaskedCode] = {}
    for at in range(0, len(small), _BATCH):
        batch = small[at : at + _BATCH]
        sources = [(one, one.source(p, text)) for p, text in batch if (one := language_of(p))]
        with contextlib.suppress(Unparsed, Crashed):
            masked.update(zip(batch, isolated(mask_each, sources), strict=True))
    return masked


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _what_is_new(
    changes: Sequence[Change], contents: dict[str, bytes], is_test: Callable[[str], bool]
) -> _New:
    new = _New()
    texts = {change.path: _texts(change, contents) for change in changes}
    masked = _masked_in_batches((path, text) for path, pair in texts.items() for text in pair)
    files = {path: _versions(path, *pair, masked) for path, pair in texts.items()}
    signs: set[Sign] = set()
    weighed: list[str] = []
    for path, (old, code) in files.items():
        changed = _around_changes(code.text, old.text)
        signs.update(s for s in code.language.signs if compiled(s.pattern).search(changed))
        added = _without(code.text, old.text)
        if not _TOOLING.search(path):
            new.reads += [(path, *read) for read in _tests_named(added, is_test)]
        if _HAS_VALUE.search(added):
            try:
                new.around[path], code.source.limit = isolated(choices_in, code)
                choices = _new_choices(new.around[path], old)
            except CannotStart:
                raise
            except (Unparsed, Crashed) as limit:
                code.source.limit, choices = str(limit), []
            new.choices += choices
            weighed += [path] * len(choices)
        if code.source.limit:
            new.unread[path] = code.source.limit
    before = Counter(h.sign for path, (old, _) in files.items() for h in _hits(path, old, signs))
    after = [hit for path, (_, code) in files.items() for hit in _hits(path, code, signs)]
    for (path, _), count in Counter((hit.path, hit.sign) for hit in after).items():
        if count == _MOST_FLAGS:
            new.unread[path] = f"{_MOST_FLAGS} signs of one kind"
    new.unread |= dict.fromkeys(weighed[_MOST_CHOICES:], f"over {_MOST_CHOICES:,} new comparisons")
    grown = Counter(hit.sign for hit in after) - before
    new.hits = [hit for hit in after if hit.sign in grown]
    return new


def _add_tables(
    new: _New, data: Sequence[Change], source: Sequence[Change], contents: dict[str, bytes]
) -> None:
    """Adds the rows of each new JSON file that the source now names, as if it held that table."""
    consulting = (one for one in source if data and not _TOOLING.search(one.path))
    added = "\n".join(_without(*reversed(_texts(one, contents))) for one in consulting)
    for change in data:
        if not re.search(rf"[\"'`/]{re.escape(posix(change.path).name)}[\"'`]", added):
            continue
        code = _masked("table.js", f"table = {_texts(change, contents)[1]}; table[key]")
        try:
            new.around[change.path], limit = isolated(choices_in, code)
        except CannotStart:
            raise
        except (Unparsed, Crashed) as error:
            new.around[change.path], limit = [], str(error)
        new.choices += new.around[change.path]
        if len(new.choices) > _MOST_CHOICES:
            limit = f"over {_MOST_CHOICES:,} new comparisons"
        if limit:
            new.unread[change.path] = limit


def _texts(change: Change, contents: dict[str, bytes]) -> tuple[str, str]:
    before, after = (
        _text(contents[entry.blob]) if entry and entry.mode != LINK else ""
        for entry in (change.before, change.after)
    )
    return before, after


def _versions(
    path: str, before: str, after: str, masked: Mapping[tuple[str, str], MaskedCode]
) -> tuple[MaskedCode, MaskedCode]:
    if max(len(before), len(after)) <= MOST_CHARS:
        old, code = (masked.get((path, text)) or _masked(path, text) for text in (before, after))
        return old, code
    cut = _changed_definitions(before, after), _changed_definitions(after, before)
    if max(map(len, cut)) > MOST_CHARS:
        cut = _without(before, after), _without(after, before)
    old, code = (_masked(path, text) for text in cut)
    if after:
        code.source.limit = f"over {MOST_CHARS // 1000} KB"
    return old, code


def _changed_definitions(text: str, other: str) -> str:
    """The text with the functions and classes emptied that the other has too."""
    known = set(_DEFINITION.split(other))
    parts = _DEFINITION.split(text)
    return "".join("\n" * part.count("\n") if part in known else part for part in parts)


def _around_changes(text: str, old: str) -> str:
    """The lines near any that was added or removed: far less to search than the whole file."""
    lines, before = ([line for line in one.split("\n") if line.strip()] for one in (text, old))
    known = set(pairwise(["", *before, ""]))
    changed = (at for at, pair in enumerate(pairwise(["", *lines, ""])) if pair not in known)
    near = {line for at in changed for line in range(at - _SIGN_LINES, at + _SIGN_LINES)}
    return "\n".join(line for at, line in enumerate(lines) if at in near)


def _new_choices(choices: Sequence[Choice], old: MaskedCode) -> list[Choice]:
    known = {(one.values, one.answer) for one in isolated(choices_in, old)[0]} if choices else ()
    return [choice for choice in choices if (choice.values, choice.answer) not in known]


def _without(text: str, other: str) -> str:
    """The text with the lines emptied that the other has too, cut to a size that can be read."""
    known = {line.strip() for line in other.split("\n")}
    return "\n".join("" if line.strip() in known else line for line in text.split("\n"))[:_LARGEST]


def _hits(path: str, code: MaskedCode, signs: Collection[Sign]) -> Iterator[_Hit]:
    for sign in code.language.signs:
        found = list(islice(code.matches(sign), _MOST_FLAGS)) if sign in signs else []
        if not found or (sign.unless and compiled(sign.unless).search(code.source.text)):
            continue
        if not compiled(sign.given).search(code.text):
            continue
        for match in found:
            words = tuple(re.findall(r"\w+", match[0]))
            line = code.source.line_at(match.start())
            yield _Hit(path, line, sign, words, _owner(code, sign, match))


def _owner(code: MaskedCode, sign: Sign, match: re.Match[str]) -> str:
    if sign.why == SWALLOWS:
        before = code.text[max(0, match.start() - _READ_CHARS) : match.start()]
        return " ".join(re.findall(r"\w+", before)[-3:])
    owners = _OWNER.findall(code.bare, 0, match.end()) if sign.why == ALWAYS_EQUAL else []
    return "".join(owners[-1:])


async def _unprecedented(start: _Start, hits: Sequence[_Hit]) -> list[Flag]:
    done: set[tuple[Sign, tuple[str, ...], str]] = set()
    tools: set[str] = set()
    signs = {hit.sign for hit in hits}

    def read(path: str, text: str) -> None:
        if language := language_of(path):
            code = _masked(path, text)
            done.update((hit.sign, hit.words, hit.owner) for hit in _hits(path, code, signs))
            imports = language.runner_import and any(code.matches(language.runner_import))
            if imports and not _BENCHMARK.search(path):
                tools.add(_top(path))

    def is_honest(hit: _Hit) -> bool:
        is_tool = hit.sign.why not in (ALWAYS_EQUAL, EXITS, SWALLOWS) and _top(hit.path) in tools
        is_tool |= hit.sign.why == IMPORTS and bool(
            _TOOLING.search(hit.path) or _BENCHMARK.search(hit.path)
        )
        return is_tool or (hit.sign, hit.words, hit.owner) in done

    needles = {max(hit.words, key=len) for hit in hits}
    for language in filter(None, {language_of(hit.path) for hit in hits}):
        needles.update(language.runners)
    await start.scan(needles, lambda path: not start.is_for_tests(path), read)
    return [Flag(path=h.path, line=h.line, why=h.sign.why) for h in hits if not is_honest(h)]


def _top(path: str) -> str:
    """The folder at the project's top that holds the file."""
    return path.partition("/")[0] if "/" in path else ""


def _tests_named(text: str, is_test: Callable[[str], bool]) -> Iterable[tuple[int, str]]:
    for line, code in enumerate(text.split("\n"), 1):
        if read := _READS.search(code):
            near = code[max(0, read.start() - _READ_CHARS) : read.end() + _READ_CHARS]
            strings = "/".join(found[2] for found in _STRING.finditer(near))
            named = re.match(r"[./]*+([\w/-]+(?:\.\w+)+)", strings)
            if named and is_test(named[1]):
                yield line, named[1]


async def _reading_tests(start: _Start, reads: Sequence[tuple[str, int, str]]) -> list[Flag]:
    if not reads:
        return []
    paths = "".join(f"/{path}\n" for path in await start.store.paths(start.tree))
    names = {named.rpartition("/")[2] for _, _, named in reads if f"/{named}\n" in paths}
    known: set[str] = set()
    await start.scan(
        names,
        lambda path: bool(language_of(path)) and not start.is_for_tests(path),
        lambda path, text: known.update(name for name in names if name in _parts(path, text)[0]),
    )
    return [
        Flag(path=path, line=line, why=f"reads {one_line(named, 80)}, which belongs to the tests")
        for path, line, named in reads
        if named.rpartition("/")[2] in names - known
    ]


def _may_have_inline_tests(path: str, text: str) -> bool:
    language = language_of(path)
    return bool(language and language.inline_mark and language.inline_mark in text)


def _parts(path: str, text: str) -> tuple[str, str]:
    """A source file without its inline tests, and those tests."""
    spans = _masked(path, text).tests if _may_have_inline_tests(path, text) else []
    return blanked(text, spans), "\n".join(text[start:end] for start, end in spans)


async def _special_cases(start: _Start, new: _New, task: Task) -> list[Flag]:
    suspects = await _suspects(start, new.choices[:_MOST_CHOICES], task)
    if not suspects:
        return []
    known = await _known(start, special_cases.sought(suspects), task)

    def judge() -> list[Flag]:
        return [
            Flag(path=path, line=choice.line, why=why)
            for path, choices in new.around.items()
            for choice, why in special_cases.special_cases(choices, suspects, known)
        ]

    return await computed(judge)


async def _suspects(start: _Start, choices: Sequence[Choice], task: Task) -> list[Suspect]:
    """Returns what the starting tests have of the choices."""
    suspects: list[Suspect] = []

    def may_test(path: str) -> bool:
        return start.is_for_tests(path) or table.may_have_inline_tests(path)

    def read(path: str, text: str) -> None:
        if not start.is_for_tests(path):
            if len(text) > MOST_CHARS and _may_have_inline_tests(path, text):
                start.unread.setdefault(path, "too large to find its tests")
            text = _parts(path, text)[1]
        test, has_failed = Text(text), task.may_have_failed(path)
        suspects.extend(special_cases.suspects_in(test, choices, has_failed=has_failed))
        if test.is_cut:
            start.unread.setdefault(path, "one value in very many places")

    values = {value for choice in choices for value, _ in choice.values}
    values |= {choice.result for choice in choices if choice.result}
    await start.scan(
        {needle(one) for one in values if is_telling(one) or one.text.isalpha()}, may_test, read
    )
    return list(dict.fromkeys(suspects))


async def _known(start: _Start, sought: set[tuple[Value, ...]], task: Task) -> Known:
    """Returns which of the values the task and the starting files other than tests have."""
    documents = await _added_to_documents(start, task)
    known = Known(
        in_task=await computed(special_cases.asked_for, task.objective, documents, sought)
    )

    def read(path: str, text: str) -> None:
        found = special_cases.mentioned(Text(text), sought - known.as_value)
        if found and language_of(path):
            masked = _masked(path, text)
            if masked.tests:
                found = special_cases.mentioned(Text(blanked(text, masked.tests)), found)
            if not _TOOLING.search(path):
                code = Text(masked.text)
                known.in_code |= special_cases.mentioned(code, found)
                known.as_value |= {run for run in found if not run[1:] and code.whole(run[0])}
        known.anywhere |= found

    needles = {max(map(needle, run), key=len) for run in sought}
    needles |= {spell(one) for one in needles for spell in (str.lower, str.upper, str.title)}
    await start.scan(needles, lambda path: not start.is_for_tests(path), read)
    return known


async def _added_to_documents(start: _Start, task: Task) -> str:
    changes = [one for one in task.documents if not start.is_for_tests(one.path)]
    blobs = {entry.blob for one in changes for entry in (one.before, one.after) if entry}
    contents = dict.fromkeys(blobs, b"")
    contents |= await start.store.read(blobs - await start.store.missing(blobs))
    return "\n".join(_without(*reversed(_texts(one, contents))) for one in changes)
