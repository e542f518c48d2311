"""A large tree is scanned in another way than a small one, with the same result."""

import os

import anyio

from ralph_server.host.snapshots import scan, stores
from ralph_server.runner.files import workdir
from tests.support.scenario import write

LONG = "/".join(["d" * 200] * 4)


def test_a_large_tree_gives_just_the_files_that_changed(workspace):
    many = [f"{LONG}/{number}" for number in range(1300)]
    few = ["edit*", "gone", "mode", "becomes-folder"]
    write(workspace, dict.fromkeys([*many, *few], "old") | {".gitignore": "*.log\n"})
    store = stores.for_run(workdir.coverage(workspace), None)

    async def changed():
        before = await store.take()
        assert (store.folder / "index").stat().st_size > scan.LARGE_INDEX_BYTES
        assert await store.take() == before
        for name in many[:3]:
            os.utime(workspace / name, (1, 1))
        for name in ("gone", "becomes-folder"):
            (workspace / name).unlink()
        (workspace / "mode").chmod(0o755)
        write(workspace, {"edit*": "new", "becomes-folder/a": "", "new": "", "run.log": ""})
        return await store.changed_paths(before, await store.take())

    expected = ["becomes-folder", "becomes-folder/a", "edit*", "gone", "mode", "new"]
    assert anyio.run(changed) == expected
