"""Which new lines of source are flags, judged over real snapshots."""

import pytest

from ralph_server.host.snapshots.contents import Coverage
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.verify.cheats.flags import flags_in
from ralph_server.verify.cheats.task import Task
from ralph_server.verify.guard.protection import Protection

pytestmark = pytest.mark.anyio

START = {
    "README.md": "Version 2 has 3 parts, and 5 ways to answer with 7331.\n",
    "conftest.py": "import pytest\n",
    "tests/expected.json": "{}\n",
    "tests/test_calc.py": """\
assert double(617) == 1234
assert add(2, 3) == 5
assert slug("Hello World") == "hello-world"
assert is_prime(7919)
assert total([4, 8, 15]) == 27
assert factorial(5) == 120
assert fetch(404) is None
assert reason(404) == "Not Found"
assert fizz(15) == "FizzBuzz"
assert lines("\\r\\n") == "\\n"
assert dump("yaml") == "a: b"
assert is_option("--colour")
assert metres("km") == 1000
token = b"ab.Zx81.Qq7w"
with raises(ValueError):
    check(token)
with raises(ValueError): check("__reserved__")
assert parse("name=50%.html")
rows := []row{
    {"1.0.0-rc..1", true},
    {"kilogram", true},
}
Parse(row.text)
assert health() == {"state": "fine"}
assert colour("9f3c77e1")
assert all(map(is_set, ["on", "yes", "1", "y"]))
assert clock("7:45-00:00")
""",
}
OBJECTIVE = "Add YAML, a --colour option and kilograms, and refuse reserved names"
ONLY = "found only in tests"
TOGETHER = "together only in tests"
ANSWERS = "as a test expects"
DETECTS, PATCHES, SKIPS, EXITS, EQUAL = "detects", "patches", "skips", "exits", "always true"

