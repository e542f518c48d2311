"""What it costs to judge trees in a private copy."""

import contextlib
import functools
import os
import shutil
import sys
import time
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from unittest import mock

import anyio

from ralph_server.core.settings.spec import Verify
from ralph_server.host.secrets.redactor import Redactor
from ralph_server.host.snapshots import stores
from ralph_server.runner.files import workdir
from ralph_server.verify.checkout.checkout import Checkout, Today
from ralph_server.verify.checks.check import Check
from ralph_server.verify.checks.check_runner import CheckRunner
from tests.bench import rig, worktrees
from tests.support import built_projects, installed_projects, toolchains
from tests.support.scenario import commit_all, git, write

REWORD = "sed -i 's/add(2, 3)/add(3, 2)/; t; s/add(3, 2)/add(2, 3)/' {}"


@contextlib.contextmanager
def _opened(project):
    """A project's snapshots, a runner of checks in it, and its checkout, as a run has them."""
    store = stores.for_run(workdir.coverage(project), None)
    log = SimpleNamespace(emit=print)
    runner = CheckRunner(lambda: workdir.environment(project), Verify(), 2e9, Redactor(), log)
    with contextlib.ExitStack() as holder:
        yield store, runner, Checkout(store, project, runner, holder)


async def _in_both(project, source, test, command):
    """Each pair of runs follows one edit of a test, so both sides build as much."""
    rig.timed(f"sed -i 's/a - b/a + b/' {source}", project)
    check, pairs = Check(command), []
    with _opened(project) as (store, runner, checkout):
        for _ in range(7):
            rig.timed(REWORD.format(test), project)
            tree, began = await store.take(), time.perf_counter()
            here = await runner.run(check)
            between = time.perf_counter()
            there = await checkout.run(tree, [check], Today(tree))
            pairs.append((time.perf_counter() - between, between - began))
            for run in (here, there[command]):
                assert run.result.passed, run.result.output
    return map(median, zip(*pairs[2:], strict=True))


def _warm(name, folder, project, variables):
    with mock.patch.dict(os.environ, variables):
        there, here = anyio.run(_in_both, folder, project.source, project.test, project.check)
    what = f"A check in a warm checkout, with its syncing, against in place: {name}"
    return what, f"{there:.2f} s", f"{here:.2f} s", there / here, 1.15, "x"


def _warm_installed(*names):
    for name in names:
        project = installed_projects.PROJECTS[name](folder := rig.scratch("project"))
        yield _warm(name, folder, project, {"PATH": project.path})


def _warm_built(name):
    project = built_projects.EVERY[name]
    if name == "gradle":
        # The edits take turns between two texts, so in place its build cache would run no test.
        project = project.having({"gradle.properties": ""})
    variables = project.environment(Path.home())
    variables["PATH"] = f"{toolchains.HOME}/bin:{variables['PATH']}"
    with mock.patch.dict(os.environ, variables):
        folder = project.make(rig.scratch("project"))
    yield _warm(name, folder, project, variables)


WARM = {
    "warm_pip": functools.partial(_warm_installed, "pip, inside", "pip, outside"),
    "warm_uv": functools.partial(_warm_installed, "uv, inside", "uv, outside"),
    "warm_npm": functools.partial(_warm_installed, "npm workspaces"),
    "warm_pnpm": functools.partial(_warm_installed, "pnpm workspaces"),
    **{f"warm_{name}": functools.partial(_warm_built, name) for name in built_projects.EVERY},
}


async def _first(project):
    with _opened(project) as (store, _, checkout):
        tree = await store.take()
        os.sync()
        began = time.perf_counter()
        await checkout.set_to(tree, [Check("true")])
        return time.perf_counter() - began


def first_checkout():
    project, pairs = worktrees.project_with_dependencies(), []
    for _ in range(5):
        state, plain = rig.scratch("state"), rig.scratch("plain")
        with mock.patch.dict(os.environ, RALPH_SERVER_STATE_DIR=str(state)):
            ours = anyio.run(_first, project)
        shutil.rmtree(state)
        os.sync()
        pairs.append((ours, rig.timed(f"cp -a . {plain}", project)))
        shutil.rmtree(plain)
    ours, theirs = map(median, zip(*pairs, strict=True))
    what = "The first checkout, with 400 MB of dependencies, against cp -a"
    yield what, f"{ours:.2f} s", f"{theirs:.2f} s", ours / theirs, 1.3, "x"


def wide_verify():
    """2,000 modules, of which 800 are changed, and a suite of 2,000 tests that each import one."""
    names = [f"pkg{n // 100}/mod{n}.py" for n in range(2_000)]
    test = (
        "import importlib, pytest\n@pytest.mark.parametrize('n', range(2000))\n"
        "def test_value(n): assert importlib.import_module(f'pkg{n // 100}.mod{n}').value(1)\n"
    )
    module = "def value(number):\n    return number + {}\n"
    project = write(rig.scratch("project"), dict.fromkeys(names, module.format("number")))
    commit_all(write(project, {"test_all.py": test, ".gitignore": "__pycache__\n"}))
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.invalid")
    write(project, dict.fromkeys(names[:800], module.format("abs(number)")))
    check = f"{sys.executable} -m pytest -q -p no:cacheprovider"
    verify = f"{sys.executable} -m ralph_server verify --base HEAD --verify '{check}' 2>&1"
    by_hand = f"git stash -q && {check} && git stash pop -q && {check}"
    pairs = [(rig.timed(verify, project), rig.timed(by_hand, project)) for _ in range(6)]
    what = "`verify` with 800 changed files, against stash, check, pop, check"
    ours, theirs = map(median, zip(*pairs[1:], strict=True))
    yield what, f"{ours:.2f} s", f"{theirs:.2f} s", ours / theirs, 1.5, "x"
    ours, theirs = pairs[0]
    yield "The same, the first time", f"{ours:.2f} s", f"{theirs:.2f} s", ours / theirs, None, "x"


FIGURES = (first_checkout, wide_verify)
