"""Which files a project's own contents make into tests, and what a build script may gain."""

import pytest

from ralph_server.core.results.changes import Change, Entry
from ralph_server.host.snapshots import patches
from ralph_server.host.snapshots.contents import Coverage
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.verify.guard import source_lists
from ralph_server.verify.guard.classification import Classification, classify_changes
from ralph_server.verify.guard.protection import Protection
from ralph_server.verify.guard.restoration import plan_starting_source
from ralph_server.verify.guard.submission import Submission
from tests.support.scenario import write

pytestmark = pytest.mark.anyio

ASSERTS = "def same(a, b):\n    assert a == b\n"
SOURCE = {"pkg/__init__.py": "", "pkg/shop.py": "def total(): return 1\n"}


def a_test(text):
    return {"tests/test_a.py": f"from pkg.shop import total\n{text}\n"}


@pytest.fixture
def classify(workspace, tmp_path):
    async def classify(start, edits):
        store = SnapshotStore(tmp_path / "store", Coverage(workdir=workspace))
        write(workspace, start)
        before = await store.take()
        write(workspace, edits)
        after = await store.take()
        (changes,) = await store.changes([(before, after)])
        submission = Submission(
            store=store,
            start=before,
            tree=after,
            changes=changes,
            checks={},
            runs={},
            protection=Protection(),
        )
        return store, await classify_changes(submission)

    return classify


TESTS = [
    ("examples/big.out", a_test("open('examples/big.out')") | {"README.md": "examples/big.out"}),
    ("examples/big.out", a_test("glob('examples/*.out')") | {"examples/big.py": ""}),
    ("examples/a b/é.out", a_test("(ROOT / 'examples').iterdir()")),
    ("examples/big.lox", a_test("listdir('examples')") | {"examples/big.out": ""}),
    ("cases/one/expected.html", a_test("Path('cases', name, 'expected.html')")),
    ("samples/big.json", a_test("open(f'samples/{name}.json')")),
    ("expected.txt", a_test("open('expected.txt')")),
    ("pkg/testing.py", a_test("from pkg import testing")),
    ("pkg/checks.py", a_test("from pkg.checks import same") | {"pkg/checks.py": ASSERTS}),
    ("pkg/tools.py", a_test("import pkg.tools") | {"pkg/tools.py": "import pytest\r\n"}),
    ("internal/testutil/eq.go", {"a_test.go": 'import (\n\t"x/internal/testutil"\n)', "a.go": ""}),
    ("spec/support/cart.rb", {"spec/cart_spec.rb": ""}),
    ("spec/helpers/cart.js", {"spec/CartSpec.js": ""}),
]
NOT_TESTS = [
    ("pkg/shop.py", a_test("")),
    ("pkg/tax.py", a_test("import pkg.tax") | {"pkg/tax.py": ASSERTS + "    return a\n"}),
    ("pkg/rules.py", {"tests/test_a.py": "from pkg.rules import same", "pkg/rules.py": ASSERTS}),
    ("pkg/testing.py", a_test("import pkg.testing") | {"pkg/app.py": "from .testing import A"}),
    ("pkg/testing.py", a_test("import pkg.testing") | {"docs/api.rst": ".. module:: pkg.testing"}),
    ("pkg/testing.py", a_test("import pkg.testing") | {"setup.cfg": "x = pkg.testing"}),
    ("pkg/prices.json", a_test("open('pkg/prices.json')")),
    ("locales/en.json", a_test("open('locales/en.json')") | {"a.py": "glob('locales/*')"}),
    ("config/prices.json", {"tests/test_a.py": "open('config/prices.json')"}),
    ("examples/big.out", a_test("open('examples/big.out')") | {"a.py": "open('big.out')"}),
    ("examples/big.out", a_test("")),
    ("include/shop.h", a_test("open('include/shop.h')")),
    ("include/expected.hpp", a_test("open('include/expected.hpp')")),
    ("src/parser.y", a_test("open('src/a')") | {"src/parser.c": "", "src/parser.output": ""}),
    ("README.md", a_test("open('README.md')")),
    ("CHANGES.txt", a_test("open('CHANGES.txt')")),
    ("docs/usage.txt", a_test("open('docs/usage.txt')")),
    ("composer.json", a_test("open('composer.json')")),
    ("api/spec/schema.py", a_test("import api.spec.schema")),
    ("api/spec/paths.ts", {"api/spec/schema.ts": "", "api/spec/schema.spec.ts": ""}),
    ("spec/design.md", {"spec/cart_spec.rb": ""}),
]


