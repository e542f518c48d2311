"""Setting a warm copy to a tree: what it must undo, and what it must leave as it is."""

import contextlib
import os
import shutil
import subprocess
import sys

import pytest

from ralph_server.host.snapshots import stores
from ralph_server.host.snapshots.contents import SnapshotError
from ralph_server.runner.files import workdir
from ralph_server.verify.checkout.project_copy import ProjectCopy
from tests.support import programs
from tests.support.built_projects import CMAKE
from tests.support.scenario import commit_all, git, write

pytestmark = pytest.mark.anyio


@contextlib.asynccontextmanager
async def copy_of(project):
    """Yield a project's copy, and a snapshot of its files."""
    store = stores.for_run(workdir.coverage(project), None)
    tree = await store.take()
    with contextlib.ExitStack() as holder:
        yield await ProjectCopy.take(store, project, holder), tree


def date(path):
    return path.stat().st_mtime_ns


async def test_an_old_file_is_dated_again_only_if_something_newer_came(workspace):
    commit_all(write(workspace, {".gitignore": "made\n", "source": "old", "made": "from old"}))
    os.utime(workspace / "made", (1, 1))
    async with copy_of(workspace) as (copy, tree):
        write(workspace, {"source": "new"})
        await copy.set_to(tree)
        first = date(copy.root / "source")
        await copy.set_to(tree)
        assert date(copy.root / "source") == first

        write(workspace, {"made": "from new"})
        os.utime(workspace / "made", ns=(first, first))
        await copy.set_to(tree)
        assert date(copy.root / "source") > date(copy.root / "made") == first
        assert (copy.root / "source").read_text() == "old"


async def test_what_a_check_did_to_files_and_git_is_gone_for_the_next(workspace):
    commit_all(write(workspace, {"a": "1", "b": "1"}))
    async with copy_of(workspace) as (copy, tree):
        await copy.set_to(tree)
        script = "printf 2 > a; git rm -q b; echo > c; git tag mine; git checkout -qb other"
        subprocess.run(["sh", "-ec", script], cwd=copy.root, check=True)
        await copy.set_to(tree)
        assert git(copy.root, "status", "-sb") == git(workspace, "status", "-sb")
        assert (git(copy.root, "tag"), (copy.root / "a").read_text()) == ("", "1")


async def test_its_head_follows_the_users(workspace):
    commit_all(write(workspace, {"a": "1"}))
    asked = ("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
    async with copy_of(workspace) as (copy, tree):
        for move in (("checkout", "-qb", "topic/one"), ("checkout", "-q", "--detach")):
            git(workspace, *move)
            await copy.set_to(tree)
            assert git(copy.root, *asked) == git(workspace, *asked)


async def test_links_in_and_around_a_subfolder_lead_into_the_copy(workspace):
    write(workspace, {".gitignore": "ignored\n", "app/data": "", "lib/data": ""})
    links = ("app/tracked", "app/ignored", "lib/beside")
    for name in links:
        (workspace / name).symlink_to(workspace / "app/data")
    commit_all(workspace)
    async with copy_of(workspace / "app") as (copy, tree):
        for _ in ("cold", "warm"):
            await copy.set_to(tree)
            assert {(copy.root / name).resolve() for name in links} == {copy.root / "app/data"}


async def test_no_link_is_redirected_through_another(workspace, tmp_path):
    write(tmp_path, {"outside/keep": ""})
    (tmp_path / "outside/ignored").symlink_to(workspace / "data")
    (write(workspace, {".gitignore": "ignored\n", "data": ""}) / "sub").symlink_to(
        tmp_path / "outside"
    )
    async with copy_of(workspace) as (copy, tree):
        (workspace / "sub").unlink()
        write(workspace, {"sub/keep": ""})
        (workspace / "sub/ignored").symlink_to(workspace / "data")
        await copy.set_to(tree)
    assert (tmp_path / "outside/ignored").readlink() == workspace / "data"


async def test_a_failure_of_git_is_raised_as_itself(workspace):
    commit_all(write(workspace, {"a": ""}))
    async with copy_of(workspace) as (copy, _):
        with pytest.raises(SnapshotError):
            await copy.set_to("1" * 40)


async def test_a_python_that_loads_nothing_of_the_original_is_asked_once(workspace, tmp_path):
    script = f'#!/bin/sh\necho asked >> {tmp_path}/calls\nexec {sys.executable} "$@"\n'
    (write(tmp_path, {"bin/python": script}) / "bin/python").chmod(0o755)
    async with copy_of(write(workspace, {"calc.py": ""})) as (copy, tree):
        await copy.set_to(tree)
        await copy.environment(workdir.environment(workspace), [f"{tmp_path}/bin/python calc.py"])
    assert (tmp_path / "calls").read_text() == "asked\n"


async def test_cmake_follows_a_change_of_the_users_settings(workspace, tmp_path, monkeypatch):
    for name, value in CMAKE.environment(tmp_path / "home").items():
        monkeypatch.setenv(name, value)
    programs.require(shutil.which("cmake"), "cmake", "make builders")
    async with copy_of(CMAKE.make(workspace)) as (copy, tree):
        for setting in ("first", "second"):
            subprocess.run(["cmake", "-B", "build", f"-DSHOP={setting}"], cwd=workspace, check=True)
            await copy.set_to(tree)
            await copy.environment(workdir.environment(workspace), [CMAKE.check])
            assert f"={setting}\n" in (copy.root / "build/CMakeCache.txt").read_text()
