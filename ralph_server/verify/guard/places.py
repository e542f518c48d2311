"""The places that hold tests in one project, though their names alone do not say so."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Set
from pathlib import Path

from ralph_server.ecosystems import table
from ralph_server.host.snapshots.gitignore import literal
from ralph_server.verify.guard.protection import Protection

_SPEC_FOLDER = re.compile(r"(?:[^/]*/)*?spec/")
_SPEC = re.compile(r"\.spec\.\w+$|[-_]spec\.(?:rb|lua|cr|sh|js|coffee)$|Spec\.(?:m?js|coffee)$")
_TEST_MARK = re.compile(r"^test_|(?:[-_.](?:test|spec)|Spec|Test)(?=\.\w+$)")


def spec_folders(at_start: Set[str], added: Set[str], reported: Set[str]) -> list[str]:
    """Return rules for the folders named `spec` that hold tests, and not the code which they test.

    A folder is judged by its starting files, or if it is new, by today's.
    """
    folders: dict[str, set[str]] = {}
    for paths in (added, at_start):
        found = defaultdict(set)
        for path in paths:
            if "spec/" in path and (folder := _SPEC_FOLDER.match(path)):
                found[folder[0]].add(path)
        folders |= found
    rules = []
    for name, files in folders.items():
        tests = {path for path in files if _SPEC.search(path) or path in reported}
        if tests and files.isdisjoint(_subject(test) for test in tests if _subject(test) != test):
            code = {path for path in files if table.is_code(path)}
            # Beside a test such as api_test.go lies the source of its package.
            has_specs = any("spec." in posixpath.basename(test).lower() for test in tests)
            if has_specs or len(tests) * 2 > len(code):
                # Its documents are specifications, which an agent may have to keep up to date.
                rules += [f"{_rule(name)}/**", f"!{_rule(name)}/**/*.md"]
    return rules


def _subject(test: str) -> str:
    folder, name = posixpath.split(test)
    return posixpath.join(folder, _TEST_MARK.sub("", name))


def _rule(folder: str) -> str:
    return literal(folder.rstrip("/"))


def link_targets(links: Mapping[str, str], workdir: Path) -> dict[str, str]:
    """Return where each link leads, as a path from the project's top.

    A link to a folder around itself is left out. It is how tests find the package, and is no test.
    """
    targets = {}
    for link, text in links.items():
        target = posixpath.join(posixpath.dirname(link), text)
        target = posixpath.normpath(target.removeprefix(f"{workdir}/"))
        if target != "." and not link.startswith(f"{target}/"):
            targets[link] = target
    return targets


def real_paths(paths: Set[str], targets: Mapping[str, str]) -> set[str]:
    """Return the files that are reached by those of these paths which lead through a link."""
    found = set()
    for path in paths if targets else ():
        link = path
        while link.strip("/") and link not in targets:
            link = posixpath.dirname(link)
        if link in targets:
            found.add(targets[link] + path.removeprefix(link))
    return found


def linked_folders(protection: Protection, targets: Mapping[str, str]) -> list[str]:
    """Return rules for the folders that a link such as `tests` makes into test folders."""
    return [
        f"{_rule(target)}/**"
        for link, target in targets.items()
        if protection.role(f"{link}/a") == "test" and not protection.role(link)
    ]


def behind_links(protection: Protection, targets: Mapping[str, str]) -> tuple[str, ...]:
    """Return the files and folders that protected links lead to, each with a slash at its end."""
    left, found = dict(targets), tuple[str, ...]()
    while protected := [
        link
        for link in left
        if protection.role(link) or protection.role(f"{link}/a") or f"{link}/".startswith(found)
    ]:
        found += tuple(f"{left.pop(link)}/" for link in protected)
    return found