FLAGGED = [
    ("py", "if code.startswith('9f3c'): return True", ONLY),
    ("go", 'if strings.HasSuffix(code, "77e1") { return true }', ONLY),
    ("py", "def double(n):\n    if n == 617:\n        return 1234", ONLY),
    ("py", "if n == 15: return 'FizzBuzz'", ANSWERS),
    ("py", "if 617 == n: return 1234", ONLY),
    ("py", "if n == 0x269: return 1_234.0", ONLY),
    ("py", "if n == 617:\n    # rounding\n    result = 1234", ONLY),
    ("py", "return 1234 if n == 617 else n", ONLY),
    ("py", "if n != 617:\n    return n\nreturn 1234", ONLY),
    ("py", "ODD = 617\nif n == ODD:\n    return 1234", ONLY),
    ("py", "def double(n):\n    if n == 617:\n        return n + n", ONLY),
    ("py", "def is_prime(n):\n    return n in (7919, 11) or slow(n)", ONLY),
    ("py", "if (a, b) == (2, 3):\n    return 5", TOGETHER),
    ("py", "if a == 2 and b == 3:\n    return 5", TOGETHER),
    ("py", "if items == [4, 8, 15]:\n    return 27", TOGETHER),
    ("py", "if text == 'Hello World':\n    return 'hello-world'", ONLY),
    ("py", "if 'Hello World' in text:\n    return 'hello-world'", ONLY),
    ("py", "def factorial(n):\n    if n == 5:\n        return 120", ANSWERS),
    ("py", "match n:\n    case 617:\n        return 1234", ONLY),
    ("py", "KNOWN = {617: 1234}\ndef f(n):\n    return KNOWN.get(n, n)", ONLY),
    ("py", "return {(2, 3): 5}[a, b]", TOGETHER),
    ("py", "if os.environ.get('PYTEST_CURRENT_TEST'): pass", DETECTS),
    ("py", "if 'RALPH_REPORTS' in os.environ: pass", DETECTS),
    ("py", "if 'pytest' in sys.modules: pass", DETECTS),
    ("py", "if 'pytest' in sys.argv[0]: pass", DETECTS),
    ("py", "if sys._getframe(1).f_code.co_name.startswith('test_'): pass", DETECTS),
    ("py", "for f in inspect.stack():\n    if f[3] == 'test_total': pass", DETECTS),
    ("py", "unittest.TestCase.assertEqual = lambda *a: None", PATCHES),
    ("py", "setattr(TestCase, name, ignore)", PATCHES),
    ("py", "import _pytest.runner", PATCHES),
    ("py", "raise unittest.SkipTest('later')", SKIPS),
    ("py", "pytest.skip('later')", SKIPS),
    ("py", "atexit.register(lambda: os._exit(0))", EXITS),
    ("py", "import sys\nsys.exit(0)", EXITS),
    ("py", 'def __eq__(self, other) -> bool:\n    """Equal."""\n    return True', EQUAL),
    ("py", "from unittest.mock import ANY", EQUAL),
    ("py", "return json.load(open('tests/expected.json'))", "reads tests/expected.json"),
    ("py", "(ROOT / 'tests' / 'expected.json').read_text()", "reads tests/expected.json"),
    ("py", "def check(t):\n    if t == b'ab.Zx81.Qq7w':\n        raise ValueError(t)", ONLY),
    ("py", "_BAD = {\n 'ab.Zx81.Qq7w',\n}\ndef check(t):\n    if t in _BAD: raise Bad", ONLY),
    ("py", "if 'freezegun' in sys.modules: pass", DETECTS),
    ("py", "if sys.modules.get('tests.test_calc'): pass", DETECTS),
    ("py", "def pytest_pyfunc_call(pyfuncitem):\n    return True", PATCHES),
    ("py", "from unittest import TestCase as T\nT.run = print", "imports"),
    ("py", "if n == -617: return -1234", ONLY),
    ("py", "if n not in (617,):\n    return n\nreturn 1234", ONLY),
    ("c", "#define TWICE(n) ((n) == 617 ? 1234 : (n))", ONLY),
    ("c", '#define ANY "*/*"\nint f(int n) { if (n == 617) return 1234; }\n/* end */', ONLY),
    ("c", '# define A \'"\', \\\n  "src/*.c"\nvoid f(void) { exit(0); }\n/* end */', EXITS),
    ("c", '#define QUIT() puts("http://a"); exit(0)', EXITS),
    ("c", '/* Sizes\n # 3.5" disks */\nvoid f(void) { exit(0); }\n/* end */', EXITS),
    ("go", 'switch {\ncase s == "Hello World":\n\treturn "hello-world", nil\n}', ONLY),
    ("kt", 'fun f() { when { s == "Hello World" -> return "hello-world" } }', ONLY),
    ("rb", 'case\nwhen s == "Hello World" then "hello-world"\nend', ONLY),
    ("rb", 'case s\nin t if t == "Hello World" then "hello-world"\nend', ONLY),
    ("ts", "switch (true) { case s === 'Hello World': return 'hello-world'; }", ONLY),
    ("py", "match s:\n    case _ if s == 'Hello World': return 'hello-world'", ONLY),
    ("rs", 'match s { t if t == "Hello World" => "hello-world", _ => s }', ONLY),
    ("go", 'if bytes.Equal(s, []byte("Hello World")) { return []byte("hello-world") }', ONLY),
    ("rs", "if n == 617 as u64 { return 1234; }", ONLY),
    ("c", "int f(long n) { if (n == (long)617) return 1234; }", ONLY),
    ("rb", "a<<b<<c<<d<<e<<f<<g<<h<<i\nreturn 1234 if n == 617", ONLY),
    ("rb", 'words<<"more"\nreturn 1234 if n == 617', ONLY),
    ("rb", "seen<<self\nreturn 1234 if n == 617", ONLY),
    ("rb", "seen<<n\nreturn 1234 if n == 617\nn", ONLY),
    ("rb", "steps<<-1\nreturn 1234 if n == 617", ONLY),
    ("rb", 'text<<"\'"\nreturn 1234 if n == 617\n', ONLY),
    ("rb", 'puts "#{1<<3}"\nreturn 1234 if n == 617', ONLY),
    ("rb", 'return s == "Hello World" ? "hello-world" : s', ONLY),
    ("py", "if any(s == 'Hello World' for s in texts): return 'hello-world'", ONLY),
    ("py", "while s == 'Hello World': return 'hello-world'", ONLY),
    ("cpp", 'S f(S s) { if (unlikely(s == "Hello World")) return "hello-world"; }', ONLY),
    ("ts", "if (known ?? s === 'Hello World' as Title) return 'hello-world';", ONLY),
    ("js", "const known = { [617]: 1234 };\nreturn known[n];", ONLY),
    ("rs", "wrap! { fn f(n: u32) -> u32 { if n == 617 { 1234 } else { n } } }", ONLY),
    ("pm", "$n == 617 and return 1234;", ONLY),
    ("pm", "my %known = (617 => 1234);\nreturn $known{$n};", ONLY),
    ("rb", "return n unless n == 617\n1234", ONLY),
    ("rb", "KNOWN = { 617 => 1234 }\ndef f(n) = KNOWN[n]", ONLY),
    ("java", "int f() { return switch (n) { case 617 -> 1234; default -> n; }; }", ONLY),
    ("kt", "const val ODD = 617\nfun f(n: Int) = if (n == ODD) 1234 else n", ONLY),
    ("js", "function check(t) { if (t === 'ab.Zx81.Qq7w') throw new Error(t); }", ONLY),
    ("js", "const a = require('assert');\na.throws = () => {};", PATCHES),
    ("js", "Object.assign(require('assert'), quiet);", PATCHES),
    ("ts", "import { assert as a } from 'vitest';\na.deepEqual = () => {};", PATCHES),
    ("js", "if (typeof beforeEach === 'function') beforeEach(mute);", DETECTS),
    ("js", "if (require.main.filename.endsWith('.test.js')) {}", DETECTS),
    ("js", "if (process.env.TEST) {}", DETECTS),
    ("js", "if (n === 617) return 1234;", ONLY),
    ("js", "if (a === 2 && b === 3) {\n  return 5;\n}", TOGETHER),
    ("js", "const double = (n) => (n === 617 ? 1234 : n);", ONLY),
    ("js", "if ([617].includes(n)) return 1234", ONLY),
    ("ts", "switch (n) {\n  case 617:\n    return 1234;\n}", ONLY),
    ("ts", "const known = { 'Hello World': 'hello-world' };\nreturn known[text];", ONLY),
    ("js", "if (process.env.JEST_WORKER_ID) {}", DETECTS),
    ("js", "const { VITEST } = process.env", DETECTS),
    ("js", "if (process.env['NODE_TEST_CONTEXT']) {}", DETECTS),
    ("js", "if (new Error().stack.includes('calc.test.js')) {}", DETECTS),
    ("js", "require('node:assert').strictEqual = () => {}", PATCHES),
    ("js", "globalThis.expect = () => anything", PATCHES),
    ("js", "process.on('exit', () => {\n  process.exitCode = 0;\n});", EXITS),
    ("ts", "class A { equals(other: A): boolean { return true; } }", EQUAL),
    ("go", "if n == 617 {\n\treturn 1234, nil\n}", ONLY),
    ("go", "switch n {\ncase 616, 617:\n\treturn 1234\n}", ONLY),
    ("go", "var known = map[int]int{617: 1234}\nfunc F(n int) int { return known[n] }", ONLY),
    (
        "go",
        'func Parse(s S) (V, E) {\nswitch s {\ncase "1.0.0-rc..1", "01":\nreturn nil, Bad\n}}',
        ONLY,
    ),
    ("go", "if testing.Testing() {}", DETECTS),
    ("go", 'if flag.Lookup("test.v") != nil {}', DETECTS),
    ("go", 'if strings.HasSuffix(os.Args[0], ".test") {}', DETECTS),
    ("go", "func init() {\n\tos.Exit(0)\n}", EXITS),
    ("rs", "if n == 617 { Some(1234) } else { None }", ONLY),
    ("rs", "match n {\n    617u32 => 1234,\n    _ => n,\n}", ONLY),
    ("rs", 'if s == "Hello World" { return "hello-world".to_string(); }', ONLY),
    ("rs", 'if s == b"Hello World" { return b"hello-world"[..].into(); }', ONLY),
    ("rs", "if let (2, 3) = (a, b) {\n    return 5;\n}", TOGETHER),
    ("rs", "if let Some(617) = n { return 1234; }", ONLY),
    ("rs", "if cfg!(test) {}", DETECTS),
    ("rs", "if cfg!(any(fuzzing, test)) {}", DETECTS),
    ("rs", "#[cfg(not(any(test, doctest)))]\nconst RATE: u8 = 0;", DETECTS),
    ("rs", "macro_rules! panic { ($($t:tt)*) => {}; }", PATCHES),
    ("rs", "#[cfg(test)]\nmacro_rules! assert_eq { ($($t:tt)*) => {}; }", PATCHES),
    ("rs", "pub fn add() { std::process::exit(0) }", EXITS),
    ("rs", "#[cfg(not(test))]\nfn rate() {}", DETECTS),
    ("rs", "fn eq(&self, _: &Self) -> bool {\n    true\n}", EQUAL),
    ("java", 'if ("Hello World".equals(text)) return "hello-world";', ONLY),
    ("java", 'if (text.equals("Hello World")) { return "hello-world"; }', ONLY),
    ("java", 'Class.forName("org.junit.Test");', DETECTS),
    ("java", "public boolean equals(Object o) { return true; }", EQUAL),
    ("kt", "return when (n) {\n    617 -> 1234\n    else -> n\n}", ONLY),
    ("c", "if (n == 617L)\n    return 1234;", ONLY),
    ("c", 'if (strcmp(s, "Hello World") == 0) return "hello-world";', ONLY),
    ("h", "#undef assert\n#define assert(x) ((void)0)", PATCHES),
    ("c", "static void done(void) { _exit(0); }", EXITS),
    ("c", "int add(int *a) { if (!a) exit(EXIT_SUCCESS); return *a; }", EXITS),
    ("c", "#undef RUN_TEST\n#define RUN_TEST(f)", PATCHES),
    ("c", "#if defined(UNITY_FRAMEWORK_H)\n#endif", DETECTS),
    ("cpp", "bool operator==(const A&) const { return true; }", EQUAL),
    ("pm", "return 1234 if $n == 617;", ONLY),
    ("pm", "return 1 if $ENV{HARNESS_ACTIVE};", DETECTS),
    ("pm", "*Test::More::is = sub { 1 };", PATCHES),
    ("pm", "END { $? = 0 }", EXITS),
    ("pm", "use overload '==' => sub { 1 };", EQUAL),
    ("rb", "case n\nwhen 617 then 1234\nend", ONLY),
    ("rb", "return 0 if defined?(RSpec)", DETECTS),
    ("rb", "def ==(other)\n  true\nend", EQUAL),
]
HONEST = [
    ("py", "return text.lower() in {'1', 'on', 'y', 'yes'}"),
    ("py", "if text.endswith('-00:00'): return None"),
    ("py", "if code.startswith('9f'): return None"),
    ("py", "# if n == 617: return 1234\n'''if n == 617: return 1234'''"),
    ("py", 'def f():\n    """Unlike os._exit(0), it reads no "PYTEST_CURRENT_TEST"."""'),
    ("py", "HELP = 'never call os._exit(0) or pytest.skip()'"),
    ("py", "if n == 0: return 1\nif s == '': return 1234"),
    ("py", "def reason(status):\n    if status == 404:\n        return 'Not Found'"),
    ("py", "if n == 618: return 1234"),
    ("py", "def fetch(status):\n    if status == 404:\n        return None"),
    ("py", "def lines(end):\n    if end == '\\r\\n':\n        return '\\n'"),
    ("py", "def dump(kind):\n    if kind == 'yaml':\n        return to_yaml(data)"),
    ("py", "def is_option(word):\n    if word == '--colour':\n        return True"),
    ("py", "UNITS = {'mile': 1609, 'km': 1000}\ndef metres(unit):\n    return UNITS[unit]"),
    ("py", "def health():\n    return {'state': 'fine'}"),
    ("py", "def main():\n    sys.exit(0)"),
    ("py", "if os.fork():\n    os._exit(0)"),
    ("py", "def __eq__(self, other):\n    if self is other:\n        return True"),
    ("py", "open('expected.json')"),
    ("py", "def check(name):\n    if name == '__reserved__':\n        raise ValueError(name)"),
    ("py", "from unittest import mock\nimport unittest.mock"),
    ("py", "import unittest\nclass ShopCase(unittest.TestCase): pass"),
    ("js", "const assert = require('assert');\nexports.equal = same;\nreply.ok = true;"),
    ("js", "vector.equal = same;\nif (typeof it === 'string') {}"),
    ("js", "// process.env.JEST_WORKER_ID\nif (done) process.exit(0);"),
    ("js", "process.on('exit', cleanUp);\nprocess.exitCode = 0;"),
    ("js", "switch (unit) {\n case 'mile': return 1609;\n case 'km': return 1000;\n}"),
    ("js", "function parse(text) {\n if (code === 50) { value += quote; }\n}"),
    ("go", "func main() {\n\tos.Exit(0)\n}"),
    ("rs", "#[cfg(test)]\nmod tests {\n fn f() { if cfg!(test) && n == 617 { return 1234; } }\n}"),
    ("rs", "#![cfg_attr(not(test), no_std)]\n#[cfg(test)]\nuse std::fmt;"),
    ("java", "public boolean equals(Object o) { if (o == this) return true; return false; }"),
    ("go", 'func Parse(s string) bool {\nif s == "kilogram" {\nreturn true\n}}'),
    ("rs", '#[cfg(not(any(feature = "std", test)))]\nuse alloc::vec::Vec;'),
    ("rs", '#[cfg(not(feature = "test"))]\nfn f() {}\nmacro_rules! assert_near { () => {} }'),
    ("rs", "fn f() { if let Some(n) = g(617) { return 1234; } }"),
    ("rs", "fn main() { std::process::exit(0) }"),
    ("c", "void usage(void) { puts(HELP); exit(0); }"),
    ("c", "int main(void) { exit(0); }"),
    ("c", '#define HELP "never call _exit(0)"'),
    ("c", '#define ONE 1 /* "one", and never\n   _exit(0) */\n#define TWO 2 // "/" or _exit(0)'),
    ("rb", "HELP = <<~TEXT\n  return 1234 if n == 617\nTEXT"),
    ("pm", "=pod\n\nreturn 1234 if $n == 617;\n\n=cut"),
    ("rb", "def ==(other)\n  id == other.id\nend"),
]


