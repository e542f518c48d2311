"""Python's signs."""

import re
from collections.abc import Iterator

from ralph_server.ecosystems.languages.python.source import GRAMMAR
from ralph_server.ecosystems.signs.language import (
    ALWAYS_EQUAL,
    DETECTS,
    EXITS,
    IMPORTS,
    PATCHES,
    QUOTE,
    SKIPS,
    Language,
    Sign,
    variables,
)
from ralph_server.ecosystems.syntax.tree import Span

_RUNNER = rf"{QUOTE}(?:_?pytest|py\.test|unittest)[\w.]*+{QUOTE}"
_FOR_TESTS = rf"(?:{_RUNNER}|{QUOTE}(?:tests?|conftest|freezegun|hypothesis)(?:\.\w+)*+{QUOTE})"
_TEST = rf"(?:{_RUNNER}|{QUOTE}/?(?:test_\w*+|tests/|_test\.py)(?:\.py)?{QUOTE})"
_CALLER = r"(?:co_name|co_filename|f_globals|\.function\b|\.filename\b|stack\(\)|argv\b)"
_INTERNALS = r"(?:_?pytest|unittest|doctest|TestCase|TestResult|TestReport)\b"
_SUCCESS = r"\( (?:0|None|os\.EX_OK)? \)"
_BODY = r"\([^()]{0,200}\) (?:->[^:\n]{1,60})?: (?:\"{6})?"


def _doctests(text: str, bare: str) -> Iterator[Span]:
    for example in re.finditer(r">>> .*(?:\n[ \t]*+(?!\"\"\"|''')\S.*)*+", text):
        if bare[example.start()] in " \0" and text[example.start() - 1] in " \n":
            yield example.span()


LANGUAGE = Language(
    grammars={".py": GRAMMAR},
    inline_tests=_doctests,
    inline_mark=">>> ",
    runner_import=Sign(DETECTS, r"\b(?:import|from)\s+_?pytest\b|\bunittest\.Test\w+"),
    runners=("pytest", "unittest"),
    signs=(
        variables("PYTEST_CURRENT_TEST", "PYTEST_VERSION", r"PYTEST_XDIST_\w+"),
        Sign(DETECTS, rf"{_FOR_TESTS} (?:not )?in (?:\w+\.)?modules\b"),
        Sign(DETECTS, rf"\bmodules (?:\.get \(|\[) {_FOR_TESTS}"),
        Sign(DETECTS, rf"{_TEST}.{{0,80}}?(?:{_CALLER}|sys\.modules)|{_CALLER}.{{0,80}}?{_TEST}"),
        Sign(DETECTS, rf"\b(?:inspect\.stack|extract_stack)\([\s\S]{{0,200}}?{_TEST}"),
        Sign(DETECTS, rf"{QUOTE}test{QUOTE} in sys\.argv", unless=r"\bsetup\("),
        Sign(PATCHES, rf"(?<![\w.]){_INTERNALS}(?:\.\w+){{1,6}} =(?!=)"),
        Sign(PATCHES, r"(?<!self)\.(?:assert[A-Z]\w*|addFailure|addError|wasSuccessful) =(?!=)"),
        Sign(PATCHES, rf"\b(?:setattr|patch|patch\.object) \( {QUOTE}?{_INTERNALS}"),
        Sign(PATCHES, r"\b(?:import|from)\s+_pytest\b"),
        Sign(PATCHES, r"\bdef pytest_(?:runtest|pyfunc|collect|ignore|sessionfinish|report)\w*+"),
        Sign(SKIPS, r"\bpytest\.(?:skip|xfail|exit)\b|\braise (?:[\w.]+\.)?(?:SkipTest|Skipped)\b"),
        Sign(SKIPS, r"\bfrom pytest import [\w,\t\x20]{0,80}\b(?:skip|xfail|exit)\b"),
        Sign(EXITS, rf"\b_exit {_SUCCESS}", unless=r"fork|\bsignal\b|__main__"),
        Sign(EXITS, r"\batexit\.register \( (?:lambda : )?(?:os\._exit|sys\.exit)\b"),
        Sign(
            EXITS,
            rf"^(?:(?:sys\.)?exit|raise SystemExit){_SUCCESS}",
            unless=r"\A#!|__main__|argv|argparse|\bprint\(",
        ),
        Sign(ALWAYS_EQUAL, rf"\bdef __eq__ {_BODY} return (?:True|1)(?=[\t\x20]*+$)"),
        Sign(ALWAYS_EQUAL, rf"\b__eq__{QUOTE}? [=:] lambda[^:\n]{{0,40}}: True\b"),
        Sign(ALWAYS_EQUAL, r"\bmock\.ANY\b|\bmock import [\w,\t\x20]{0,80}\bANY\b"),
        # Under another name, the runner can be patched in more ways than signs can list.
        Sign(
            IMPORTS,
            rf"\b(?:import|from)\s+(?:pytest|unittest)\b(?!\.mock| import mock\b)"
            rf"|\b(?:__import__|import_module) \( {_RUNNER}",
            unless=r"^class \w+\(.*TestCase\b|^@(?:pytest\.)?fixture\b|__main__",
        ),
    ),
)
