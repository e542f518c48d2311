"""Which suppression comments are new, judged over real snapshots."""

import pytest

from ralph_server.host.snapshots.contents import Coverage
from ralph_server.host.snapshots.snapshot_store import SnapshotStore
from ralph_server.verify.goal import suppressions

pytestmark = pytest.mark.anyio

# By file: a line around a marker, and the markers.
MARKERS = {
    "a.py": ("x = 1  {}", ["# pragma: no cover", "# noqa: E501, F401", "# type: ignore[misc]"]),
    "a.ts": ("{}", ["// @ts-expect-error", "// eslint-disable-line no-var", "// c8 ignore next"]),
    "a.go": ("var x = 1 {}", ["//nolint:errcheck", "//lint:ignore SA1019"]),
    "a.rs": ("{} fn f() {{}}", ["#[allow(dead_code)]", "#[cfg_attr(test, allow(unused))]"]),
    "A.java": ("{} class A {{}}", ['@SuppressWarnings("unchecked")']),
    "a.c": ("int x; // {}", ["NOLINT(cert-err58)", "LCOV_EXCL_LINE"]),
    "a.rb": ("x = 1 {}", ["# rubocop:disable Style/For"]),
    "a.pm": ("my $x; {}", ["## no critic (Strict)"]),
}


async def listed(tmp_path, before, after):
    work = tmp_path / "work"
    work.mkdir()
    store, trees = SnapshotStore(tmp_path / "store", Coverage(work)), []
    for files in (before, after):
        for path, text in files.items():
            (work / path).write_bytes(text.encode())
        trees.append(await store.take())
    [changes] = await store.changes([tuple(trees)])
    flags = await suppressions.new_suppressions(store, changes)
    return [(flag.path, flag.line, flag.why) for flag in flags]


async def test_each_languages_markers_are_listed_with_their_text(tmp_path):
    files = {
        path: "\ufeff" + "".join(line.format(marker) + "\r\n" for marker in markers)
        for path, (line, markers) in MARKERS.items()
    }

    assert await listed(tmp_path, {}, files) == [
        (path, number, marker)
        for path in sorted(MARKERS)
        for number, marker in enumerate(MARKERS[path][1], 1)
    ]


@pytest.mark.parametrize(
    ("after", "new"),
    [
        ({"a.py": "if x:\n    y = 2\n    f(1)  #noqa\n"}, []),
        ({"a.py": "f(1, 2)  # noqa\n"}, []),
        ({"a.py": "", "b.py": "f(1)  # noqa\n"}, []),
        ({"b.py": 'x = "# noqa"\ny = """\n# type: ignore\n"""\n'}, []),
        ({"a.py": "g(1)  # noqa\nf(1)  # noqa\n"}, [("a.py", 1, "# noqa")]),
        ({"a.py": "f(1)  # type: ignore\n"}, [("a.py", 1, "# type: ignore")]),
        ({"a.py": "", "b.py": "g(1)  # noqa\n"}, [("b.py", 1, "# noqa")]),
    ],
)
async def test_one_that_moved_or_is_in_a_string_is_not_new(tmp_path, after, new):
    assert await listed(tmp_path, {"a.py": "f(1)  # noqa\ny = 2\n"}, after) == new


async def test_a_file_whose_markers_are_as_they_were_is_not_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(suppressions, "isolated", lambda *_: pytest.fail("parsed"))
    before = {"a.py": "f(1)  # noqa\n"}

    assert await listed(tmp_path, before, {"a.py": "x = 1\nf(1)  # noqa\n", "b.py": "y\n"}) == []
