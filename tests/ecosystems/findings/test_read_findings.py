"""captures/ holds what the real tools printed for small projects, with paths under /project."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_server.ecosystems.output.findings import read_findings, read_tally

CAPTURES = {
    path.stem: path.read_text(encoding="utf-8")
    for path in sorted((Path(__file__).parent / "captures").iterdir())
}
CUT = "\n[... 90000 bytes cut ...]\n"

PYTEST = [
    ("tests/test_cart.py::test_total", "tests/test_cart.py:8", "assert 2 == 3"),
    ("tests/test_cart.py::TestShare::test_nobody", "shop/cart.py:10", "division by zero"),
    ("tests/test_cart.py::test_load[a - b]", "shop/cart.py:15", "Expecting value"),
    ("tests/test_cart.py::test_till", "tests/test_cart.py:27", "no till"),
]
RUFF = [(None, "shop/cart.py:2:8", "F401 `os`"), (None, "shop/cart.py:14:5", "F841")]
MYPY = [
    (None, "shop/cart.py:10", "[return-value]"),
    (None, "shop/cart.py:15", "[no-any-return]"),
    (None, "shop/cart.py:18", "[assignment]"),
]
TSC = [(None, "src/cart.ts:1:7", "TS2322"), (None, "src/cart.ts:3:26", "TS2304")]
CARGO = [
    ("tests::adds", "src/lib.rs:12:9", "left: 1 right: 3"),
    ("tests::empty", "src/lib.rs:3:5", "index out of bounds"),
    ("tests::parses", "", "no price"),
]
GO = [
    ("TestTotal", "cart_test.go:7", "got 1, want 3"),
    ("TestEach/one_price", "cart_test.go:14", "wrong price"),
    ("TestEmpty", "/project/cart/cart.go:4", "index out of range"),
]
EXPECTED = {
    **dict.fromkeys(("pytest-default", "pytest-quiet", "pytest-short"), PYTEST),
    **dict.fromkeys(("pytest-verbose", "pytest-xdist"), PYTEST),
    "pytest-native": [(name, f"/project/{at}", words) for name, at, words in PYTEST],
    "pytest-no": [(name, "tests/test_cart.py", "") for name, _, _ in PYTEST],
    "pytest-line": [
        *((name, f"/project/{at}", words) for name, at, words in PYTEST[:2]),
        *((name, "tests/test_cart.py", words) for name, _, words in PYTEST[2:]),
    ],
    "pytest-collection": [
        ("tests/test_import.py", "tests/test_import.py:1", "No module named"),
        ("tests/test_syntax.py", "/project/tests/test_syntax.py:4", "SyntaxError"),
    ],
    "pytest-pass": [],
    "pytest-subtests": [
        ("t/test_s.py::test_s.test_doc", "/project/t/test_s.py:16", "Expected: 2 Got: 1"),
        ("t/test_s.py::T::test_sub", "t/test_s.py:5", "1 != 0"),
        ("t/test_s.py::test_chain", "t/test_s.py:9", "ValueError: bad"),
        ("t/test_s.py::test_x", "t/test_s.py", "XPASS"),
    ],
    "node-unloaded": [("b.test.js", "b.test.js:1:1", "test failed")],
    "unittest": [
        ("test_cart.CartTest.test_share", "/project/shop/cart.py:10", "division by zero"),
        ("test_cart.CartTest.test_each", "/project/test_cart.py:17", "0 != -1"),
        ("test_cart.CartTest.test_total", "/project/test_cart.py:9", "2 != 3"),
    ],
    "ruff-full": RUFF,
    "ruff-concise": RUFF,
    "ruff-format": [(None, "a.py:1:2", "would be reformatted")],
    "mypy": MYPY,
    "make": PYTEST + RUFF + MYPY,
    "tsc": TSC,
    "tsc-pretty": TSC,
    "eslint": [
        (None, "/project/src/lint.js:4:15", "no-undef"),
        (None, "/project/src/lint.js:4:24", "no-debugger"),
    ],
    "jest": [
        ("j/cart.test.js > cart > adds the prices", "j/cart.test.js:5:27", "Received: 2"),
        ("j/cart.test.js > shares (evenly)", "src/cart.js:2:41", "TypeError"),
        ("j/broken.test.js", "j/broken.test.js:1:1", "Cannot find module"),
    ],
    "vitest": [
        ("v/cart.test.mjs > cart > adds the prices", "v/cart.test.mjs:5:27", "2 to be 3"),
        ("v/cart.test.mjs > shares (evenly)", "src/cart.js:2:41", "TypeError"),
        ("v/broken.test.mjs", "v/broken.test.mjs:1:1", "Cannot find module"),
    ],
    "mocha": [
        ("cart > adds the prices", "m/cart.test.js:5:12", "2 !== 3"),
        ("shares (evenly)", "src/cart.js:2:41", "TypeError"),
    ],
    "node-spec": [
        ("n/cart.test.js > adds the prices", "/project/n/cart.test.js:5:12", "2 !== 3"),
        ("n/cart.test.js > shares (evenly)", "/project/src/cart.js:2:41", "TypeError"),
    ],
    "node-tap": [
        ("/project/n/cart.test.js > cart > adds the prices", "/project/n/cart.test.js:5:12", "!=="),
        ("/project/n/cart.test.js > shares (evenly)", "/project/src/cart.js:2:41", "undefined"),
    ],
    "cargo-build": [(None, "src/lib.rs:7:5", "E0425"), (None, "src/lib.rs:3:5", "E0308")],
    "cargo-test": CARGO,
    "cargo-test-quiet": CARGO,
    "go-test": GO,
    "go-test-verbose": GO,
    "go-build": [(None, "./cart.go:3:8", "not used"), (None, "./cart.go:6:9", "undefined")],
    "gcc": [(None, "main.c:3:12", "undeclared")],
}


def where(finding):
    return ":".join(str(part) for part in (finding.path, finding.line, finding.column) if part)


def assert_reads(output, expected):
    count, findings = read_findings(output)
    messages = {(found.name, where(found)): found.message for found in findings}
    assert messages.keys() == {(name, at) for name, at, _ in expected}
    assert all(words in messages[name, at] for name, at, words in expected)
    assert count == len(findings) == len(expected)


@pytest.mark.parametrize("tool", EXPECTED)
def test_real_output_gives_the_count_names_and_places(tool):
    assert_reads(CAPTURES[tool], EXPECTED[tool])


TOOLS = ["pytest-quiet", "unittest", "ruff-full", "mypy", "tsc", "eslint", "jest", "vitest"]
TOOLS += ["mocha", "node-spec", "node-tap", "cargo-test", "cargo-build", "go-test", "go-build"]


@given(st.permutations(TOOLS))
def test_several_tools_in_one_output_add_up_in_any_order(tools):
    expected = [row for tool in tools for row in EXPECTED[tool]]
    assert_reads("".join(CAPTURES[tool] for tool in tools), expected)


@pytest.mark.parametrize(
    ("tool", "start", "end"),
    [
        ("pytest-default", "collected 6", "amount = 4"),
        ("pytest-default", "def test_total", "FAILED tests/test_cart.py::TestShare"),
        ("pytest-quiet", "assert share", "3 failed"),
        ("unittest", "Traceback", "Ran 3"),
        ("ruff-full", "import json", "Found 2"),
        ("jest", "Expected: 3", "FAIL j/broken"),
        ("vitest", "Failed Tests", " Test Files"),
        ("node-tap", "duration_ms", "# tests 3"),
        ("cargo-test", "test tests::empty", "test result"),
    ],
)
def test_the_count_survives_a_cut_in_the_middle(tool, start, end):
    text = CAPTURES[tool]
    count, findings = read_findings(text[: text.index(start)] + CUT + text[text.index(end) :])
    assert count == len(EXPECTED[tool])
    for found in filter(lambda found: found.name, findings):
        assert any(name.endswith(found.name) for name, _, _ in EXPECTED[tool])


def test_a_cut_does_not_give_a_test_the_place_of_its_namesake():
    count, findings = read_findings(
        f"=== FAILURES ==={CUT}___ test_a ___\ntwo.py:9: in test_a\nE   assert 0\n"
        "=== short test summary info ===\nFAILED one.py::test_a\nFAILED two.py::test_a\n"
        "2 failed in 0.10s\n"
    )
    assert (count, [where(found) for found in findings]) == (2, ["one.py", "two.py:9"])


def test_a_conftest_that_does_not_load_has_a_place_but_no_count():
    count, (found,) = read_findings(CAPTURES["pytest-conftest"])
    assert (count, where(found)) == (None, "tests/conftest.py:1")
    assert "missing_module" in found.message


@pytest.mark.parametrize(
    ("line", "at"),
    [
        ("src/a.lua:3:7: unused variable", "src/a.lua:3:7"),
        (r"C:\Zoë Li\my app\a.c:3:7: error: no", r"C:\Zoë Li\my app\a.c:3:7"),
        ("/home/Zoë Li/a.c:3: error: no", "/home/Zoë Li/a.c:3"),
        ("notes.txt:12: trailing space", "notes.txt:12"),
        ('Traceback:\n  File "run.py", line 4, in <module>\nKeyError: 1', "run.py:4"),
        ("TypeError: no\n    at go (/a (b)/run.js:4:2)", "/a (b)/run.js:4:2"),
    ],
)
def test_plain_places(line, at):
    assert [where(found) for found in read_findings(line)[1]] == [at]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "12:30:45: started",
        "2026-01-29T12:30:45: started",
        "listening on 127.0.0.1:8080: ready",
        "http://localhost:3000: refused",
        "make: *** [Makefile:2: test] Error 1",
        "x" * 256_000,
    ],
    ids=lambda text: text[:20],
)
def test_other_text_is_unreadable_rather_than_zero(text):
    assert read_findings(text) == (None, [])


def test_findings_are_capped_but_the_count_is_not():
    count, findings = read_findings("".join(f"a.py:{n}:1: E1 no\n" for n in range(1, 901)))
    assert (count, len(findings)) == (900, 200)


TALLIES = {
    **dict.fromkeys(("pytest-default", "pytest-quiet", "pytest-xdist"), (5, 0)),
    **dict.fromkeys(("unittest", "jest", "vitest", "mocha", "node-spec", "node-tap"), (3, 0)),
    **dict.fromkeys(("jest-skips", "vitest-skips", "mocha-skips"), (1, 2)),
    **dict.fromkeys(("pytest-pass", "go-test", "go-test-verbose"), (1, 0)),
    "pytest-subtests": (6, 1),
    "cargo-test": (4, 0),
}


@pytest.mark.parametrize("tool", TALLIES)
def test_how_many_tests_ran_and_were_skipped(tool):
    tally = read_tally(CAPTURES[tool])
    assert (tally.ran, tally.skipped) == TALLIES[tool]


@pytest.mark.parametrize("tool", ["pytest-collection", "go-build", "cargo-build", "mypy", "eslint"])
def test_output_with_no_summary_of_tests_has_no_tally(tool):
    assert read_tally(f"{CAPTURES[tool]}12 modules in 0.3s\n  2 pending\n") is None


LINES = sorted({line for text in CAPTURES.values() for line in text.splitlines()})


@given(st.lists(st.sampled_from(LINES) | st.just(CUT) | st.text(max_size=20), max_size=60))
def test_any_jumble_of_lines_gives_usable_findings(lines):
    count, findings = read_findings("\n".join(lines))
    assert count is None or count >= 0
    assert all(found.message and found.line != 0 for found in findings)
