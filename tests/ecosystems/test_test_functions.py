import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_server.core.results.checks import Finding
from ralph_server.ecosystems.syntax.source import TestFunction
from ralph_server.ecosystems.syntax.test_functions import find_tests, reported_as, spellings

PYTHON = """\
import pytest

@pytest.fixture
def test_data(): ...

@pytest.mark.slow
async def test_total(
    till,
):
    def test_inner(): ...

class TestCart:
    class TestEmpty:
        def test_share(self):
            assert True

    def helper(self): ...
"""
JAVASCRIPT = """\
// it("commented", () => {});
describe('cart (it\\'s)', () => {
  it("adds", async () => {
    expect(text).toMatch(/[)"]\\)/);
    const note = `it("quoted", ${1})`;
    /x/.test("a", 1); render(<p>Don't</p>);
  });
  describe.each([[1], [2]])("of %i", (n) => {
    test.only(`has ${n}`, () => {});
  });
});
test.each`
  a | b
`("table $a", () => {});
"""
GO = """\
func TestMain(m *testing.M) {}
func TestTotal(t *testing.T) {
\ts := `}
func TestQuoted(t *testing.T) {`
\t_ = '}'
}
func Testify(t *testing.T) {}
func (s *Suite) TestMethod() {}
"""
RUST = """\
fn total<'a>(s: &'a str) -> char { '}' }
#[cfg(test)]
mod tests {
    fn helper() {}
    #[test]
    #[should_panic]
    fn adds() {
        let s = r#"}" #[test] fn quoted() {"#;
    }
}
#[tokio::test]
async fn waits() {}
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "test_a.py",
            PYTHON,
            [("test_total", 7, 10, ()), ("test_share", 14, 15, ("TestCart", "TestEmpty"))],
        ),
        (
            "a.test.tsx",
            JAVASCRIPT,
            [
                ("adds", 3, 7, ("cart (it's)",)),
                ("has ${n}", 9, 9, ("cart (it's)", "of %i")),
                ("table $a", 12, 14, ()),
            ],
        ),
        ("a_test.go", GO, [("TestTotal", 2, 6, ())]),
        ("src/lib.rs", RUST, [("adds", 7, 9, ("tests",)), ("waits", 12, 12, ())]),
        ("notes.md", PYTHON, []),
    ],
    ids=["python", "javascript", "go", "rust", "other"],
)
def test_finds_tests_and_not_lookalikes(path, text, expected, line_end):
    found = find_tests(path, text.replace("\n", line_end))
    assert found == [TestFunction(*row) for row in expected]


def test_a_syntax_error_elsewhere_hides_no_python_test():
    assert set(find_tests("a.py", PYTHON)) <= set(find_tests("a.py", PYTHON + "\nif (:\n"))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("def \\\n  test_a(): ...", "test_a"),
        ("class A \\\n  (Base):\n  def test_a(self): ...", "test_a"),
        ("class A[T: list[int]](Base):\n  def test_a(self): ...", "test_a"),
        ("def test_जोड़(): ...", "test_जोड़"),
    ],
)
def test_a_python_test_is_found_however_its_header_is_written(text, name):
    assert [test.name for test in find_tests("a.py", text)] == [name]


@pytest.mark.parametrize(
    ("path", "text", "scope"),
    [
        ("a.py", "class TestA:\n  def test_a(s):\n    f([\n  def test_b(s): ...\n", ("TestA",)),
        ("a.js", "describe('A', () => {\n  it('a', () => {\n    f(`\n  it('b', f)\n", ("A",)),
        ("a.py", "def test_a():\n  f(x, {1:\n\n\ndef test_b(): ...\n", ()),
        ("a.go", "func Test_a(t *T) {\n\tf(\nfunc Test_b(t *T) {}\n", ()),
        ("a.rs", "mod a {\n  #[test]\n  fn a() { f(\n  #[test]\n  fn b() {}\n", ("a",)),
    ],
)
def test_a_half_typed_test_hides_neither_itself_nor_the_next(path, text, scope):
    found = [(test.name[-1], test.scope) for test in find_tests(path, text)]
    assert found == [("a", scope), ("b", scope)]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", 'class TestA:\n  s = """\ndef test_c(): ...\n"""\n  def test_a(s):\n    f(@\n'),
        ("a.py", 'def test_a():\n  f(@\n  g("""\ndef test_c(): ...\n""")\ndef test_b(): ...\n'),
        ("a.js", "s = `\nit('c', f)\n`;\n/*\nit('d', f)\n*/\nit('a', () => { f(@ })\n"),
        ("a.go", "var s = `\nfunc TestC(t *T) {}\n`\nfunc TestA(t *T) {\n\tf(@\n}\n"),
        ("a.rs", "/*\n#[test]\nfn c() {}\n*/\n#[test]\nfn a() { f(@ }\n"),
    ],
)
def test_a_syntax_error_makes_no_test_of_a_string_or_comment(path, text):
    sound, broken = (find_tests(path, text.replace("@", closer)) for closer in (")", ""))
    assert sound
    assert broken == sound


def test_a_large_file_of_one_line_gives_all_its_tests():
    text = "".join(f'it("it {n}",()=>{{f({"1" * 1_000})}});' for n in range(600))
    assert find_tests("a.js", text) == [TestFunction(f"it {n}", 1, 1) for n in range(600)]


def test_a_test_with_a_function_inside_keeps_its_end_in_a_half_typed_file():
    text = "#[test]\nfn a() {\n    f();\n    fn inner() {}\n\n    inner();\n}\n\nfn b( {\n"
    assert find_tests("a.rs", text) == [TestFunction("a", 2, 7)]


def test_a_mark_in_a_macro_s_template_makes_no_later_function_a_test():
    assert find_tests("a.rs", "fn a() { quote! { #[test] fn #name() {} } }\nfn b() {}\n") == []


def test_a_file_too_large_to_parse_at_once_gives_all_its_tests():
    body = "        assert " + "1" * 1_000
    text = "class TestA:\n" + "".join(f"    def test_{n}(s):\n{body}\n" for n in range(600))
    expected = [TestFunction(f"test_{n}", 2 * n + 2, 2 * n + 3, ("TestA",)) for n in range(600)]
    assert find_tests("a.py", text) == expected


@given(
    st.sampled_from([("a.py", PYTHON), ("a.js", JAVASCRIPT), ("a.go", GO), ("a.rs", RUST)]),
    st.integers(0, 400),
    st.integers(0, 30),
)
def test_half_typed_files_give_lines_inside_the_file(sample, start, length):
    path, text = sample
    text = text[:start] + text[start + length :]
    for test in find_tests(path, text):
        assert 1 <= test.line <= test.end_line <= text.count("\n") + 1


@pytest.mark.parametrize(
    ("path", "titles", "name", "matches"),
    [
        ("tests/test_a.py", ["test_x"], "tests/test_a.py::test_x", True),
        ("api/tests/test_a.py", ["test_x"], "tests/test_a.py::test_x[a::b]", True),
        ("tests/test_a.py", ["test_x"], "tests/test_a.py::test_xy", False),
        ("tests/test_a.py", ["test_x"], "other/test_a.py::test_x", False),
        ("tests/test_a.py", ["test_x"], "tests/test_a.py::TestA::test_x", False),
        ("tests/test_a.py", ["A", "test_x"], "test_a.A.test_x", True),
        ("tests/test_a.py", ["A", "test_x"], "tests.test_b.A.test_x", False),
        ("a.test.js", ["cart", "adds"], "/project/a.test.js > cart > adds", True),
        ("a.test.js", ["cart", "adds"], "a.test.js > adds", True),
        ("a.test.js", ["cart", "adds"], "cart > adds", True),
        ("a.test.js", ["cart", "adds"], "b.test.js > cart > adds", False),
        ("a.test.js", ["cart", "adds"], "a.test.js > till > adds", False),
        ("a.test.js", ["adds %i and $b"], "a.test.js > adds 1 and 2", True),
        ("a.test.js", ["adds %i and $b"], "a.test.js > adds 1", False),
        ("cart/a_test.go", ["TestA"], "TestA/one_price", True),
        ("cart/a_test.go", ["TestA"], "TestAll", False),
        ("src/cart/mod.rs", ["tests", "adds"], "cart::tests::adds", True),
        ("cart/a_test.go", ["TestA"], "example.com/shop/cart::TestA/a::b", True),
        ("cart/a_test.go", ["TestA"], "example.com/shop/cart::TestB/TestA", False),
        ("src/cart/mod.rs", ["tests", "adds"], "shop::cart::tests::adds", True),
        ("src/lib.rs", ["tests", "adds"], "shop::cart::tests::adds", False),
        ("tests/api.rs", ["adds"], "shop/tests/api::adds", True),
        ("tests/api.rs", ["adds"], "adds", True),
        ("tests/test_a.py", ["test_x"], None, False),
    ],
)
def test_matches_a_finding_with_its_test(path, titles, name, matches):
    test = TestFunction(titles[-1], 1, 2, tuple(titles[:-1]))
    assert reported_as(test, path, Finding(message="no", name=name)) is matches


@pytest.mark.parametrize(
    ("path", "titles", "name", "place", "matches"),
    [
        ("a.test.js", ["cart", "adds"], "a.test.js::cart::adds #2", None, True),
        ("a.test.js", ["adds %i"], "a.test.js::adds 1::a subtest", None, True),
        ("a.test.js", ["cart", "adds"], "a.test.js::till::adds", None, False),
        ("a.test.js", ["adds"], "b.test.js::adds", None, False),
        ("cart/a_test.go", ["TestA"], "x.org/cart::TestA/b::c", "cart/help_test.go", True),
        ("cart/a_test.go", ["TestA"], "x.org::TestA", "a_test.go", False),
        ("src/lib.rs", ["tests", "adds"], "shop::tests::adds", "src/lib.rs", True),
        ("src/lib.rs", ["tests", "adds"], "shop::cart::tests::adds", "src/cart.rs", False),
        ("src/lib.rs", ["tests", "adds"], "cart::tests::adds", "src/cart.rs", False),
        ("src/cart.rs", ["tests", "adds"], "shop/src/main::cart::tests::adds", None, True),
        ("tests/api.rs", ["adds"], "shop/tests/api::adds", "src/lib.rs", True),
        ("tests/cli.rs", ["adds"], "shop/tests/api::adds", "src/lib.rs", False),
    ],
)
def test_matches_a_reported_id_with_its_test(path, titles, name, place, matches):
    test = TestFunction(titles[-1], 1, 2, tuple(titles[:-1]))
    assert reported_as(test, path, Finding(message="no", name=name, path=place)) is matches


@pytest.mark.parametrize(
    ("printed", "meant"),
    [
        ("src/shop/cart.py::shop.cart.Cart.total", "src/shop/cart.py::Cart.total"),
        ("shop/__init__.py::shop", "shop/__init__.py::__doc__"),
        ("shop/shop.py::shop.shop.total", "shop/shop.py::total"),
        ("tests.test_cart.Cart.test_total", "tests/test_cart.py::Cart::test_total"),
        ("a.test.js > cart > adds", "a.test.js::cart::adds"),
    ],
)
def test_a_name_as_its_runner_prints_it_stands_for_an_id(printed, meant):
    assert meant in spellings([printed])
