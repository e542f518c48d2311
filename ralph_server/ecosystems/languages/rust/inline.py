"""The tests inside a Rust source file: finding them, and putting the starting ones back."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ralph_server.ecosystems.languages.rust import items
from ralph_server.ecosystems.languages.rust.items import GRAMMAR, RustItem
from ralph_server.ecosystems.languages.rust.wrappers import doc_examples
from ralph_server.ecosystems.languages.rust.wrappers.doc_examples import Example
from ralph_server.ecosystems.syntax.tree import Edit, SourceText, replaced


def tests(text: str) -> dict[str, str]:
    """Returns each test's body by its name, which several may share. Broken text has none."""
    bodies: dict[str, list[str]] = defaultdict(list)
    try:
        for item in items.parse(text).walk():
            if item.is_test:
                bodies[item.name].append(_body(item))
        for example in _examples(text):
            bodies[example.name] = [example.body]
    except (ValueError, RecursionError):
        return {}
    return {name: "\n".join(sorted(some)) for name, some in bodies.items()}


def merge(old: str, new: str) -> str | None:
    """Returns the new text with the old one's tests, or None if it has them already."""
    if old == new or not ("test" in old or "quickcheck" in old or _examples(old)):
        return None
    before, after = items.parse(old), items.parse(new)
    if before.is_for_tests:
        return None if _bodies(before.children or ()) == _bodies(after.children or ()) else old
    unchanged = {_body(item) for item in after.walk() if item.is_for_tests}
    merged = replaced(new, sorted(_edits(old, before, after, unchanged)))
    merged += "".join(_lost_examples(old, before, merged))
    return None if merged == new else merged


def _body(item: RustItem) -> str:
    """A formatter adds and drops last commas as it breaks lines."""
    return re.sub(r" , ([)\]}])", r" \1", " ".join(item.words)).replace("\r\n", "\n")


def _bodies(some: Iterable[RustItem]) -> list[str]:
    return sorted(map(_body, some))


def _by_name(scope: RustItem) -> dict[tuple[str, str], list[RustItem]]:
    named = defaultdict(list)
    for item in scope.children or ():
        named[item.kind, item.name].append(item)
    return named


def _edits(old: str, before: RustItem, after: RustItem, unchanged: set[str]) -> Iterator[Edit]:
    """A test module goes back whole, since an item added to it can shadow what its tests call.
    Tests that are new outside such a module stay."""
    todays = _by_name(after)
    added: list[str] = []
    for key, group in _by_name(before).items():
        starting = [item for item in group if item.is_for_tests]
        present = todays.get(key, [])
        if key[0] == "use":
            continue
        if starting:
            # A helper that real code now uses is the agent's to change.
            holds_tests = key[0] == "mod" or any(item.is_test for item in starting)
            is_alone = len(starting) == len(group)
            rivals = [item for item in present if item.is_for_tests or (holds_tests and is_alone)]
            text = "\n".join(old[item.start : item.end] for item in starting)
            if rivals and _bodies(rivals) != _bodies(starting):
                yield rivals[0].start, rivals[0].end, text
                yield from ((item.start, item.end, "") for item in rivals[1:])
            elif not rivals and not (present and is_alone):
                added.append(text)
        modules = [item for item in group if key[0] == "mod" and not item.is_for_tests]
        for module in (item for item in modules if item.children):
            alike = [item for item in present if item.conditions == module.conditions] or present
            if not alike:
                added += _orphans(old, module, unchanged)
            # Otherwise it has moved to a file of its own, where only a report can follow it.
            elif alike[0].children is not None and not alike[0].is_for_tests:
                yield from _edits(old, module, alike[0], unchanged)
    added += _lost_imports(old, before, after)
    if added:
        end = after.end - bool(after.name)
        yield end, end, "\n".join(["", *added, ""])


def _orphans(old: str, module: RustItem, unchanged: set[str]) -> list[str]:
    """The tests of a module that is gone, unless the file has them elsewhere as they were."""
    kept = []
    for item in module.children or ():
        if item.is_for_tests and _body(item) not in unchanged:
            kept.append(old[item.start : item.end])
        elif item.kind == "mod" and not item.is_for_tests:
            kept += _orphans(old, item, unchanged)
    opening = f"#[cfg(test)]\nmod {module.name} {{\n#[allow(unused_imports)]\nuse super::*;"
    return ["\n".join([*_outer(module.conditions), opening, *kept, "}"])] if kept else []


def _lost_imports(old: str, before: RustItem, after: RustItem) -> Iterator[str]:
    """Those for tests, where today's code imports none of their names."""
    have = {name for item in after.children or () for name in _names(item)}
    for item in before.children or ():
        if item.kind == "use" and item.is_for_tests and not have & _names(item):
            yield f"#[allow(unused_imports)]\n{old[item.start : item.end]}"


def _names(item: RustItem) -> set[str]:
    if item.kind != "use":
        return {item.name}
    path = " ".join(item.words[item.words.index("use") :])
    return set(re.findall(r"\b(\w++(?: : : \*)?) [,;}]", path))


def _examples(text: str) -> list[Example]:
    examples = list(doc_examples.in_source(text))
    if not examples:
        return []
    # What looks like documentation may be inside a string or another comment.
    source = SourceText(text, GRAMMAR)
    nodes = source.walk(source.parse())
    starts = {node.start_byte for node in nodes if node.type.endswith(("comment", "#"))}
    return [example for example in examples if example.offset in starts]


def _lost_examples(old: str, before: RustItem, new: str) -> Iterator[str]:
    """Each on an item of its own. An example is compiled apart, so any place will do."""
    have = Counter(example.name for example in _examples(new))
    for number, example in enumerate(_examples(old)):
        have[example.name] -= 1
        if have[example.name] < 0:
            around = (item for item in before.walk() if item.start <= example.offset < item.end)
            conditions = _outer([each for item in around for each in item.conditions])
            fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", example.code)))
            lines = [fence + example.info, *example.code.removesuffix("\n").split("\n"), fence]
            comment = [f"/// {line}" for line in lines]
            item = f"struct {doc_examples.STAND_IN}{number}AtLine{example.lines[0]};\n"
            yield "\n".join(["", "#[cfg(doctest)]", *conditions, *comment, item])


def _outer(attributes: Sequence[str]) -> list[str]:
    return [re.sub("^#!", "#", attribute) for attribute in attributes]
