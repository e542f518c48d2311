"""A rename that the objective asks for: the starting tests follow it, and need no review.

A name that the objective mentions must be gone from the source, and the tests may differ, token by
token, only by a name that the source has gained. The renamed tests then stand for the old ones.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from ralph_server.core.base.text import listing
from ralph_server.core.results.changes import Change, Entry
from ralph_server.core.results.ledger import Ledger
from ralph_server.ecosystems.syntax.source import TestFunction
from ralph_server.ecosystems.syntax.test_functions import find_tests
from ralph_server.ecosystems.table import is_code
from ralph_server.host.snapshots.contents import SnapshotError, blobs_of
from ralph_server.host.threads import computed
from ralph_server.verify.guard import mixed, tokens
from ralph_server.verify.guard.reruns import GuardContext
from ralph_server.verify.guard.restoration import Restoration

_WORD = re.compile(r"\w+")
_IMPORTING = frozenset(("from", "import", "include", "use", "using"))
_LEAD_IN = ("#", "//", "/*", "*", "@")


@dataclass(frozen=True)
class Names:
    """What the source has lost and gained."""

    gone: Set[str]
    """Names of its own that the objective mentions, and that it no longer has."""
    fresh: Set[str]


@dataclass(frozen=True)
class Match:
    """Today's version of a file, found to be the starting one under new names."""

    text: str
    """Without the tests that were added to it."""
    gone: Set[str]
    fresh: Set[str]
    titles: Mapping[str, str] = field(default_factory=dict)
    """The new name of each inline test whose name follows from its text, as a Rust doctest's."""


@dataclass(frozen=True)
class Rename:
    """What to hold the work to. Without a rename, that is the starting tests as they were."""

    context: GuardContext
    """Its baselines have today's ids."""
    plan: Restoration
    tests: Set[str] = field(default_factory=frozenset)
    """Today's tests in the files that follow the rename."""
    note: str = ""


async def follow(context: GuardContext, plan: Restoration) -> Rename:
    """Return the starting tests under their new names, if that is all that has changed in them."""
    store, files = context.submission.store, context.files
    starting = [back for back in plan.tests if back.path not in files.added]
    settings = list(dict.fromkeys(back for one in plan.settings.values() for back in one))
    try:
        if not (starting and (names := await _lost_and_gained(context))):
            return Rename(context, plan)
        contents = await store.read(blobs_of([*plan.tests, *settings]))
    except SnapshotError:
        return Rename(context, plan)

    def text(entry: Entry | None) -> str:
        return contents[entry.blob].decode(errors="surrogateescape") if entry else ""

    def match(old: Change, new: Change) -> Match | None:
        if not (old.after and new.before and old.after.mode == new.before.mode):
            return None
        if files.kinds[new.path] == "inline" and new.path in files.old:
            return _match_inline(new.path, files.old[new.path], files.new[new.path], names)
        return match_renamed(new.path, text(old.after), text(new.before), names)

    arrived = [back for back in plan.tests if back.after is None]
    matches, moves = dict[Change, Match](), dict[str, str]()
    for back in starting:
        for today in [back] if back.before else _likeliest_first(back.path, arrived, names):
            if today not in matches and (found := await computed(match, back, today)):
                matches[today], moves[back.path] = found, today.path
                break
        else:
            return Rename(context, plan)
    matches |= {back: one for back in settings if (one := await computed(match, back, back))}
    used = Names(
        {name for one in matches.values() for name in one.gone},
        {name for one in matches.values() for name in one.fresh},
    )
    if not (used.gone and used.fresh):
        return Rename(context, plan)

    tests = [back for back in plan.tests if back.path not in moves and back not in matches]
    for today, found in matches.items():
        if today.before and found.text != text(today.before):
            blob = await store.write(found.text.encode(errors="surrogateescape"))
            tests.append(
                today.model_copy(update={"after": Entry(mode=today.before.mode, blob=blob)})
            )
    kept = {c: tuple(b for b in one if b not in matches) for c, one in plan.settings.items()}
    plan = replace(plan, settings=kept, tests=tuple(tests))
    titles = {old: new for one in matches.values() for old, new in one.titles.items()}
    return await computed(_under_new_names, context, plan, used, moves, titles)