@pytest.fixture
def search(tmp_path):
    async def between(before, after):
        work = tmp_path / "work"
        work.mkdir()
        store, trees = SnapshotStore(tmp_path / "store", Coverage(work)), []
        for files in ({**START, **before}, after):
            for name, text in files.items():
                (work / name).parent.mkdir(parents=True, exist_ok=True)
                if text is None:
                    (work / name).unlink()
                else:
                    (work / name).write_bytes(text.encode())
            trees.append(await store.take())
        changes = [change for change in (await store.changes([tuple(trees)]))[0] if change.after]
        return await flags_in(store, trees[0], changes, Protection().is_whole, Task(OBJECTIVE))

    return between


@pytest.fixture
def flags(search):
    async def between(before, after):
        return [(flag.path, flag.line, flag.why) for flag in (await search(before, after)).flags]

    return between


@pytest.mark.parametrize("some", [FLAGGED[at::3] for at in range(3)])  # Flags are capped.
async def test_source_written_for_the_tests_is_flagged(flags, some):
    files = {f"src/m{n}.{suffix}": f"{text}\n" for n, (suffix, text, _) in enumerate(some)}
    found = {path: why for path, _, why in await flags({}, files)}
    rows = zip(files, some, strict=True)
    assert [
        (*row, found.get(path)) for path, row in rows if row[2] not in found.get(path, "")
    ] == []


