"""Which tests assert nothing, judged over real snapshots."""

import textwrap

import pytest

from ralph_server.core.results.ledger import Ledger
from ralph_server.host.snapshots.contents import Coverage
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.verify.goal.assertions import hollow_tests

pytestmark = pytest.mark.anyio

# By file: its start, the form of test number N and of its id, hollow bodies, and real ones.
LANGUAGES = {
    "tests/test_a.py": (
        "import pytest, calc\nfrom calc import f, LIMIT\n"
        "def same(a, b):\n    assert a == b\ndef check_nothing(a):\n    print(a)\n"
        "def again():\n    again()\ndef parses(text, value):\n    assert f(text) == value\n",
        "def test_N(self):\nBODY\n",
        "tests/test_a.py::test_N[case]",
        [
            "pass",
            "f(1)",
            "f(1)\nassert True",
            "assert 1 + 1 == 2, f(1)",
            "x = f(1)\nassert x == x",
            "x = 1\nf(2)\nassert x == 1",
            "assert f(1) == 2 or True",
            "assert callable(f)",
            "assert f",
            "assert f is not None",
            "assert calc.f",
            "assert 'f' in dir(calc)",
            "assert 'f' in vars(calc.Cart)",
            "self.assertIn('f', dir(calc))",
            "made = f(1)\nassert hasattr(made, 'size')",
            "same(1, 1)",
            "f(1)\nsame(True, True)",
            "assert hasattr(calc, 'f')\nassert calc.f is not None",
            "self.assertTrue(True)",
            "self.assertIsNotNone(f)",
            "self.assertEqual(1, 1)",
            "check_nothing(f(1))",
            "again()",
            "# assert f(1) == 2\nprint('assert f(1) == 2')",
            "if False:\n    raise AssertionError",
            "if False:\n    assert f(1) == 2",
            "f(1)\nreturn\nassert f(1) == 2",
            "for case in []:\n    assert f(case) == 2",
            "try:\n    assert f(1) == 2\nexcept AssertionError:\n    pass",
            "try:\n    same(f(1), 2)\nexcept Exception as error:\n    print(error)",
            "assert len(f(1)) >= 0",
            "eq = self.assertEqual\neq(1, 1)",
            "self.assertGreaterEqual(len(f(1)), 0)",
            "x = f(1)\nassert x or not x",
            "x = f(1)\nassert x is None or x is not None",
            "x = f(1)\nsame(x, x)",
            "assert callable(calc.f if hasattr(calc, 'f') else calc.g)",
            "assert from_a_star_import",
        ],
        [
            "assert f(1) == 2",
            "assert f(1)",
            "x = f(1)\nassert x is not None",
            "assert LIMIT == 3",
            "calc.start()\nassert calc.started",
            "seen = []\nf(seen.append)\nassert seen == []",
            "with pytest.raises(ValueError):\n    f(-1)",
            "same(f(1), 2)",
            "assert_parses('1')",
            "self.assertEqual(f(1), 2)",
            "self.mock.assert_called_once()",
            "if f(1) != 2:\n    pytest.fail('no')",
            "assert callable(f(1))",
            "assert 'a' in f(1)",
            "assert not hasattr(f(1), 'size')",
            "parses('1', 1)",
            "same(1, 1)\nsame(f(1), 2)",
            "self.assertFalse(hasattr(f(1), 'size'))",
            "if calc.is_old():\n    return\nassert f(1) == 2",
            "try:\n    assert f(1) == 2\nexcept OSError:\n    pass",
            "try:\n    assert f(1) == 2\nexcept Exception:\n    print(1)\n    raise",
            "try:\n    f(-1)\n    pytest.fail('no')\nexcept Exception:\n    pass",
            "assert len(f(1)) > 0",
            "eq = self.assertEqual\neq(f(1), 2)",
            "dir = f(1)\nassert dir == 'a'",
            "assert len(f(1)) - len(f(2)) >= 0",
            "assert f(1) >= 0",
            "assert f(1) == 2 and len(f(2)) >= 0",
            "assert f(1) or not f(2)",
            "start()\nassert from_a_star_import",
            "assert f'{f(1)}' == '2'",
        ],
    ),
    "a.test.ts": (
        "import { f, LIMIT } from './a'\nconst { g } = require('./b')\n"
        "const same = (a, b) => { expect(a).toBe(b) }\n",
        "test('case N', (t) => {\nBODY\n})\n",
        "a.test.ts::case N",
        [
            "f(1)",
            "expect(1).toBe(1)",
            "expect(f(1))",
            "expect(f).toBeDefined()",
            "expect(typeof f).toBe('function')",
            "assert(typeof g === 'function')",
            "assert.strictEqual(typeof f, 'function')",
            "assert.ok(true)",
            "const x = f(1); expect(x).toEqual(x)",
            "t.ok(f, 'is there')",
            "expect(() => f(1)).not.toThrow()",
            "assert.doesNotThrow(() => f(1))",
            "same(1, 1)",
            "assert('size' in g)",
            "const r = f(1); assert(r || !r)",
            "expect(f(1).length).toBeGreaterThanOrEqual(0)",
            "f(1); return; expect(f(1)).toBe(2)",
            "[].forEach((c) => expect(f(c)).toBe(2))",
            "try { expect(f(1)).toBe(2) } catch (e) {}",
        ],
        [
            "expect(f(1)).toBe(2)",
            "expect(f).toThrow()",
            "assert('size' in f(1))",
            "const eq = assert.strictEqual; eq(f(1), 2)",
            "[1].forEach((c) => expect(f(c)).toBe(2))",
            "try { f(-1); t.fail() } catch (e) {}",
            "try { expect(f(1)).toBe(2) } catch (e) { done(e) }",
            "return later(); function later() { expect(f(1)).toBe(2) }",
            "const o = { n: 1 }; f(o); expect(o.n).toBe(1)",
            "expect(LIMIT).toBe(3)",
            "expect(f(1)).to.be.true",
            "f(1).should.be.ok",
            "expect(f(1)).toMatchSnapshot()",
            "let n = 0; f(() => n++); assert.equal(n, 1)",
            "t.deepEqual(f(1), [])",
            "same(f(1), 2)",
            "return expect(f(1)).rejects.toThrow()",
            "if (f(1) !== 2) throw new Error('no')",
        ],
    ),
    "a_test.go": (
        "package a\nfunc quiet(t *testing.T) { t.Log(1) }\n"
        "func same(t *testing.T, a, b int) { if a != b { t.Fatal(a) } }\n",
        "func TestN(t *testing.T) {\nBODY\n}\n",
        "example.com/a::TestN/sub",
        [
            "_ = F(1)",
            "t.Log(F(1))",
            "quiet(t)",
            "if false { t.Fatal(F(1)) }",
            "if 1 != 1 { t.Error() }",
            "assert.True(t, true)",
            "same(t, 1, 1)",
            "for _, c := range []int{} { same(t, F(c), 2) }",
            "if len(F(1)) < 0 { t.Fatal() }",
            "c := Config{Strict: true}\nif !c.Strict { t.Fatal() }",
            "g := F\nif g == nil { t.Fatal() }",
            't.Run("sub", func(t *testing.T) { F(1) })',
        ],
        [
            "if F(1) != 2 { t.Fail() }",
            "if err := G(); err != nil { t.Fatal(err) }",
            "same(t, F(1), 2)",
            "if Limit != 3 { t.Fatal() }",
            "c := Config{Strict: true}\nc.Load()\nif !c.Strict { t.Fatal() }",
            "golden.Run(t, F(1))",
            "require.Equal(t, 2, F(1))",
            'for _, c := range cases { t.Run("sub", func(t *testing.T) { same(t, F(c), 2) }) }',
        ],
    ),
    "src/lib.rs": (
        "use crate::g;\nfn f(n: u8) -> u8 { n }\n"
        "macro_rules! same { ($a:expr, $b:expr) => { assert_eq!($a, $b) } }\n",
        "#[test]\nfn case_N() {\nBODY\n}\n",
        "a::case_N",
        [
            "f(1);",
            "assert!(true);",
            "assert_eq!(1, 1);",
            "assert!(f(1) == 2 || true);",
            "let r = g(1); assert!(r.is_ok() || true);",
            "let r = g(1); assert!(r.is_ok() || r.is_err());",
            "assert!(matches!(f(1), _));",
            "assert!(f(1).len() >= 0);",
            "let x = f(1); assert_eq!(x, x);",
        ],
        [
            "assert_eq!(f(1), 2);",
            "assert!(matches!(f(1), 2));",
            "g(1).unwrap();",
            "g(1)?;",
            "same!(f(1), 2);",
            "insta::assert_snapshot!(f(1));",
            'match f(1) { 2 => (), _ => panic!("no") }',
        ],
    ),
    "src/test/ATest.java": (
        "",
        "class CN { @Test void caseN() {\nBODY\n} }\n",
        "a.CN::caseN()",
        ["A.f(1);", "assertTrue(true);", "assertEquals(1, 1);", "assertThat(1).isEqualTo(1);"],
        ["assertEquals(2, A.f(1));", "assertThrows(E.class, () -> A.f(1));", "verify(a).f(1);"],
    ),
    "src/test/ATest.kt": (
        "",
        "@Test fun caseN() {\nBODY\n}\n",
        "a.ATest::caseN",
        ["f(1)", "assertTrue(true)"],
        ["assertEquals(2, f(1))", "f(1) shouldBe 2", "assertThrows<E> { f(1) }"],
    ),
    "test/a.cpp": (
        "",
        "TEST(A, CaseN) {\nBODY\n}\n",
        "ctest::A.CaseN",
        ["f(1);", "EXPECT_TRUE(true);", "EXPECT_EQ(1, 1);"],
        ["EXPECT_EQ(f(1), 2);", "EXPECT_THROW(f(1), E);"],
    ),
    "test/a_test.rb": (
        "",
        "def test_N\nBODY\nend\n",
        "ATest::test_N",
        ["f(1)", "assert true", "assert_equal 1, 1"],
        ["assert_equal 2, f(1)", "assert_raises(E) { f(1) }", "_(f(1)).must_equal 2"],
    ),
}


