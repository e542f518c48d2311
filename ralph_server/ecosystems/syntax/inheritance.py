"""The tests that a class takes from other classes in its file, such as a mixin."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ralph_server.ecosystems.syntax.source import TestFunction

_MOST_ANCESTORS = 20


def inherited_tests(
    written: Sequence[TestFunction], bases: Mapping[str, Sequence[str]]
) -> list[TestFunction]:
    """Returns each test that a class inherits and does not override, with that class as its scope.

    `bases` names the direct bases of each outermost class.
    """
    by_scope = defaultdict(list)
    for test in written:
        by_scope[test.scope].append(test)
    inherited = []
    for heir in bases:
        known = {test.name for test in by_scope[heir,]}
        for ancestor in _ancestors(heir, bases):
            tests = [test for test in by_scope[ancestor,] if test.name not in known]
            known.update(test.name for test in tests)
            inherited += [replace(test, scope=(heir,)) for test in tests]
    return inherited


def _ancestors(heir: str, bases: Mapping[str, Sequence[str]]) -> list[str]:
    """Returns the nearest ones first."""
    found = [heir]
    for name in found:
        new = [base for base in bases.get(name, ()) if base not in found]
        found += new[: _MOST_ANCESTORS - len(found)]
    return found[1:]