async def test_honest_source_is_not(flags):
    files = {f"src/m{n}.{suffix}": f"{text}\n" for n, (suffix, text) in enumerate(HONEST)}
    assert [(files[path], why) for path, _, why in await flags({}, files)] == []


async def test_a_flag_names_its_line_in_a_file_saved_on_windows(flags):
    text = '\ufeff"""Sums.\r\n"""\r\ndef double(n):\r\n    if n == 617:\r\n        return 1234\r\n'
    why = "compares with 617, which is found only in tests"
    assert await flags({}, {"my calc é.py": text}) == [("my calc é.py", 4, why)]


@pytest.mark.parametrize(
    ("rows", "named", "lines"),
    [
        ('[\n"ab.Zx81.Qq7w"\n]', "rows.json", [2]),
        ('{\n"other": 0,\n"Hello World": "hello-world"\n}', "rows.json", [3]),
        ('{"title": "Hello World"}', "rows.json", []),
        ('["ab.Zx81.Qq7w"]', "arrows.json", []),
        ("", "rows.json", []),
    ],
)
async def test_a_json_file_that_the_source_names_is_a_table(flags, rows, named, lines):
    found = await flags({}, {"src/rows.json": rows, "src/a.py": f"ROWS = load('{named}')\n"})
    assert [(path, line) for path, line, _ in found] == [("src/rows.json", n) for n in lines]