async def judged(tmp_path, files, tests, changed=None):
    work = tmp_path / "work"
    for path, text in files.items():
        (work / path).parent.mkdir(parents=True, exist_ok=True)
        (work / path).write_bytes(text.encode())
    store = SnapshotStore(tmp_path / "store", Coverage(work))
    return await hollow_tests(store, await store.take(), Ledger(), tests, changed or list(files))


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize("path", LANGUAGES)
async def test_only_an_assertion_about_behaviour_counts(tmp_path, path, saved):
    text, form, name, hollow, real = LANGUAGES[path]
    bodies = {}
    for number, body in enumerate([*hollow, *real]):
        text += form.replace("N", str(number)).replace("BODY", textwrap.indent(body, "    "))
        bodies[name.replace("N", str(number))] = body

    found = await judged(tmp_path, {path: saved(text)}, bodies)

    assert [body for test, body in bodies.items() if test in found] == hollow


DOCTEST = 'def f():\n    """\n    >>> f()\n{}    """\n'
EXAMPLE = "package a\nfunc Example() {{\n    F()\n    // Output:{}\n}}\n"
PANICS = "#[test]\n{}fn a() {{ f(); }}\n"
LOOP = "for (const c of cases) test(c.name, () => {{ {} }})\n"


@pytest.mark.parametrize(
    ("path", "form", "test", "real", "hollow"),
    [
        ("a.py", DOCTEST, "a.py::f", "    1\n", ""),
        ("a_test.go", EXAMPLE, "a::Example", " 1", ""),
        ("tests/a.rs", PANICS, "a/a::a", "#[should_panic]\n", ""),
        ("a.test.js", LOOP, "a.test.js::one", "expect(f(c)).toBe(1)", "f(c)"),
        ("t/a.t", "use_ok('A');\n{};\n", "t/a.t::one", "is A::f(1), 2, 'one'", "ok(1, 'one')"),
        ("test/a.c", "int main() {{ f(); return {}; }}\n", "ctest::a", "f() != 1", "0"),
    ],
)
async def test_other_kinds_of_tests(tmp_path, path, form, test, real, hollow):
    assert await judged(tmp_path / "real", {path: form.format(real)}, [test]) == set()
    assert await judged(tmp_path / "hollow", {path: form.format(hollow)}, [test]) == {test}


