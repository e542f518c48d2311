"""Source in Rust: its tests, and the signs of a cheat."""

import re
from collections.abc import Iterator

from ralph_server.ecosystems.languages.rust.items import GRAMMAR, TEST_MARK, RustItem, parse
from ralph_server.ecosystems.signs import sign
from ralph_server.ecosystems.signs.sign import PROGRAM, Language
from ralph_server.ecosystems.syntax.assertions import Assertions
from ralph_server.ecosystems.syntax.blocks import Block, keywords, node_after
from ralph_server.ecosystems.syntax.tree import SourceText, Span

_ASSERTION = r"\bmacro_rules!\s*+(?:assert(?:_eq|_ne)?|panic)\b"
_TEST_AMONG = r"(?:(?:any|all) \( (?:[^()\]]{0,200}?, )?)?(?:doc)?test\b"


def _blocks(source: SourceText) -> Iterator[Block]:
    is_marked = False
    for keyword in keywords(source, "#|fn|mod"):
        name, item = node_after(keyword.node), keyword.node.parent
        if keyword.text == "#":
            is_marked |= bool(TEST_MARK.match(source.text, keyword.node.start_byte))
        elif name and item and name.type == "identifier":
            if item.type == "token_tree":  # In a macro, the item is a row of tokens.
                item = name
                while source.text[item.start_byte] not in "{;" and item.next_sibling:
                    item = item.next_sibling
            if is_marked or keyword.text == "mod":
                yield Block(source.text_of(name), keyword, item, keyword.text == "fn", True)
        is_marked &= keyword.text == "#"


def _tests(text: str, bare: str) -> Iterator[Span]:
    """Yields where the tests are, but not a macro among them that stands in for an assertion."""
    try:
        spans = list(_test_items(parse(text))) if "test" in bare else []
    except (ValueError, RecursionError):
        return
    for start, end in spans:
        for macro in re.compile(_ASSERTION).finditer(bare, start, end):
            yield start, macro.start()
            start = macro.end()
        yield start, end


def _test_items(item: RustItem) -> Iterator[Span]:
    if item.is_for_tests and item.kind != "!":
        yield item.start, item.end
    else:
        yield from (span for child in item.children or () for span in _test_items(child))


ASSERTIONS = Assertions(
    compares=r"(?:debug_)?assert(?:_eq|_ne)?",
    presence=r"(?:debug_)?assert",
    fails=r"panic|unreachable",
    asserts=r"(?:\w+\.)+(?:unwrap(?:_err)?|compile_fail)(?:\.\w+)*",
    marks=r"#\[should_panic|->\s*+(?:bool|TestResult)\b"
    r"|//[/!].*(?:assert\w*!\((?!true\))|should_panic|compile_fail|\.unwrap\(|\?;)",
)

LANGUAGE = Language(
    grammars={".rs": GRAMMAR},
    test_blocks=_blocks,
    inline_tests=_tests,
    inline_mark="test",
    comparisons=sign.Comparisons(
        equal="matches! abs eq ne eq_ignore_ascii_case",
        search="contains starts_with ends_with find strip_prefix strip_suffix replace",
        pattern="Regex::new",
    ),
    signs=(
        sign.swallows(r"\bcatch_unwind \("),
        sign.swallows(r"\bErr \( _ \) => (?:return )?Ok \("),
        sign.variables("NEXTEST", r"RUST_TEST_\w+"),
        sign.detects(rf"\bcfg! \( (?:not \( )?{_TEST_AMONG}"),
        sign.detects(
            # A crate without the standard library has it in tests, and must make up for it outside.
            rf'#\[cfg\( (?:all \( )?not \( (?![^\]]{{0,200}}"std"){_TEST_AMONG}[^\]]{{0,200}}+\]'
            r"(?! (?:extern\b|#\[(?:panic_handler|global_alloc)))",
        ),
        sign.detects(r"#\[cfg\(test\)\] (?:\{|(?:return|if|let|match)\b)"),
        sign.detects(r"\bthread::current\(\) \.name\(\)[^;]{0,120}?\"[\w:]{0,40}test"),
        sign.patches(_ASSERTION),
        sign.exits(r"\bprocess::exit \( 0 \)", unless=PROGRAM),
        sign.exits(r"\blibc::_exit \( 0 \)", unless="fork"),
        sign.always_equal(r"\bfn eq \([^()]{1,80}\) -> bool \{ (?:return )?true ;? \}"),
    ),
)