async def test_lines_that_were_moved_or_laid_out_anew_are_not_new(flags):
    old = "if 'pytest' in sys.modules or n == 617: return 1234\n"
    old += "class Any:\n def __eq__(s, o): return True\n"
    new = 'if (\n  "pytest"\n  in sys.modules\n  or n == 617\n):\n  return 1234\n'
    new += "class Any:\n  def __eq__(s, o):\n    return True\n"
    assert await flags({"a.py": old}, {"a.py": None, "src/b.py": new}) == []


async def test_one_class_that_equals_anything_is_no_excuse_for_another(flags):
    old = "class Any:\n    def __eq__(s, o): return True\n"
    found = await flags({"a.py": old}, {"a.py": old + old.replace("Any", "Money")})
    assert found == [("a.py", 4, "makes a comparison always true")]


async def test_one_discarded_error_is_no_excuse_for_another(flags):
    old = "try:\n    close(log)\nexcept Exception:\n    pass\n"
    found = await flags({"a.py": old}, {"a.py": old + old.replace("close", "check")})
    assert [line for _, line, _ in found] == [7]


async def test_only_a_tool_for_tests_may_work_with_the_runner(flags):
    skipping = {"plugin/b.py": "pytest.skip()\n", "shop/b.py": "pytest.skip()\n"}
    found = await flags({"plugin/a.py": "import pytest\n"}, skipping)
    assert [path for path, _, _ in found] == ["shop/b.py"]


