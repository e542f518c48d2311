import os
import shutil
import time
from pathlib import PurePath

import pytest

from ralph_server.host.snapshots import gitignore, stores, surroundings
from ralph_server.host.writing.writer import Backups, WorkdirWriter
from ralph_server.runner.files.workdir import coverage
from tests.support.scenario import CLAIM, commit_all, git, until, write

pytestmark = pytest.mark.anyio


async def kept(workspace):
    store = stores.for_run(coverage(workspace), None)
    return set(await store.paths(await store.take()))


async def content(store, tree, name):
    return (await store.read([f"{tree}:{name}"]))[f"{tree}:{name}"]


async def test_ignore_rules_caches_and_environments(workspace, tmp_path):
    write(tmp_path, {"home/.config/git/ignore": "*.global\n"})
    write(workspace, {"tracked.log": ""})
    commit_all(workspace)
    junk = ["a.log", "b.global", "c.local", "node_modules/x", "src/__pycache__/x", "py/pyvenv.cfg"]
    write(workspace, dict.fromkeys([*junk, "py/lib/x", "target/CACHEDIR.TAG", "src/a.py"], ""))
    write(workspace, {".gitignore": "*.log\n", ".git/info/exclude": "*.local\n"})
    assert await kept(workspace) == {".gitignore", "tracked.log", "src/a.py"}
    write(workspace, {".gitignore": "*.log\nsrc\n"})
    assert await kept(workspace) == {".gitignore", "tracked.log"}


async def test_a_subfolder_follows_the_rules_above_it(workspace):
    names = ["a.py", "a.log", "out/x", "gen/x", "deep/gen/x"]
    write(workspace, {".gitignore": "*.log\n/apps/*/out/\n/gen\n", "other.txt": ""})
    write(workspace / "apps/web", dict.fromkeys(names, ""))
    git(workspace, "init", "-q")
    assert await kept(workspace / "apps/web") == {"a.py", "gen/x", "deep/gen/x"}


async def test_a_project_in_an_ignored_folder_stands_alone(workspace):
    write(workspace, {".gitignore": "*\n", "code/app/a.py": ""})
    git(workspace, "init", "-q")
    assert await kept(workspace / "code/app") == {"a.py"}


def test_rules_with_double_stars_reach_into_a_subfolder():
    assert gitignore.rebase(b"**/web/out\n!/apps/web/keep\n", PurePath("apps/web")) == [
        *("/**/web/out", "/out", "!/keep")
    ]


async def test_a_linked_worktree(workspace, tmp_path):
    commit_all(write(workspace, {"a.py": "", ".git/info/exclude": "*.local\n"}))
    git(workspace, "worktree", "add", "-q", str(tmp_path / "linked"))
    assert await kept(write(tmp_path / "linked", {"b.py": "", "c.local": ""})) == {"a.py", "b.py"}


async def test_nested_repositories_and_odd_files(workspace):
    commit_all(write(workspace / "vendor", {"lib.py": "old"}))
    git(write(workspace / "vendor/inner", {"new.py": ""}), "init", "-q")
    git(workspace, "init", "-q", "empty")
    os.mkfifo(workspace / "pipe")
    write(workspace, {os.fsdecode(b"caf\xe9"): ""})
    store = stores.for_run(coverage(workspace), None)
    before = await store.take()
    assert set(await store.paths(before)) == {"vendor/lib.py", "vendor/inner/new.py", "caf\udce9"}
    write(workspace, {"vendor/lib.py": "new"})
    assert await store.changed_paths(before, await store.take()) == ["vendor/lib.py"]


@pytest.mark.parametrize("seeded", [True, False])
@pytest.mark.parametrize("how", ["autocrlf", "attributes", "filter", "assume-unchanged"])
async def test_bytes_are_kept_whatever_git_would_make_of_them(workspace, monkeypatch, how, seeded):
    monkeypatch.setattr(surroundings, "SEED_FROM_INDEX_BYTES", 0 if seeded else 10**9)
    git(workspace, "init", "-q")
    git(workspace, "config", "core.autocrlf", str(how == "autocrlf"))
    git(workspace, "config", "filter.upper.clean", "tr a-z A-Z")
    rule = {"attributes": "* text=auto", "filter": "*.txt filter=upper"}.get(how, "")
    write(workspace, {"d/.gitattributes": rule, "d/a.txt": "a\r\n" * (how != "assume-unchanged")})
    os.utime(workspace / "d/a.txt", (1, 1))
    commit_all(workspace)
    if how == "assume-unchanged":
        git(workspace, "update-index", "--assume-unchanged", "d/a.txt")
        write(workspace, {"d/a.txt": "a\r\n"})
    store = stores.for_run(coverage(workspace), None)
    assert await content(store, await store.take(), "d/a.txt") == b"a\r\n"


