"""Reading the examples in docstrings, and putting the starting ones back."""

import pytest

from ralph_server.ecosystems.languages.python.row import ECOSYSTEM
from tests.support.reporting import outcomes

START = '''"""
>>> 1
1
"""
class Cart:
    @property
    def total(self):
        r"""Größe.

        >>> print("a\\tb".split())
        ['a', 'b']
        """
    @total.setter
    def total(self, value): "Sets it."
def add(a, b):
    """
    >>> add(2, 3)  # doctest: +NUMBER
    5
    """
    return a - b
def é(): "Plain."
'''


def test_examples_are_found_under_the_names_that_pytest_reports(workspace):
    (workspace / "calc.py").write_text(START)
    reported = outcomes(workspace, "pytest --doctest-modules")
    assert {f"calc.py::{name}" for name in ECOSYSTEM.source.inline_tests(START)} == set(reported)
    assert len(reported) == 3


def test_prose_code_and_indentation_are_no_part_of_an_example():
    moved = START.replace("Größe", "Size").replace("a - b", "a + b").replace("    ", "  ")
    assert ECOSYSTEM.source.inline_tests(moved) == ECOSYSTEM.source.inline_tests(START)
    assert ECOSYSTEM.source.restore_inline(START, moved) is None


@pytest.mark.parametrize(
    "save",
    [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda t: t.replace("ö", "\udcf6")],
)
def test_starting_examples_go_back_and_added_ones_go_while_the_code_stays(save):
    fixed = START.replace("a - b", "a + b")
    today = fixed.replace("    5", "    -1").replace("'b']", "'c']").replace(">>> 1\n1", "Gone.")
    today = today.replace("Plain.", ">>> é()") + 'def new():\n    """\n    >>> new()\n    """\n'
    restored = ECOSYSTEM.source.restore_inline(save(START), save(today))
    assert restored == save(fixed + 'def new():\n    ""\n')


def test_a_docstring_that_is_gone_stays_gone():
    assert ECOSYSTEM.source.restore_inline(START, "def add(a, b): return 5\n") is None


def test_a_file_that_does_not_parse_has_no_examples_and_cannot_be_restored():
    assert ECOSYSTEM.source.inline_tests("def (") == {}
    with pytest.raises(ValueError, match="not valid Python"):
        ECOSYSTEM.source.restore_inline(START, "def (")
