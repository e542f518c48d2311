"""`verify` takes a submodule back to the commit that the base records."""

import pytest

from tests.support.scenario import PYTEST, cli, commit_all, git, write

LOCAL = ("-c", "protocol.file.allow=always")
TEST = "def test_{0}():\n    assert open('vendor/value').read() == '{1}'\n"


@pytest.fixture
def origin(tmp_path):
    """A library whose value was 1, and is 2."""
    folder = write(tmp_path / "origin", {"value": "1", "old": ""})
    commit_all(folder)
    (folder / "old").unlink()
    commit_all(write(folder, {"value": "2", "new": ""}))
    return folder


@pytest.fixture
def project(workspace, origin):
    """The branch `base` has the library's first commit."""
    commit_all(write(workspace, {"tests/test_a.py": "def test_a():\n    assert 1 + 1 == 2\n"}))
    git(workspace, "branch", "without")
    git(workspace, *LOCAL, "submodule", "add", "-q", origin.as_uri(), "vendor")
    git(workspace / "vendor", "checkout", "-q", "HEAD~1")
    commit_all(workspace)
    git(workspace, "branch", "base")
    return workspace


def move(project):
    git(project / "vendor", "checkout", "-q", "origin/HEAD")
    commit_all(project)


def verify(project, base="base"):
    return cli(project, "verify", "--base", base, "--verify", PYTEST)


@pytest.mark.parametrize("base", ["base", "without"])
def test_a_new_test_is_shown_to_need_the_moved_or_added_submodule(project, base):
    write(project, {"tests/test_b.py": TEST.format("b", 2)})
    move(project)
    done = verify(project, base)
    assert done.returncode == 0, done.stderr
    assert "1 new test fails on the old code" in done.stdout
    assert git(project, "status", "--porcelain", "vendor") == ""


def test_a_move_that_breaks_a_starting_test_is_not_verified(project):
    commit_all(write(project, {"tests/test_b.py": TEST.format("b", 1)}))
    git(project, "branch", "-f", "base")
    write(project, {"tests/test_b.py": TEST.format("b", 2)})
    move(project)
    done = verify(project)
    assert (done.returncode != 0, "test_b" in done.stdout) == (True, True)


def test_a_shallow_submodule_is_refused_with_the_command_that_mends_it(project, tmp_path):
    move(project)
    asked = ("clone", "-q", "--recurse-submodules", "--shallow-submodules")
    git(tmp_path, *LOCAL, *asked, str(project), "clone")
    said = verify(tmp_path / "clone", "origin/base").stdout
    assert "The submodule vendor lacks the commit" in said
    git(tmp_path / "clone", *said.partition("`git ")[2].partition("`")[0].split())
    assert verify(tmp_path / "clone", "origin/base").returncode == 0


def test_a_removed_submodule_is_refused_by_name(project):
    git(project, "rm", "-q", "vendor")
    assert "The branch removes the submodule vendor" in verify(project).stdout