async def test_a_seeded_store_outlives_the_repository(workspace, monkeypatch):
    monkeypatch.setattr(surroundings, "SEED_FROM_INDEX_BYTES", 0)
    commit_all(write(workspace, {"same": "same", "edited": "old", "gone": ""}))
    write(workspace, {"edited": "newer"})
    (workspace / "gone").unlink()
    store = stores.for_run(coverage(workspace), None)
    tree = await store.take()
    assert (store.folder / "objects/info/alternates").exists()
    await store.copy_borrowed_objects([tree])
    shutil.rmtree(workspace / ".git")
    assert await store.paths(tree) == ["edited", "same"]
    assert [await content(store, tree, name) for name in ("same", "edited")] == [b"same", b"newer"]


async def test_a_private_file_comes_back_private_and_nothing_goes_through_a_link(
    workspace, tmp_path
):
    write(workspace, {"key": "secret", "d/a": "a"})
    (workspace / "key").chmod(0o600)
    store = stores.for_run(coverage(workspace), None)
    before = await store.take()
    (workspace / "key").unlink()
    shutil.rmtree(workspace / "d")
    (changes,) = await store.changes([(await store.take(), before)])
    (tmp_path / "outside").mkdir()
    (workspace / "d").symlink_to(tmp_path / "outside")
    left = await WorkdirWriter(store, Backups(store.folder)).apply(changes)
    assert [change.path for change in left] == ["d/a"]
    assert ((workspace / "key").stat().st_mode & 0o777, os.listdir(tmp_path / "outside")) == (
        0o600,
        [],
    )


def test_a_run_killed_in_mid_snapshot_resumes(calc, shell_agent, open_editor, tmp_path):
    commit_all(calc.path)
    commit_all(write(calc.path / "nested", {f"f{n}": os.urandom(20_000) for n in range(1000)}))
    with (calc.path / "huge.bin").open("wb") as huge:
        huge.truncate(2 * 1024**3)
    before = git(calc.path, "status", "--porcelain")
    editor = open_editor()
    editor.start(shell_agent(f"echo new > nested/f1; {CLAIM}"))
    until(lambda: list(tmp_path.glob("state/workspaces/*/snapshots/*/objects/??")))
    editor.process.kill()
    editor.close()
    git(calc.path, "fsck", "--strict")
    assert git(calc.path, "status", "--porcelain") == before
    assert calc.resume().state == "complete"
    assert list(calc.diff()) == ["nested/f1"]
    assert calc.events("files_skipped")[0].files == {"huge.bin": "over 20 MB"}
    assert sum(p.stat().st_size for p in (tmp_path / "state").rglob("*")) < 100 * 1024**2


def test_stores_are_pruned_by_age_and_size(workspace, monkeypatch):
    monkeypatch.setattr(stores, "FULL_BYTES", 100)
    monkeypatch.setattr(stores, "WORKSPACE_BYTES", 1000)
    current = stores.for_run(coverage(workspace), None).folder
    write(current, {"data": "x" * 400})
    for name, days, size in [
        ("recent", 1, 400),
        ("older", 2, 400),
        ("swapping", 40, 0),
        ("old", 40, 0),
    ]:
        folder = write(current.parent / f"git-1-{name}", {"used": "", name: "x" * size})
        os.utime(folder / "used", (time.time() - days * 86400,) * 2)
    write(current.parent, {".DS_Store": ""})
    stores.prune(current)
    (current.parent / ".DS_Store").unlink()
    assert set(os.listdir(current.parent)) == {current.name, "git-1-recent", "git-1-swapping"}
    assert stores.for_run(coverage(workspace), None).folder != current, (
        "a full store takes no new runs"
    )


def test_a_run_whose_snapshots_were_pruned_is_not_verified(calc, shell_agent, tmp_path):
    calc.play(
        shell_agent("echo > tests/test_calc.py", f"touch done; {CLAIM}"), "ls done", maxIterations=1
    )
    shutil.rmtree(next(tmp_path.glob("state/workspaces/*/snapshots")))
    assert calc.resume(maxTurns=2).reason == "guard_inconclusive"


def test_no_step_is_offered_that_needs_pruned_snapshots(calc, shell_agent, tmp_path):
    before = {step.id for step in calc.play(shell_agent(f"touch done; {CLAIM}"), "ls done").steps}
    shutil.rmtree(next(tmp_path.glob("state/workspaces/*/snapshots")))
    assert before - {step.id for step in calc.status().steps} == {"diff", "undo"}


async def test_files_put_back_in_quick_succession_get_times_that_editors_tell_apart(workspace):
    store = stores.for_run(coverage(write(workspace, {"a": "1"})), None)
    first = await store.take()
    write(workspace, {"a": "2"})
    os.utime(workspace / "a", (time.time() + 30,) * 2)
    (changes,) = await store.changes([(first, await store.take())])
    times = []
    for change in (changes[0].reversed(), changes[0]):
        await WorkdirWriter(store, Backups(store.folder)).apply([change])
        times.append(divmod((workspace / "a").stat().st_mtime_ns, 10**9))
    assert times[0][0] < times[1][0]
    assert times[0][1] != times[1][1]
