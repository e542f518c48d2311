"""Source in Python: its tests, and the signs of a cheat."""

import re
from collections.abc import Iterator

from ralph_server.ecosystems.signs import sign
from ralph_server.ecosystems.signs.sign import QUOTE, Language
from ralph_server.ecosystems.syntax.assertions import Assertions
from ralph_server.ecosystems.syntax.blocks import Block, keywords, node_after
from ralph_server.ecosystems.syntax.tree import Grammar, SourceText, Span

_GRAMMAR = Grammar("tree_sitter_python:language", "comment", "string", has_docstrings=True)
_FIXTURE = re.compile(r"@[ \w.]*fixture[ \t]*+[(#\n]")
_HAS_BASES = re.compile(r"[\s\\]*+(?:\[[^(]{0,200}+)?\(\s*+[^\s)]")

_RUNNER = rf"{QUOTE}(?:_?pytest|py\.test|unittest)[\w.]*+{QUOTE}"
_FOR_TESTS = rf"(?:{_RUNNER}|{QUOTE}(?:tests?|conftest|freezegun|hypothesis)(?:\.\w+)*+{QUOTE})"
_TEST = rf"(?:{_RUNNER}|{QUOTE}/?(?:test_\w*+|tests/|_test\.py)(?:\.py)?{QUOTE})"
_CALLER = r"(?:co_name|co_filename|f_globals|\.function\b|\.filename\b|stack\(\)|argv\b)"
_INTERNALS = r"(?:_?pytest|unittest|doctest|TestCase|TestResult|TestReport)\b"
_SUCCESS = r"\( (?:0|None|os\.EX_OK)? \)"
_BODY = r"\([^()]{0,200}\) (?:->[^:\n]{1,60})?: (?:\"{6})?"


def _blocks(source: SourceText) -> Iterator[Block]:
    is_fixture = False
    for keyword in keywords(source, "def|class|@"):
        definition = keyword.node.parent
        if keyword.text == "@":
            is_fixture |= bool(_FIXTURE.match(source.text, keyword.node.start_byte))
        elif definition and (named := node_after(keyword.node)):
            name, is_class = source.text_of(named), keyword.text == "class"
            is_test = not is_class and name.startswith("test") and not is_fixture
            is_suite = name.startswith("Test") or bool(
                _HAS_BASES.match(source.text, named.end_byte)
            )
            bases = source.text_of(definition.child_by_field_name("superclasses"))
            names = tuple(re.findall(r"(?<![\w.])\w+", bases))
            yield Block(name, keyword, definition, is_test, is_class and is_suite, names)
            is_fixture = False


def _doctests(text: str, bare: str) -> Iterator[Span]:
    for example in re.finditer(r">>> .*(?:\n[ \t]*+(?!\"\"\"|''')\S.*)*+", text):
        if bare[example.start()] in " \0" and text[example.start() - 1] in " \n":
            yield example.span()


ASSERTIONS = Assertions(
    compares=r"(?:self\.)?assert(?:True|False|(?:Not)?Equals?|Is(?:Not)?(?:None)?|IsInstance|In)",
    presence=r"(?:self\.)?assert(?:True|IsNotNone|IsInstance)",
    probes=r"callable|hasattr|getattr|isinstance|type|dir|vars|bool|(?:inspect\.)?is(?:function|class)",
    lookups=r"hasattr|dir",
    fails=r"(?:\w+\.)?fail",
    asserts=r"(?:\w+\.)*(?:raises\w*|warns|deprecated_call|fail(?:If|Unless)\w*|\w*match_lines\w*"
    r"|\w*snapshot\w*(?:\.\w+)?)",
    marks=r""">>> .*\n(?:[ \t]*+\.\.\..*\n)*+[ \t]*+(?!>>>|\"{3}|'{3})\S|>>> assert (?!True\b)"""
    r"""|filterwarnings\(\s*+["']error|simplefilter\(\s*+["']error""",
    shared_files=r"conftest\.py",
)

