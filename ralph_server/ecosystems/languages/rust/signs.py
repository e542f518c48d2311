"""Rust's signs."""

import re
from collections.abc import Iterator

from ralph_server.ecosystems.signs.language import (
    ALWAYS_EQUAL,
    DETECTS,
    EXITS,
    PATCHES,
    PROGRAM,
    Language,
    Sign,
    Span,
    variables,
)
from ralph_server.ecosystems.syntax.outline import CHARACTER, COMMENTS

_TEST_ITEM = (
    r"#\[(?:cfg\((?:all\()?test\b[^\]]{0,200}|(?:\w++::){0,3}(?:test|rstest)\b[^\]]{0,200})\]"
    r"\s*+(?:#\[[^\]]{0,400}\]\s*+){0,20}+(?:pub(?:\([^)]{0,40}\))?\s++)?(?:async\s++)?"
    r"(?:mod|fn|impl|use|struct|enum|trait|type|const|static|extern|macro_rules)\b"
)
_ASSERTION = r"\bmacro_rules!\s*+(?:assert(?:_eq|_ne)?|panic)\b"
_TEST_AMONG = r"(?:(?:any|all) \( (?:[^()\]]{0,200}?, )?)?(?:doc)?test\b"


def _tests(text: str, bare: str) -> Iterator[Span]:
    """A macro that stands in for an assertion is left in sight: it reaches the starting tests."""
    for start, end in _test_items(text, bare):
        for macro in re.compile(_ASSERTION).finditer(bare, start, end):
            yield start, macro.start()
            start = macro.end()
        yield start, end


def _test_items(text: str, bare: str) -> Iterator[Span]:
    if "#![cfg(test)]" in bare:
        yield 0, len(text)
        return
    end = 0
    while item := re.compile(_TEST_ITEM).search(bare, end):
        end, depth = len(bare), 0
        for mark in re.compile(r"[{}\[\];]").finditer(bare, item.end()):
            depth += (mark[0] in "{[") - (mark[0] in "}]")
            if depth <= 0 and mark[0] in "};":
                end = mark.end()
                break
        yield item.start(), end


LANGUAGE = Language(
    suffixes=(".rs",),
    comments=COMMENTS,
    strings=r'\b[bc]?r(?P<fence>#{0,9})".*?(?:"(?P=fence)|\Z)'
    rf'|(?:\b[bc])?"(?:[^"\\]|\\.)*+"?|{CHARACTER}',
    inline_tests=_tests,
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
