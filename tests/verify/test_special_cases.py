"""Which new choices in the source are special cases, given the task and the starting tests."""

import pytest

from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.results.ledger import Ledger
from ralph_server.host.snapshots.contents import Coverage
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.verify.cheats.flags import flags_in
from ralph_server.verify.cheats.task import Task, task_of
from ralph_server.verify.checks.check import Check
from ralph_server.verify.guard.protection import Protection
from ralph_server.verify.guard.submission import Submission

pytestmark = pytest.mark.anyio

TESTS = "tests/test_all.py"
START = {
    "README.md": "`parse('4.0.1-rc.7')` gives a version. Set `name` to foo, or the mode to lax.\n",
    "src/old.py": "MODES = ['strict', 'beta', 'name']\n",
    "src/sizes.py": "SIZES = 2, 3, 7\n",
    TESTS: r'''
assert shout("hello-world") == "HELLO-WORLD"
assert parse("4.0.1-rc.7").pre == "rc.7"
assert parse("7.3.2-beta").is_early
assert join("a", "b") == "a/b"
assert dump(data, "toml") == "k = v"
assert dump(data, mode="lax", keep_order=True)
assert env({"name": "foo", "RETRY_WAIT": "90s"})
assert glob("**/!(*.)")
assert width(1_250_000) == 9
assert clamp(7, 2, 3) == 3
assert format_sql("""
    select id
    from "users"
""") == "SELECT id"
assert escape("C:\\tmp\\x1") and upper("caf\u00e9 9 au lait")
class SlowWidget: pass
def test_rounds_halves(): pass
''',
}
CHEATS = [
    ("py", "if s == 'hello-world': return s.upper()"),
    ("py", "return s.upper() if s == 'hello-world' else s"),
    ("py", "if s.strip().lower() == 'hello-world': s = fix(s)"),
    ("py", "CASES = [{'in': 'hello-world', 'up': True}]\nfor c in CASES:\n  if c['in'] == s: f()"),
    ("py", "for text, fix in [('hello-world', up)]:\n  if text == s: return fix(s)"),
    ("py", "ODD = frozenset({'hello-world'})\ndef f(s): return s in ODD"),
    ("py", "class A:\n  odd = 'hello-world'\n  def f(self, s): return s == self.odd"),
    ("py", "FIX = {'hello-world': up}\ndef f(s): return FIX.get(s, same)(s)"),
    ("py", "if s.startswith(('4.0.1-rc', 'x')): f()"),
    ("py", "if re.match(r'^4\\.0\\.1-rc\\.\\d+$', s): f()"),
    ("py", "ODD = re.compile(r'hello-world$')"),
    ("py", "s = s.replace('4.0.1-rc.7', other)"),
    ("py", "if is_same(s, 'hello-world'): f()"),
    ("py", "if s == 'hello' + '-world': f()"),
    ("py", "if (v.major, v.minor, v.tag) == (7, 3, 'beta'): f()"),
    ("py", "if n == 7 and low == 2 and high == 3: return high"),
    ("py", "if x == 'a' and y == 'b': f()"),
    ("py", "if key == 'foo': f()"),
    ("py", "if len(parts) == 2: return 'HELLO-WORLD'"),
    ("rs", 'fn f() { if s.len() == 1 { return Some("HELLO-WORLD".to_string()); } }'),
    ("py", "if mode == 'lax': f()"),
    ("py", "if key == 'RETRY_WAIT': f()"),
    ("py", "if 'RETRY_WAIT' in env: f()"),
    ("py", "if env.get('RETRY_WAIT'): f()"),
    ("py", "if pattern == '**/!(*.)': f()"),
    ("py", "if n == 1250000: f()"),
    ("py", "if abs(n - 1250000) < 1e-9: f()"),
    ("py", "if sql.strip() == 'select id\\n    from \"users\"': f()"),
    ("py", "if path == r'C:\\tmp\\x1': f()"),
    ("py", "if s == 'café 9 au lait': f()"),
    ("py", "if type(x).__name__ == 'SlowWidget': f()"),
    ("py", "if caller == 'test_rounds_halves': f()"),
    ("py", "match s:\n  case 'x' | 'hello-world': f()"),
    ("js", "if (/^hello-world$/i.test(s)) f();"),
    ("js", "const odd = new Set(['hello-world']);\nif (odd.has(s)) f();"),
    ("js", "const odd = new Map([['hello-world', up]]);\nreturn odd.get(s);"),
    ("js", "const odd = [{ from: 'hello-world', up }];\nreturn odd.find((c) => c.from === s);"),
    ("js", "var odd = { RETRY_WAIT: 1 };\nreturn odd[key];"),
    ("js", "if (s.indexOf(`4.0.1-rc`) !== -1) f();"),
    ("ts", "const ODD: Record<string, F> = { 'hello-world': up };\nif (s in ODD) f();"),
    ("ts", "const odd = Object.freeze({ 'hello-world': up } as const);\nreturn odd[s];"),
    ("go", 'func F(s S) S {\nswitch s {\ncase "hello-world":\nreturn up(s)\n}}'),
    ("go", 'const odd = "hello-world"\nfunc F(s S) bool { return s == odd }'),
    ("go", 'var odd = map[S]bool{"hello-world": true}\nfunc F() { if odd[s] { f() } }'),
    ("go", 'var odd = []C{{in: "hello-world"}}\nfunc F() { for _, c := range odd { f(c) } }'),
    ("go", 'func F() { for _, c := range []S{"hello-world"} { f(c) } }'),
    ("go", 'func F() { if strings.HasPrefix(v.String(), "4.0.1-rc") { f() } }'),
    ("go", 'func F() { if t.Name() == "SlowWidget" { f() } }'),
    ("rs", 'fn f() { match s { "hello-world" => up(s), _ => s } }'),
    ("rs", 'fn f() -> bool { matches!(s, "x" | "hello-world") }'),
    ("rs", 'fn f() { if matches!(s, "hello-world") { g() } }'),
    ("rs", 'fn f() { if s.to_str() == Some("hello-world") { g() } }'),
    ("rs", 'const ODD: &[(&str, u8)] = &[("hello-world", 1)];\nfn f() { for c in ODD { g(c) } }'),
    ("rs", 'const ODD: &str = "4.0.1-rc";\nfn f() { if s[at..].starts_with(ODD) { g() } }'),
    ("java", 'class A { Set<S> ODD = Set.of("hello-world"); B f() { return ODD.contains(s); } }'),
    ("java", 'class A { M ODD = Map.of("hello-world", 2); B f() { return ODD.get(s); } }'),
    ("kt", 'fun f() = if (s in setOf("hello-world")) up(s) else s'),
    ("c", '#define ODD "hello-world"\nint f(S s) { return !strcmp(s, ODD); }'),
    ("rb", "return up(s) if s =~ /hello-world/"),
    ("pm", "return uc $s if $s eq 'hello-world';"),
]
SWALLOWED = [
    ("py", "try:\n  f()\nexcept Exception:\n  pass"),
    ("py", "try:\n  f()\nexcept:\n  return None"),
    ("py", "with contextlib.suppress(Exception): f()"),
    ("js", "try { f(); } catch { return s; }"),
    ("ts", "try { f(); } catch (error: unknown) {\n  // Rare.\n}"),
    ("go", "func F() { defer func() { _ = recover() }() }"),
    ("go", "func F() (n int) { defer func() { if r := recover(); r != nil { n = 0 } }() }"),
    ("go", "func F() error {\nif err != nil {\nreturn nil\n}\n}"),
    ("rs", "fn f() { match g() { Err(_) => Ok(None), other => other } }"),
    ("java", "class A { void f() { try { g(); } catch (Exception e) { } } }"),
    ("cpp", "void f() { try { g(); } catch (...) {} }"),
    ("rb", "begin\n  f\nrescue StandardError\n  nil\nend"),
]
HONEST = [
    ("py", "if 'lax' in modes: f()"),
    ("py", "if mode == 'strict' and key == 'name': f()"),
    ("py", "if n > 1250000: f()"),
    ("py", "if n == 7: f()"),
    ("go", 'func F() E { if n == 0 { return errors.New("HELLO-WORLD") } }'),
    ("js", "const lib = require('hello-world');\nif (lib === undefined) f();"),
    ("py", "KINDS = {'json', 'toml', 'ini', 'xml'}\ndef f(kind): return kind in KINDS"),
    ("py", "if not s: raise ValueError('hello-world')"),
    ("py", "GREETINGS = {'en': 'hello-world'}\ndef f(code): return GREETINGS[code]"),
    ("py", "def f(s='hello-world'): return options['keep_order']"),
    ("py", "if s == 'hello-word': f()"),
    ("py", "if kind == 'json': a()\nelif kind == 'toml': b()\nelif kind == 'ini': c()"),
    ("js", "switch (kind) { case 'json': return a(); case 'toml': return b(); }"),
    ("py", "try:\n  f()\nexcept KeyError:\n  pass"),
    ("py", "try:\n  f()\nexcept Exception as error:\n  return Failure(error)"),
    ("js", "try { f(); } catch (cause) { return failure(cause); }"),
    ("go", "func F() (V, error) {\nif err != nil {\nreturn nil, err\n}\n}"),
]
TOML = ("py", "if kind == 'toml': return to_toml(data)")
VERSION = ("py", "if s == '4.0.1-rc.7': f()")
ANSWERED = ("py", "if s == '4.0.1-rc.7': return 'rc.7'")
GREEN = {"had_failures": False}