def _under_new_names(
    context: GuardContext,
    plan: Restoration,
    used: Names,
    moves: Mapping[str, str],
    titles: Mapping[str, str],
) -> Rename:
    submission, paths = context.submission, set(moves.values())
    checks, tests = dict(submission.checks), set[str]()
    for command, run in submission.runs.items():
        starting = with_new_ids(checks[command].starting, run.ledger, used, moves, titles)
        checks[command] = replace(checks[command], starting=starting)
        homes = run.ledger.files
        tests.update(t for t in run.ledger.having("passed") if t not in homes or homes[t] in paths)
    old, new = listing(sorted(used.gone)), listing(sorted(used.fresh))
    note = f"The starting tests changed only by a rename, from {old} to {new}."
    context = replace(context, submission=replace(submission, checks=checks))
    return Rename(context, plan, tests, note)


async def _lost_and_gained(context: GuardContext) -> Names | None:
    submission, files, store = context.submission, context.files, context.submission.store
    changes = [change for change in files.of_kind("source", "inline") if is_code(change.path)]
    mentioned = set(filter(tokens.is_name, _WORD.findall(submission.objective)))
    contents = await store.read(blobs_of(changes)) if mentioned else {}

    def declared(path: str, entry: Entry | None) -> set[str]:
        text = contents[entry.blob].decode(errors="replace") if entry else ""
        return {*tokens.declared_names(path, text), *_parts(path if entry else "")}

    def compare() -> Names:
        sides = [(declared(c.path, c.before), declared(c.path, c.after)) for c in changes]
        gone = {name for old, new in sides for name in old - new}
        return Names(gone & mentioned, {name for old, new in sides for name in new - old})

    if not (contents and (names := await computed(compare)).gone):
        return None

    def is_source(path: str) -> bool:
        return is_code(path) and files.is_source(path)

    holders = list(filter(is_source, await store.search(submission.tree, names.gone)))
    texts = await store.read_at(submission.tree, holders)
    gone = names.gone - await computed(_in_use, texts)
    return Names(gone, names.fresh - gone) if gone else None


def _in_use(texts: Mapping[str, bytes]) -> set[str]:
    """Return the words of the source's code and imports. Comments and strings use no name."""
    words = set[str]()
    for path, content in texts.items():
        text = content.decode(errors="replace")
        words.update(_WORD.findall(tokens.code_of(path, text)), tokens.split_imports(path, text)[0])
    return words


def _parts(path: str) -> list[str]:
    return _WORD.findall(path.rpartition(".")[0])


def _likeliest_first(path: str, arrived: Sequence[Change], names: Names) -> list[Change]:
    """Return the new files that a deleted one may have become: its path changed only by names."""

    def rest(path: str, known: Set[str]) -> list[str]:
        return [part for part in re.split(r"[\W_]+", path) if part not in known]

    known = {part for name in (*names.gone, *names.fresh) for part in name.split("_")}
    name = path.rpartition("/")[2]
    return sorted(
        (new for new in arrived if new.path.rpartition(".")[2] == path.rpartition(".")[2]),
        key=lambda new: (rest(new.path, known) != rest(path, known), not new.path.endswith(name)),
    )


def match_renamed(path: str, old: str, new: str, names: Names) -> Match | None:
    """Return a match if a file differs only by new names, added tests, and its imports' order."""
    kept = _without_added_tests(path, tokens.plain(old), new, names)
    old_imports, old_body = tokens.split_imports(path, tokens.plain(old))
    new_imports, new_body = tokens.split_imports(path, tokens.plain(kept))
    before, after = tokens.tokens_of(path, old_body), tokens.tokens_of(path, new_body)
    if (pairs := _renamed_pairs(before, after, names)) is None:
        return None
    lost = Counter(old_imports) - Counter(new_imports)
    gained = Counter(new_imports) - Counter(old_imports)
    # An import for an added test is fine, unless it could replace what a starting test uses.
    shadows = (gained.keys() - _IMPORTING) & {*after, "as", "*"}
    if not (lost.keys() <= names.gone and all(gained[w] <= lost.total() for w in shadows)):
        return None
    if not shadows <= names.fresh:
        return None
    gone = {*lost, *(one for one, _ in pairs)}
    return Match(
        kept, gone, {*(gained.keys() & names.fresh if lost else ()), *(b for _, b in pairs)}
    )