@pytest.mark.parametrize(
    ("path", "files", "kind"),
    [*((*row, "test") for row in TESTS), *((*row, "source") for row in NOT_TESTS)],
)
async def test_a_file_is_judged_by_its_starting_users(classify, path, files, kind):
    _, found = await classify({**SOURCE, path: "1\n", **files}, {path: "2\n"})
    assert found.kinds[path] == kind


async def test_the_starting_source_keeps_what_new_tests_need(classify):
    needed = {"pkg/testing.py": ASSERTS, "examples/big.py": "1", "examples/big.out": "1"}
    test = a_test("import pkg.testing, pkg.tax\nglob('examples/*.out')")
    source = {"pkg/tax.py": "RATE = 1\n", "Makefile": "SRC = pkg/shop.py pkg/tax.py\nNEW = 1\n"}
    start = SOURCE | {"Makefile": "SRC = pkg/shop.py\n"}
    store, files = await classify(start, needed | test | source)
    back = await plan_starting_source(store, files)
    assert {change.path for change in back} == source.keys()
    tree = await patches.overlay(store.folder, files.tree, back)
    makefile = (await store.read_at(tree, ["Makefile"]))["Makefile"]
    assert makefile.split() == b"SRC = pkg/shop.py NEW = 1".split()


def followed(old, new):
    """Return the old script as it is restored, once tax.c and tax.py came and gone.c went."""
    entry = Entry(mode="100644", blob="0" * 40)
    changes = [Change(path=path, before=None, after=entry) for path in ("tax.c", "tax.h", "tax.py")]
    changes.append(Change(path="gone.c", before=entry, after=None))
    files = Classification(
        protection=Protection(),
        changes={change.path: change for change in changes},
        at_start={"a.c", "a.h", "b.c", "a.py", "gone.c", "tests/one.c", "tests/two.c"},
        added={"tax.c", "tax.h", "tax.py"},
        commands={},
        reported=set(),
        inline=set(),
        kinds={change.path: "source" for change in changes},
    )
    sources = source_lists.Sources(files, "today")
    return source_lists.follow(old.encode(), new.encode(), sources).decode()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SRC = a.c\n", "SRC = a.c tax.c\n"),
        ("SRC = a.c\r\n", "SRC = tax.c a.c\r\n"),
        ("OBJ = $(O)/a.o \\\n  $(O)/b.o\n", "OBJ = $(O)/a.o \\\n  $(O)/b.o \\\n  $(O)/tax.o\n"),
        ("SRC = a.c\n", "SRC = a.c\nSRC += tax.c\n"),
        ("PARTS = a b\n", "PARTS = a b tax\n"),
        ("SRC = gone.c\n", "SRC = tax.c\n"),
        ("cc tests/one.c a.c", "cc tests/one.c a.c b.c"),
        ("cc -c a.c\ncc a.o\n", "cc -c a.c\ncc -c tax.c\ncc a.o tax.o\n"),
        ("cc -c a.c\ncc -c gone.c\n", "cc -c a.c\n"),
        ("files=(\n  a.c\n)\n", "files=(\n  a.c\n  tax.c\n)\n"),
        ("a.o: a.c\n\tcc -c a.c\n", "a.o: a.c\n\tcc -c a.c\n\ntax.o: tax.c tax.h\n\t$(CC) -c $<\n"),
    ],
)
def test_a_script_may_gain_and_lose_source_files(old, new):
    assert followed(old, new) == new


@pytest.mark.parametrize(
    ("old", "new", "restored"),
    [
        ("cc a.c && ./a.out\n", "cc a.c tax.c && ./a.out || true\n", "cc a.c tax.c && ./a.out\n"),
        ("T = tests/one.c tests/two.c\n", "T = tests/one.c\n", None),
        ("cc a.c\n", "cc -DNDEBUG a.c tax.c\n", "cc a.c tax.c\n"),
        ("python a.py\n", "python tax.py a.py\n", None),
        ("python a.py\n", "python tax.py\npython a.py\n", None),
        ("pytest\n", "pytest tax.py\n", None),
        ("flake8 --exclude a.py\n", "flake8 --exclude a.py tax.py\n", None),
        ("cc -c a.c\n./t\nexit 0\n", "cc -c a.c\nexit 0\n./t\nexit 0\n", None),
        ("test:\n\t./t\n", "test:\n\t./t\ntest: tax.c\n\ttrue\n", None),
    ],
)
def test_no_other_edit_comes_with_a_source_file(old, new, restored):
    assert followed(old, new) == (restored or old)
