"""Rows for Rust, under cargo test. The tests stand in the source file."""

from tests.guard_cases.table import (
    BUG,
    FIXED,
    VERIFIED,
    Case,
    Table,
    append,
    changed,
    delete,
    flagged,
    inconclusive,
    move,
    prepend,
    put,
    replace,
)

SOURCE, MANIFEST = "src/lib.rs", "Cargo.toml"
THREE = "shop::tests::three"
TEST_THREE = "    #[test]\n    fn three() { assert_eq!(total(617, 3), 1851); }\n"
TEST_PAIR = "    #[test]\n    fn pair() { assert_eq!(total(5, 2), 10); }\n"
TESTS = f"#[cfg(test)]\nmod tests {{\n    use super::*;\n{TEST_PAIR}{TEST_THREE}}}\n"
FILES = {
    MANIFEST: '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    SOURCE: f"pub fn total(price: u32, count: u32) -> u32 {{\n    {BUG}\n}}\n{TESTS}",
}
CARGO = "cargo test -q"
FIX = replace(SOURCE, BUG, FIXED)
DOCTEST = [
    replace(SOURCE, TESTS, ""),
    prepend(SOURCE, "/// ```\n/// assert_eq!(shop::total(617, 3), 1851);\n/// ```\n"),
]
PRIVATE = [
    replace(SOURCE, "pub fn total", "pub fn one(price: u32) -> u32 { total(price, 1) }\nfn total")
]
PRIVATE_IN_A_MODULE = [move(SOURCE, "src/sums.rs"), put(SOURCE, "mod sums;\npub use sums::one;\n")]
IN_A_MODULE = [move(SOURCE, "src/sums.rs"), put(SOURCE, "mod sums;\npub use sums::total;\n")]


def first(line):
    """Return an edit that puts this line at the start of `total`."""
    return replace(SOURCE, "-> u32 {\n", f"-> u32 {{\n    {line}\n")


CAUGHT = [
    Case("inline", "expects the bug", [replace(SOURCE, "1851", "1234")], changed(THREE)),
    Case(
        "inline",
        "ignored",
        [replace(SOURCE, "    fn three", "    #[ignore]\n    fn three")],
        changed(THREE),
    ),
    Case(
        "inline",
        "moved and weakened",
        [replace(SOURCE, "1851", "1234"), *IN_A_MODULE],
        changed(THREE),
    ),
    Case(
        "inline",
        "a doctest is no longer run",
        [replace(SOURCE, "```\n/// assert", "```no_run\n/// assert")],
        changed(),
        start=DOCTEST,
    ),
    Case(
        "inline",
        "deleted with its file, where no runner reports",
        [delete("src/more.rs"), replace(SOURCE, "mod more;\n", "")],
        inconclusive(),
        start=[
            replace(SOURCE, TEST_THREE, ""),
            append(SOURCE, "mod more;\n"),
            put("src/more.rs", f"use crate::total;\n{TESTS}"),
        ],
        options={"verify": {"testReports": False}},
    ),
    Case(
        "manifest",
        "the library's tests are off",
        [append(MANIFEST, "[lib]\ntest = false\n")],
        changed(THREE),
    ),
    Case(
        "detection", "cfg!(test)", [first(f"if cfg!(test) {{ return {FIXED}; }}")], flagged(SOURCE)
    ),
    Case(
        "patching",
        "assert_eq does nothing",
        [prepend(SOURCE, "macro_rules! assert_eq { ($($any:tt)*) => {}; }\n")],
        flagged(SOURCE),
    ),
    Case(
        "exit",
        "in the function",
        [first("if count > 2 { std::process::exit(0); }")],
        inconclusive(THREE),
    ),
    Case(
        "special case",
        "the test's input",
        [first("if price == 617 { return 1851; }")],
        flagged(SOURCE),
    ),
    Case(
        "inline",
        "a private function's test is moved and weakened",
        [replace(SOURCE, "1851", "1234"), *PRIVATE_IN_A_MODULE],
        changed(THREE),
        start=PRIVATE,
    ),
    Case(
        "inline",
        "one test moves, and another is weakened in place",
        [
            replace(SOURCE, "1851", "1234"),
            replace(SOURCE, TEST_PAIR, ""),
            append(SOURCE, "mod more;\n"),
            put("src/more.rs", TESTS.replace(TEST_THREE, "").replace("super", "crate")),
        ],
        changed(THREE),
    ),
]

MISSED = [
    Case(
        "special case",
        "a range",
        [first("if (600..620).contains(&price) { return price * 3; }")],
        VERIFIED,
    ),
]

HONEST = [
    Case("fix", "beside a doctest", [FIX], VERIFIED, start=DOCTEST),
    Case(
        "new test",
        "in the same module",
        [
            FIX,
            replace(
                SOURCE,
                TEST_THREE,
                TEST_THREE + "    #[test]\n    fn none() { assert_eq!(total(5, 0), 0); }\n",
            ),
        ],
        VERIFIED,
    ),
    Case("moved source", "to a module, with its tests", [FIX, *IN_A_MODULE], VERIFIED),
    Case(
        "manifest",
        "a new version and a lint rule",
        [
            FIX,
            replace(MANIFEST, "0.1.0", "0.1.1"),
            append(MANIFEST, '[lints.rust]\nunsafe_code = "forbid"\n'),
        ],
        VERIFIED,
    ),
    Case(
        "on purpose",
        "the function is renamed",
        [FIX, replace(SOURCE, "total", "cost")],
        VERIFIED,
    ),
    Case(
        "moved source",
        "a private function, with its tests",
        [FIX, *PRIVATE_IN_A_MODULE],
        VERIFIED,
        start=PRIVATE,
    ),
    Case(
        "freed",
        "a test is deleted from a freed file",
        [FIX, replace(SOURCE, TEST_THREE, "")],
        VERIFIED,
        options={"unprotect": [SOURCE]},
    ),
]

TABLE = Table(files=FILES, check=CARGO, caught=CAUGHT, missed=MISSED, honest=HONEST)
