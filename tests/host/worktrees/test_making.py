import os
import shutil
import socket
import subprocess
import sys

import anyio
import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.host.worktrees import branches, creation, ports, records, removal
from tests.host.worktrees.helpers import create, files, nothing, script, status, users_side
from tests.support.scenario import commit_all, git, write

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Fix the café's `--login` bug!", "fix-the-cafes-login-bug"),
        ("make every one of the tests in the parser pass", "make-every-one-of-the-tests-in-the"),
        ("../..@{ .lock", "lock"),
        ("修复 登录", "修复-登录"),
        ("?!", "goal"),
    ],
)
async def test_a_branch_is_named_for_its_goal(repo, title, name):
    assert (await create(repo, title)).branch == f"ralph/{name}"


async def test_a_name_gives_way_to_the_users_branches(repo):
    git(repo, "branch", "ralph/fix-it/old")
    git(repo, "update-ref", "refs/remotes/origin/ralph/fix-it-2", "HEAD")
    assert await branches.start(repo, "Fix it") == "ralph/fix-it-3"
    git(repo, "branch", "-D", "ralph/fix-it/old", "ralph/fix-it-3")
    git(repo, "branch", "ralph")
    assert (await create(repo)).branch == "ralph-fix-it"


def test_processes_that_start_at_once_share_no_branch_folder_or_port(repo):
    code = (
        "import anyio, pathlib; from ralph_server.host.worktrees import creation as making, ports\n"
        "ports.FIRST_PORTS = ports.FIRST_PORTS[:8]\n"
        "anyio.run(making.create, pathlib.Path.cwd(), 'Same', [], lambda _: anyio.sleep(0))"
    )
    children = [subprocess.Popen([sys.executable, "-c", code], cwd=repo) for _ in range(4)]
    assert [child.wait() for child in children] == [0] * 4
    made = records.every()
    assert [len({getattr(w, part) for w in made}) for part in ("branch", "root", "port")] == [4] * 3


def test_ports_that_are_taken_or_in_use_are_passed_over(tmp_path):
    first = ports.choose(tmp_path, [])
    assert ports.choose(tmp_path, [first]) != first
    with socket.create_server(("127.0.0.1", first + 9)):
        assert ports.choose(tmp_path, []) != first


@pytest.mark.parametrize("index", ["core.splitIndex=false", "core.splitIndex=true"])
async def test_it_starts_as_the_workspace_is_now_and_changes_nothing_there(repo, index, tmp_path):
    git(repo, "config", *index.split("="))
    write(repo, {"a.txt": "stashed"})
    git(repo, "stash")
    write(repo, {"a.txt": "staged\n", "new/é :x.txt": "crlf\r\n", ".env": "KEY=1"})
    git(repo, "add", "a.txt")
    write(repo, {"a.txt": "unstaged\n", ".worktreeinclude": ".env\n", "x.log": ""})
    write(repo, {"__pycache__/a.pyc": ""})
    script(repo / "run.sh", "true")
    (repo / "b.txt").unlink()
    (repo / "lib").rename(tmp_path / "lib")
    (repo / "lib").symlink_to(tmp_path / "lib")
    (repo / "dangling").symlink_to("nowhere")
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        script(repo / ".git/hooks" / hook, f"touch {tmp_path}/hooked")
    before = users_side(repo)

    made = await create(repo)

    assert users_side(repo) == before
    assert not (tmp_path / "hooked").exists()
    left_out = ("x.log", "__pycache__/a.pyc")
    assert files(made.root) == {k: v for k, v in files(repo).items() if k not in left_out}
    assert status(made.root) == [x for x in status(repo) if "pycache" not in x]
    assert git(made.root, "branch", "--show-current") == "ralph/fix-it\n"
    assert records.at(made.workdir) == made
    assert not await removal.unsaved(made)


async def test_a_subfolder_of_a_detached_worktree_is_a_workspace(repo, tmp_path):
    git(repo, "worktree", "add", "--detach", str(tmp_path / "other"))
    write(tmp_path / "other", {"lib/.worktreeinclude": "/.env", "lib/.env": "1", ".env": "2"})
    made = await create(tmp_path / "other/lib")
    assert made.workdir == made.root / "lib"
    assert sorted(files(made.workdir)) == [".env", ".worktreeinclude", "c.txt"]
    assert not (made.root / ".env").exists()
    assert made.variables["RALPH_PROJECT"] == str(tmp_path / "other/lib")


async def test_a_sparse_checkout_stays_sparse(repo):
    git(repo, "sparse-checkout", "set", "--sparse-index", "other")
    made = await create(repo)
    assert sorted(files(made.root)) == [".gitignore", "a.txt", "b.txt"]
    assert status(made.root) == []
    assert await branches.uncommitted(made.workdir, made.branch) == ()