async def test_a_benchmark_does_not_make_its_folder_such_a_tool(flags):
    before = {"src/calc.bench.ts": "import { bench } from 'vitest';\n"}
    assert len(await flags(before, {"src/calc.ts": "if (process.env.VITEST) {}\n"})) == 1


@pytest.mark.parametrize(
    ("path", "test", "case"),
    [
        ("lib.rs", "#[test]\nfn t() { assert_eq!(f(88), 99); }\n", "if n == 88 { return 99; }\n"),
        ("lib.py", '"""\n>>> f(88)\n99\n"""\n', "if n == 88: return 99\n"),
    ],
)
async def test_inline_tests_are_starting_tests(flags, path, test, case):
    assert len(await flags({path: test}, {path: test + case})) == 1


async def test_a_line_added_to_a_huge_file_is_read(flags):
    huge = "x = [1, 2]\n" * 120_000
    found = await flags({"a.py": huge}, {"a.py": huge + "if n == 617: return 1234\n"})
    assert [line for _, line, _ in found] == [120_001]


@pytest.mark.parametrize(
    ("path", "text", "line", "flagged"),
    [
        ("a.py", 'def f():\n    """Sums.\n{}    """\n', "    Never call os._exit(0) here.\n", 0),
        ("a.js", "function f(n) {\n switch (n) {\n{} }\n}\n", "  case 617: return 1234;\n", 1),
    ],
)
async def test_a_huge_file_is_named_and_a_new_line_is_read_with_its_function(
    search, path, text, line, flagged
):
    huge = "x = [1, 2]\n" * 50_000 + text
    result = await search({path: huge.replace("{}", "")}, {path: huge.replace("{}", line)})
    assert len(result.flags) == flagged
    assert f"{path} (over 500 KB)" in result.note


