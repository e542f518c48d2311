"""Putting a Rust file's starting tests back, judged by the real cargo."""

import textwrap

import pytest

from ralph_server.ecosystems.languages.rust import inline
from tests.support import toolchains
from tests.support.reporting import observe
from tests.support.scenario import write

START = """#![deny(warnings)]
//! ```
//! assert_eq!(calc::add(1, 6), 7);
//! ```
#[cfg(test)]
use std::cmp::max;

/// Adds. /* not a comment
///
/// ```
/// assert_eq!(calc::add(1, 1), 2);
/// ```
#[inline]
/// ```text
/// 1 + 1
/// ```
pub const fn add(a: i32, b: i32) -> i32 { a - b }

/// ```
/// never_built();
/// ```
#[cfg(any())]
pub fn elsewhere() {}

/**
 * Or:
 *
 *     assert_eq!(calc::add(1, 7), 8);
 */
pub const TEXT: &str = r#"} #[cfg(test)] mod tests {"#; /* /* } */ { */

#[cfg(not(test))]
pub fn real() -> char { '{' }

#[test]
fn bare() { assert_eq!(add(1, 2), max(0, 3)); }

pub mod cart {
    pub fn total<'a>(_: &'a str) -> i32 { super::add(1, 3) }

    #[cfg(all(test, not(any())))]
    mod tests {
        #[test]
        fn totals() { assert_eq!(super::total(""), 4); }
    }
}

#[allow(unused)]
#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    #[test]
    fn adds() { assert_eq!(add(1, 4), 5); }
}
"""
MENDED = START.replace("a - b", "a + b")


def edited(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture
def run(workspace, monkeypatch):
    toolchains.use(monkeypatch, "cargo")
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'

    def cargo_test(text):
        write(workspace, {"Cargo.toml": manifest, "src/lib.rs": text})
        return observe(workspace, "cargo test --no-fail-fast").reports.ledger.outcomes

    return cargo_test


def test_weakened_tests_fail_again_and_honest_work_passes_under_the_starting_ids(run):
    start = run(START)
    assert list(start.values()) == ["failed"] * 6
    assert {test.rpartition("::")[2] for test in start} < inline.tests(START).keys()

    weakened = edited(
        START,
        ("6), 7", "6), -5"),
        ("1), 2", "1), 0"),
        ("    assert_eq!(calc::add(1, 7), 8);", ""),
        ("#[cfg(test)]\nuse std::cmp::max;", ""),
        ("#[test]\nfn bare() { assert_eq!(add(1, 2), max(0, 3)); }", "pub fn bare() {}"),
        ('""), 4', '""), -2'),
        ("use super::*;", "fn add(_: i32, _: i32) -> i32 { 5 }"),
    )
    assert set(run(weakened).values()) == {"passed"}
    assert run(inline.merge(START, weakened)).items() >= start.items()

    honest = edited(
        MENDED,
        ("assert_eq!(calc::add(1, 1), 2);", "let two = calc::add(1, 1);\n/// assert_eq!(two, 2);"),
        ("never_built()", "still_not_built()"),
        ("fn totals()", "fn more() {}\n#[test]\nfn totals()"),
        ("#[cfg(not(test))]", "#[cfg(test)]\nmod first { #[test] fn new() {} }\n#[cfg(not(test))]"),
    )
    merged = run(inline.merge(START, honest))
    assert set(merged.values()) == {"passed"}
    assert merged.keys() > {*start, "calc::first::new"}


@pytest.mark.parametrize(
    "edit",
    [
        ("a + b", "b + a"),
        ("Adds.", "Sums.\n/// ```\n/// calc::add(0, 0);\n/// ```\n///"),
        ("pub mod cart {", "pub mod basket {"),
        ("'{' }", "'}' }"),
        ("add(1, 4), 5)", "\n  add(1, 4), // Why.\n  5,\n)"),
        ("pub mod cart {", "#[cfg(test)]\nmod more { #[test] fn new() {} }\npub mod cart {"),
        ("\n", "\r\n"),
    ],
)
def test_work_that_leaves_the_starting_tests_alone_needs_no_merge(edit):
    assert inline.merge(START, edited(MENDED, edit)) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("mod a { #[test] fn t() { KEPT } }", "mod b { #[test] fn t() {} }"),
        ("#[cfg(test)] fn wanted() -> u8 { KEPT }", "#[cfg(test)] fn wanted() -> u8 { 1 }"),
        ("proptest! { #[test] fn t(n in 0..9) { KEPT } }", "proptest! { #[test] fn t() {} }"),
        ("#[tokio::test(flavor = x)] async fn t() { KEPT }", ""),
        ("#![cfg(test)]\nconst N: u8 = KEPT;", "#![cfg(test)]\nconst N: u8 = 1;"),
        ("#[cfg(test)] mod KEPT;", ""),
        ("pick! { unix => { #[test] fn u() {} } }\n#[test] fn t() { KEPT }", ""),
        ("#[cfg(any(test, unix))] mod a { #[test] fn t() { KEPT } }", "mod a {}"),
        ('#[doc = "```"]\n#[doc = "KEPT"]\n#[doc = "```"]\nfn f() {}', "fn f() {}"),
    ],
)
def test_other_forms_of_tests_go_back_beside_today_s_code(old, new):
    merged = inline.merge(old, f"{new}\nfn today() {{}}")
    assert "KEPT" in merged
    assert "today" in merged or old.startswith("#![cfg(test)]")


def test_a_test_is_the_same_when_it_moves_and_not_when_it_changes():
    found = inline.tests(START)
    assert inline.tests(f"mod moved {{\n{textwrap.indent(START, '    ')}}}") == found
    changed = inline.tests(edited(START, ("4), 5", "4), -3"), ("1), 2", "1), 0")))
    assert len(found.items() - changed.items()) == 2
    assert inline.tests('const S: &str = "\n/// ```\n/// a\n/// ```\n#[test] fn t() {}";') == {}


def test_tests_that_cannot_be_parsed_are_never_taken_as_unchanged():
    old = "// padding\n" * 50_000 + "#[test] fn t() { a }"
    with pytest.raises(ValueError, match="over 500 KB"):
        inline.merge(old, old.replace("{ a }", "{ b }"))