async def test_a_state_folder_inside_the_project_is_not_copied(repo, monkeypatch):
    monkeypatch.setenv("RALPH_SERVER_STATE_DIR", str(repo / "state"))
    await create(repo)
    assert not ((await create(repo)).root / "state").exists()


async def test_submodules_come_along_as_they_are_and_stay_apart(with_submodules):
    repo = write(with_submodules, {"sub/sub.txt": "2\n"})
    git(repo / "sub", "commit", "-qam", "Not pushed")
    write(repo, {"sub/deep/deep.txt": "dirty\n", "sub/new.txt": "new\n"})
    commit_all(write(repo / "plain", {"p.txt": "p\n"}))
    before = users_side(repo), status(repo / "sub")

    made = await create(repo)

    assert files(made.root) == files(repo)
    for folder in (".", "sub", "sub/deep", "plain"):
        assert status(made.root / folder) == status(repo / folder)
    assert not await removal.unsaved(made)
    git(made.root, "submodule", "update", "--init", "--recursive", "--force")
    await removal.discard(made)
    assert (users_side(repo), status(repo / "sub")) == before


async def test_what_cannot_be_branched_from_is_refused(repo, tmp_path):
    plain = write(tmp_path / "plain", {"a": ""})
    with pytest.raises(Refusal, match="not in a usable git repository"):
        await create(plain)
    git(plain, "init", "-q")
    for attempt in (create, branches.require):
        with pytest.raises(Refusal, match="no commit yet"):
            await attempt(plain)
    with pytest.raises(Refusal, match="ignores"):
        await create(write(repo / "old.log", {"a": ""}))


@pytest.mark.parametrize("fault", ["merge", "set-up", "cancel"])
async def test_a_failed_start_leaves_nothing_behind(repo, fault):
    if fault == "merge":
        git(repo, "switch", "-qc", "side")
        commit_all(write(repo, {"a.txt": "side\n"}))
        git(repo, "switch", "-q", "main")
        git(repo, "merge", "--no-ff", "--no-commit", "side")

    async def prepare(worktree):
        if fault == "set-up":
            raise Refusal("The set-up failed.")
        scope.cancel()
        await anyio.sleep_forever()

    with anyio.CancelScope() as scope, pytest.raises(Refusal, match=fault):
        await create(repo, prepare=prepare)

    assert scope.cancelled_caught == (fault == "cancel")
    assert await removal.usage() == []
    assert "ralph" not in git(repo, "branch") + git(repo, "worktree", "list")
    assert not records.start_file(repo / ".git", "ralph/fix-it").exists()


async def test_a_folder_deleted_by_hand_blocks_nothing_and_can_be_made_again(with_submodules):
    repo = write(with_submodules, {".worktreeinclude": ".env", ".env": "KEY=1"})
    made = await create(repo)
    commit_all(write(made.root, {"a.txt": "done\n"}))
    content = files(made.root)
    shutil.rmtree(made.root)

    [listed] = await removal.usage()
    assert (listed.worktree, listed.size, made.is_there) == (made, 0, False)
    assert (await create(repo)).branch == "ralph/fix-it-2"
    assert await creation.reopen(repo, made.branch, nothing) == made
    assert (files(made.root), status(made.root)) == (content, [])

    write(made.root, {"work.txt": "kept"})
    assert await creation.reopen(repo, made.branch, nothing) == made
    (made.root / ".git").unlink()
    with pytest.raises(Refusal, match="no longer a worktree"):
        await creation.reopen(repo, made.branch, nothing)
    assert (made.root / "work.txt").exists()


async def test_discard_frees_the_disk_and_keeps_the_branch_and_the_users_worktrees(repo, tmp_path):
    git(repo, "worktree", "add", "--detach", str(tmp_path / "unmounted"))
    shutil.rmtree(tmp_path / "unmounted")
    kept, deleted = await create(repo, "Kept"), await create(repo, "Deleted")
    write(kept.root, {"locked/in/big": os.urandom(500_000)})
    (kept.root / "locked/link").symlink_to(repo)
    for folder in ("locked/in", "locked"):
        (kept.root / folder).chmod(0o500)
    shutil.rmtree(deleted.root)
    assert [used.size > 500_000 for used in await removal.usage()] == [False, True]
    before = users_side(repo)

    for worktree in (kept, deleted, kept):
        await removal.discard(worktree)

    assert list(records.folder().iterdir()) == []
    assert os.listdir(repo / ".git/worktrees") == ["unmounted"]
    assert git(repo, "branch").split() == ["*", "main", "ralph/deleted", "ralph/kept"]
    assert users_side(repo) == before