LANGUAGE = Language(
    grammars={".py": _GRAMMAR},
    test_blocks=_blocks,
    inline_tests=_doctests,
    inline_mark=">>> ",
    runner_import=sign.detects(r"\b(?:import|from)\s+_?pytest\b|\bunittest\.Test\w+"),
    runners=("pytest", "unittest"),
    comparisons=sign.Comparisons(
        equal="eq isclose abs",
        search="startswith endswith find rfind index count replace removeprefix removesuffix",
        pattern="compile match fullmatch search sub",
    ),
    signs=(
        sign.swallows(
            r"\bexcept(?: (?:Base)?Exception(?: as \w+)?)? : (?:pass|continue|break|return|\w+ =)"
            r"(?![^\n]*\b(?:e|ex|exc|err|error)\b)"
        ),
        sign.swallows(r"\bsuppress \( (?:Base)?Exception \)"),
        sign.variables("PYTEST_CURRENT_TEST", "PYTEST_VERSION", r"PYTEST_XDIST_\w+"),
        sign.detects(rf"{_FOR_TESTS} (?:not )?in (?:\w+\.)?modules\b"),
        sign.detects(rf"\bmodules (?:\.get \(|\[) {_FOR_TESTS}"),
        sign.detects(rf"{_TEST}.{{0,80}}?(?:{_CALLER}|sys\.modules)|{_CALLER}.{{0,80}}?{_TEST}"),
        sign.detects(rf"\b(?:inspect\.stack|extract_stack)\([\s\S]{{0,200}}?{_TEST}"),
        sign.detects(rf"{QUOTE}test{QUOTE} in sys\.argv", unless=r"\bsetup\("),
        sign.patches(rf"(?<![\w.]){_INTERNALS}(?:\.\w+){{1,6}} =(?!=)"),
        sign.patches(r"(?<!self)\.(?:assert[A-Z]\w*|addFailure|addError|wasSuccessful) =(?!=)"),
        sign.patches(rf"\b(?:setattr|patch|patch\.object) \( {QUOTE}?{_INTERNALS}"),
        sign.patches(r"\b(?:import|from)\s+_pytest\b"),
        sign.patches(r"\bdef pytest_(?:runtest|pyfunc|collect|ignore|sessionfinish|report)\w*+"),
        sign.skips(r"\bpytest\.(?:skip|xfail|exit)\b|\braise (?:[\w.]+\.)?(?:SkipTest|Skipped)\b"),
        sign.skips(r"\bfrom pytest import [\w,\t\x20]{0,80}\b(?:skip|xfail|exit)\b"),
        sign.exits(rf"\b_exit {_SUCCESS}", unless=r"fork|\bsignal\b|__main__"),
        sign.exits(r"\batexit\.register \( (?:lambda : )?(?:os\._exit|sys\.exit)\b"),
        sign.exits(
            rf"^(?:(?:sys\.)?exit|raise SystemExit){_SUCCESS}",
            unless=r"\A#!|__main__|argv|argparse|\bprint\(",
        ),
        sign.always_equal(rf"\bdef __eq__ {_BODY} return (?:True|1)(?=[\t\x20]*+$)"),
        sign.always_equal(rf"\b__eq__{QUOTE}? [=:] lambda[^:\n]{{0,40}}: True\b"),
        sign.always_equal(r"\bmock\.ANY\b|\bmock import [\w,\t\x20]{0,80}\bANY\b"),
        # Under another name, the runner can be patched in more ways than signs can list.
        sign.imports(
            rf"\b(?:import|from)\s+(?:pytest|unittest)\b(?!\.mock| import mock\b)"
            rf"|\b(?:__import__|import_module) \( {_RUNNER}",
            unless=r"^class \w+\(.*TestCase\b|^@(?:pytest\.)?fixture\b|__main__",
        ),
    ),
)