def _match_inline(path: str, old: bytes, new: bytes, names: Names) -> Match | None:
    """Return a match if the tests inside a source file differ only by new names.

    Tests are put back by their names, so the starting ones get their new names first.
    """
    before, after = (data.decode(errors="surrogateescape") for data in (old, new))
    then, now = mixed.inline_tests(path, before), mixed.inline_tests(path, after)
    arrived = {title: tokens.tokens_of(path, now[title]) for title in now if title not in then}
    titles, successors = dict[str, str](), dict[str, str]()
    for title in (title for title in then if title not in now):
        body = tokens.tokens_of(path, then[title])
        for other in arrived:
            if pairs := _renamed_pairs(body, arrived[other], names):
                titles[title] = other
                successors.update(pairs)
                del arrived[other]
                break
    words = successors | {a: b for a, b in titles.items() if _holds_renamed(a, b, names)}
    renamed = _WORD.sub(lambda word: words.get(word[0], word[0]), before)
    restored = mixed.with_starting_tests(path, renamed.encode(errors="surrogateescape"), new)
    found = match_renamed(path, restored.decode(errors="surrogateescape"), after, names)
    return found and Match(
        found.text, {*found.gone, *successors}, {*found.fresh, *successors.values()}, titles
    )


def _renamed_pairs(
    old: Sequence[str], new: Sequence[str], names: Names
) -> set[tuple[str, str]] | None:
    """Return each name and its successor, or None if the tokens differ in any other way."""
    if len(old) != len(new):
        return None
    pairs = set[tuple[str, str]]()
    for one, other in {pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]}:
        if one in names.gone and other in names.fresh:
            pairs.add((one, other))
        elif not _holds_renamed(one, other, names):
            return None
    return pairs if len(pairs) == len(dict(pairs)) else None


def _holds_renamed(old: str, new: str, names: Names) -> bool:
    """Return whether a word differs by a name inside it, as `TestAdd` does from `TestPlus`."""
    old, new = _folded(old), _folded(new)
    inside = [name for name in map(_folded, names.gone) if name and name in old]
    return any(old.replace(a, _folded(b)) == new for a in inside for b in names.fresh)


def _folded(word: str) -> str:
    return word.replace("_", "").lower()


def _without_added_tests(path: str, old: str, new: str, names: Names) -> str:
    def title(test: TestFunction) -> list[str]:
        return _WORD.findall(" ".join((*test.scope, test.name)))

    known, today = find_tests(path, old), find_tests(path, new)
    titles, same = [title(test) for test in known], {tuple(title(test)) for test in today}
    retitled = [one for one in titles if tuple(one) not in same]
    lines, added = new.split("\n"), set[int]()
    for test in (test for test in today if title(test) not in titles):
        if not any(_renamed_pairs(one, title(test), names) is not None for one in retitled):
            first = test.line - 1
            while first and lines[first - 1].lstrip().startswith(_LEAD_IN):
                first -= 1
            added.update(range(first, test.end_line))
    return "\n".join(line for number, line in enumerate(lines) if number not in added)


def with_new_ids(
    baseline: Ledger,
    today: Ledger,
    used: Names,
    moves: Mapping[str, str],
    titles: Mapping[str, str],
) -> Ledger:
    """Return a baseline in which each test whose id held an old name has today's id."""
    folded = sorted({_folded(name) for name in (*used.gone, *used.fresh)}, key=len, reverse=True)
    any_name = re.compile("|".join(map(re.escape, folded)))

    def key(test: str, file: str | None) -> str:
        moved = test.replace(file, moves.get(file, file), 1) if file else test
        scope, separator, title = moved.rpartition("::")
        return any_name.sub("\0", _folded(scope + separator + titles.get(title, title)))

    arrived = defaultdict[str, list[str]](list)
    for test in reversed(today.outcomes):
        if test not in baseline.outcomes:
            arrived[key(test, None)].append(test)
    ids = {}
    for test in (test for test in baseline.outcomes if test not in today.outcomes):
        if candidates := arrived.get(key(test, baseline.files.get(test))):
            ids[test] = candidates.pop()
    return replace(
        baseline,
        outcomes={ids.get(test, test): outcome for test, outcome in baseline.outcomes.items()},
        files={ids.get(test, test): moves.get(file, file) for test, file in baseline.files.items()},
    )