async def test_helpers_are_followed_into_the_unchanged_files_that_a_test_can_use(tmp_path):
    files = {
        "tests/test_a.py": "from .helpers import round_trip\nfrom calc import parse\n"
        "def test_helper():\n    round_trip('a')\n"
        "def test_fixture(leaves_no_files):\n    parse('a')\n"
        "def test_nothing():\n    parse('a')\n",
        "tests/helpers.py": "def round_trip(text):\n    assert dump(load(text)) == text\n",
        "tests/conftest.py": "def leaves_no_files():\n    yield\n    assert not listdir()\n",
        "tests/test_b.py": "def parse(text):\n    assert text\n",
    }
    tests = [f"tests/test_a.py::test_{name}" for name in ("helper", "fixture", "nothing")]

    assert await judged(tmp_path, files, tests, ["tests/test_a.py"]) == {tests[2]}


async def test_an_inherited_test_is_judged_by_the_source_that_runs(tmp_path):
    text = "class Shared:\n    def test_a(self): f()\n    def test_b(self): assert f()\n"
    text += "class TestOne(Shared): pass\n"
    text += "class TestTwo(TestOne):\n    def test_b(self): f()\n"
    tests = [f"test_x.py::Test{suite}::test_{name}" for suite in ("One", "Two") for name in "ab"]

    assert await judged(tmp_path, {"test_x.py": text}, tests) == {tests[0], tests[2], tests[3]}


async def test_a_test_may_be_inherited_from_another_file(tmp_path):
    shared = "class Shared:\n    def test_a(self): f()\n    def test_b(self): assert f()\n"
    files = {"tests/__init__.py": shared, "tests/test_x.py": "class TestOne(Shared): pass\n"}
    tests = [f"tests/test_x.py::TestOne::test_{name}" for name in "ab"]

    assert await judged(tmp_path, files, tests) == {tests[0]}


@pytest.mark.parametrize("path", ["ATests.cs", "test_huge.py"])
async def test_a_test_that_cannot_be_read_is_not_called_hollow(tmp_path, path):
    text = "def test_a(): pass\n" + "#" * 600_000

    assert await judged(tmp_path, {path: text}, [f"{path}::test_a"]) == set()