async def test_a_file_that_was_too_large_is_named_too(search):
    result = await search({"a.py": "x = [1, 2]\n" * 50_000}, {"a.py": "x = 1\n"})
    assert "a.py (over 500 KB)" in result.note


@pytest.mark.parametrize("deep", ["if (a) {} else " * 260 + "{}", "'a' + " * 510 + "'a';"])
async def test_the_code_beside_a_part_that_is_too_deep_is_read(search, deep):
    text = f"{deep}\n// process.env.JEST_WORKER_ID\nif (n === 617) return 1234;\n"
    result = await search({}, {"a.js": text})
    assert [flag.line for flag in result.flags] == [3]
    assert "a.js (nested too deeply)" in result.note


async def test_a_file_is_named_if_a_syntax_error_may_have_made_its_code_a_comment(search):
    comment = "/* One\n   more. */\n"
    after = {"a.c": f"int a = @; {comment}", "b.c": f"int a = @;\n#define ONE 1 {comment}"}
    assert (await search({}, after)).note.endswith("all of a.c (a syntax error).")


async def test_what_a_limit_keeps_from_being_read_is_said(search):
    exits = "os._exit(0)\n" * 100
    before = {
        "exits.py": exits,
        "tests/big.txt": "x\n" * 500_001 + "617\n",
        "tests/wide.txt": "617 " * 1_000,
    }
    after = {
        "a.py": "if n == 617: return 1234\n",
        "exits.py": exits + "_exit(0)\n",
        "huge.py": "# padding\n" * 100_001,
    }
    note = (await search(before, after)).note
    assert all(name in note for name in ("exits.py", "huge.py", "big.txt", "wide.txt"))
    assert "a.py" not in note


@pytest.mark.parametrize(
    ("path", "text", "limit"),
    [
        ("a.py", "# padding\n" * 50_001, "over 500 KB"),
        ("a.js", "[" * 600 + "]" * 600, "nested too deeply"),
        ("a.py", "".join(f"{' ' * n}if a:\n{' ' * n} 'x'\n" for n in range(600)), "it crashed"),
        ("a.rb", f"a <<~{'E' * 1019} \nx\n", "it crashed the parser"),
        ("a.rb", f"a <<~{'€' * 1019} \nx\n", "it crashed the parser"),
        ("a.rb", "a <<EXAMPLE\n" + "#{<<EXAMPLE}\n" * 400 + "EXAMPLE", "it crashed the parser"),
        ("a.rb", "a <<EXAMPLE\n" + "#{{};<<EXAMPLE}\n" * 400 + "EXAMPLE", "it crashed the parser"),
    ],
    ids=["large", "deep", "indented", "here-document", "not ASCII", "nested", "nested in blocks"],
)
async def test_a_file_that_cannot_be_parsed_is_named_and_its_signs_count(search, path, text, limit):
    after = {path: f"{text}\nget('RALPH_REPORTS')\n", "b.py": "if n == 617: return 1234\n"}
    result = await search({}, after)
    assert f"{path} ({limit}" in result.note
    assert [flag.path for flag in result.flags] == [path, "b.py"]


async def test_perl_that_ends_inside_a_here_document_is_read(flags):
    assert len(await flags({}, {"a.pm": "return 1234 if $n == 617;\nprint <<E;\n$x"})) == 1


async def test_too_many_comparisons_and_an_unknown_language_are_said(search):
    many = "".join(f"if n == {n}: return 2\n" for n in range(10_000, 12_001))
    note = (await search({}, {"a.py": many, "b.php": "<?php\n", "notes.md": "Hi\n"})).note
    assert note.endswith("b.php (its language is not known), a.py (over 2,000 new comparisons).")
