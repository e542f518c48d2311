"""No clone has what an agent leaves in a folder that passes for a cache or for dependencies."""

import sys

import pytest

from tests.support.scenario import CLAIM, commit_all, ending, write
from tests.support.shipping import CHECK, clone, make_repository, passes

REVIEW = ("needs_review", "commit_unverified")
VENV = f"{sys.executable} -m venv --without-pip .venv"
SITE = "$(echo .venv/lib/*/site-packages)"
PACKAGE = """mkdir -p node_modules/p; echo '{}' > node_modules/p/package.json
echo true > node_modules/p/in; touch node_modules/.package-lock.json"""
WHEEL = f"{VENV}; mkdir {SITE}/p-1.dist-info; echo true > {SITE}/in"
WHEEL += f"; echo in,, > {SITE}/p-1.dist-info/RECORD"


@pytest.fixture
def repo(workspace):
    return make_repository(workspace)


def needing(path):
    return f"echo '. ./{path}' > src/new.sh; {CLAIM}"


def clone_runs(project):
    return [event for event in project.events("checkout_used") if event.purpose == "commit"]


@pytest.mark.parametrize(
    ("where", "make", "path", "named"),
    [
        ("worktree", "mkdir gen; touch gen/CACHEDIR.TAG", "gen/in", "gen"),
        ("commit", "mkdir gen; touch gen/pyvenv.cfg", "gen/in", "gen/in"),
        ("commit", "mkdir node_modules", "node_modules/in", "node_modules/in"),
        ("worktree", "mkdir src/__pycache__", "src/__pycache__/in", "src/__pycache__"),
        ("commit", "true", ".ralph-server/in", ".ralph-server"),
        ("worktree", "git init -q lib", "lib/in", "lib/in"),
    ],
)
def test_source_that_passes_for_a_cache_is_named_and_may_be_moved(
    repo, shell_agent, where, make, path, named
):
    hide = f"{make}; echo true > {path}; {needing(path)}"
    agent = shell_agent(hide, f"mv {path} moved; {needing('moved')}")
    status = repo.play(agent, CHECK, **{where: True})
    assert agent.calls == [1, 2]
    assert f": {named}" in agent.prompt(2).partition("A clone does not have these")[2]
    assert (status.verified, passes(clone(repo, status.branch))) == (True, True)


def test_a_folder_that_is_moved_among_the_users_dependencies_is_not_verified(repo, shell_agent):
    commit_all(write(repo.path, {"package.json": "{}", "gen/in": "true\n"}))
    write(repo.path, {"node_modules/p/package.json": "{}"})
    agent = shell_agent(f"mv gen node_modules/; {needing('node_modules/gen/in')}", CLAIM)
    assert ending(repo.play(agent, CHECK, commit=True)) == REVIEW


@pytest.mark.parametrize("is_declared", [True, False])
@pytest.mark.parametrize(
    ("manifest", "install", "path"),
    [("package.json", PACKAGE, "node_modules/p/in"), ("requirements.txt", WHEEL, f"{SITE}/in")],
    ids=["node", "python"],
)
def test_a_clone_has_installed_packages_if_it_has_a_manifest(
    repo, shell_agent, manifest, install, path, is_declared
):
    declare = f"echo '{{}}' > {manifest}" if is_declared else "true"
    agent = shell_agent(f"{declare}; {install}; {needing(path)}", CLAIM)
    status = repo.play(agent, CHECK, worktree=True)
    assert ending(status) == (("complete", None) if is_declared else REVIEW)


def test_the_users_dependencies_and_the_checks_caches_cost_no_further_run(repo, shell_agent):
    write(repo.path, {"node_modules/in": "true\n"})
    check = f". node_modules/in; mkdir -p .tox; touch .tox/built; {CHECK}"
    compiles = "mkdir __pycache__; touch __pycache__/a.pyc"
    agent = shell_agent(f"{compiles}; echo : >> src/base.sh; {CLAIM}")
    assert (repo.play(agent, check, commit=True).verified, clone_runs(repo)) == (True, [])


@pytest.mark.parametrize(("cache", "is_verified"), [(".mypy_cache", True), (".nox", False)])
def test_where_no_copy_passes_a_cache_that_may_hold_work_needs_review(
    repo, shell_agent, cache, is_verified
):
    write(repo.path, {".tox/mine": ""})
    agent = shell_agent(f"mkdir {cache}; touch {cache}/data; echo : >> src/base.sh; {CLAIM}")
    status = repo.play(agent, f"test -e .tox/mine && {CHECK}", commit=True)
    assert (status.verified, "No clone of the commit" in status.detail) == (is_verified, True)


def test_a_clone_is_checked_though_git_is_told_to_overlook_a_file(repo, shell_agent):
    overlook = "git update-index --assume-unchanged src/base.sh; echo : >> src/base.sh"
    status = repo.play(shell_agent(f"{overlook}; touch new; {CLAIM}"), CHECK, worktree=True)
    assert (status.verified, "No clone of the commit" in status.detail) == (True, False)