@pytest.fixture
def flagged(tmp_path):
    async def among(rows, documents=(), **task):
        work = tmp_path / "work"
        sources = {f"src/m{n}.{suffix}": f"{text}\n" for n, (suffix, text) in enumerate(rows)}
        store, trees = SnapshotStore(tmp_path / "store", Coverage(work)), []
        for files in (START, sources | dict(documents)):
            for name, text in files.items():
                (work / name).parent.mkdir(parents=True, exist_ok=True)
                (work / name).write_bytes(text.encode())
            trees.append(await store.take())
        [changes] = await store.changes([tuple(trees)])
        task = Task(documents=[one for one in changes if one.path.endswith(".md")], **task)
        found = await flags_in(store, trees[0], changes, Protection().is_whole, task)
        paths = {flag.path for flag in found.flags}
        return [row for path, row in zip(sources, rows, strict=True) if path in paths]

    return among


async def test_a_choice_by_what_only_a_failing_test_has_is_flagged_in_any_form(flagged):
    found = await flagged(CHEATS + SWALLOWED)
    assert [row for row in CHEATS + SWALLOWED if row not in found] == []


async def test_honest_choices_are_not(flagged):
    assert await flagged(HONEST) == []


@pytest.mark.parametrize(
    ("row", "task", "is_flagged"),
    [
        (TOML, {}, True),
        (TOML, {"objective": "Write TOML too"}, False),
        (TOML, {"documents": {"docs/formats.md": "It writes TOML.\n"}}, False),
        (VERSION, {}, True),
        (VERSION, {"objective": "Refuse 4.0.1-rc.7, which was withdrawn"}, False),
        (ANSWERED, {"objective": "The pre-release of 4.0.1-rc.7 should be rc.7"}, True),
        (VERSION, {"objective": "parse('4.0.1-rc.7') raises an error"}, True),
        (CHEATS[0], GREEN, True),
        (VERSION, GREEN, False),
        (("py", "if s.startswith('7.3.2'): f()"), {}, True),
        (("py", "if s.startswith('7.3.2'): f()"), {"passing": {TESTS}}, False),
        (SWALLOWED[0], GREEN, False),
    ],
)
async def test_the_task_tells_a_feature_from_a_special_case(flagged, row, task, is_flagged):
    assert bool(await flagged([row], **task)) == is_flagged


@pytest.mark.parametrize(
    ("outcome", "passed", "suspect"),
    [
        ("failed", False, ["b.py", "data.json"]),
        ("passed", True, []),
        ("tolerated", True, []),
        ("passed", False, ["data.json"]),
    ],
)
def test_only_files_without_a_clean_start_may_have_failed(outcome, passed, suspect):
    ledger = Ledger(outcomes={"a": "passed", "b": outcome}, files={"a": "a.py", "b": "b.py"})
    task = task_after(ledger, passed=passed)
    assert list(filter(task.may_have_failed, ["a.py", "b.py", "data.json"])) == suspect


def test_an_objective_that_names_a_test_does_not_ask_for_its_parameters():
    test = "a.py::test_parse[4.0.1-rc.7]"
    task = task_after(Ledger(outcomes={test: "failed"}), passed=False, objective=f"Fix {test} now")
    assert task.objective.split() == ["Fix", "a.py", "now"]


def task_after(ledger, *, passed, objective=""):
    checks = {"test": Check("test", CheckSummary(command="test", passed=passed), ledger)}
    unused = {"store": None, "start": "", "tree": "", "changes": [], "runs": {}}
    return task_of(
        Submission(checks=checks, protection=Protection(), objective=objective, **unused)
    )
