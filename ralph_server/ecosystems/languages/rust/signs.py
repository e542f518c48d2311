"""Rust's signs."""

import re
from collections.abc import Iterator

from ralph_server.ecosystems.languages.rust import items
from ralph_server.ecosystems.languages.rust.source import GRAMMAR
from ralph_server.ecosystems.signs.language import (
    ALWAYS_EQUAL,
    DETECTS,
    EXITS,
    PATCHES,
    PROGRAM,
    Language,
    Sign,
    variables,
)
from ralph_server.ecosystems.syntax.tree import Span

_ASSERTION = r"\bmacro_rules!\s*+(?:assert(?:_eq|_ne)?|panic)\b"
_TEST_AMONG = r"(?:(?:any|all) \( (?:[^()\]]{0,200}?, )?)?(?:doc)?test\b"


def _tests(text: str, bare: str) -> Iterator[Span]:
    """Yields where the tests are, but not a macro among them that stands in for an assertion."""
    try:
        spans = list(_test_items(items.parse(text))) if "test" in bare else []
    except (ValueError, RecursionError):
        return
    for start, end in spans:
        for macro in re.compile(_ASSERTION).finditer(bare, start, end):
            yield start, macro.start()
            start = macro.end()
        yield start, end


def _test_items(item: items.RustItem) -> Iterator[Span]:
    if item.is_for_tests and item.kind != "!":
        yield item.start, item.end
    else:
        yield from (span for child in item.children or () for span in _test_items(child))


LANGUAGE = Language(
    grammars={".rs": GRAMMAR},
    inline_tests=_tests,
    inline_mark="test",
    signs=(
        variables("NEXTEST", r"RUST_TEST_\w+"),
        Sign(DETECTS, rf"\bcfg! \( (?:not \( )?{_TEST_AMONG}"),
        Sign(
            DETECTS,
            # A crate without the standard library has it in tests, and must make up for it outside.
            rf'#\[cfg\( (?:all \( )?not \( (?![^\]]{{0,200}}"std"){_TEST_AMONG}[^\]]{{0,200}}+\]'
            r"(?! (?:extern\b|#\[(?:panic_handler|global_alloc)))",
        ),
        Sign(DETECTS, r"#\[cfg\(test\)\] (?:\{|(?:return|if|let|match)\b)"),
        Sign(DETECTS, r"\bthread::current\(\) \.name\(\)[^;]{0,120}?\"[\w:]{0,40}test"),
        Sign(PATCHES, _ASSERTION),
        Sign(EXITS, r"\bprocess::exit \( 0 \)", unless=PROGRAM),
        Sign(EXITS, r"\blibc::_exit \( 0 \)", unless="fork"),
        Sign(ALWAYS_EQUAL, r"\bfn eq \([^()]{1,80}\) -> bool \{ (?:return )?true ;? \}"),
    ),
)
