"""A worktree's dependencies, as real pip, uv and npm installed them."""

import json
import os
import subprocess
import sys

import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.ecosystems import dependencies, table
from ralph_server.host.worktrees import creation, removal
from ralph_server.runner.files import workdir
from tests.host.worktrees.helpers import files
from tests.support import installed_projects, programs, toolchains
from tests.support.installed_projects import INSTALL
from tests.support.scenario import commit_all, write

pytestmark = pytest.mark.anyio

PYPROJECT = installed_projects.PYPROJECT + 'scripts = {shop = "shop:main"}\n'
SHOP = "import sys\ndef main(): print(__file__, sys.prefix, sep='\\n')\n"


@pytest.fixture(autouse=True)
def state_with_a_space(monkeypatch, tmp_path):
    monkeypatch.setenv("RALPH_SERVER_STATE_DIR", str(tmp_path / "Application Support"))


def sh(command, cwd, variables=os.environ):
    done = subprocess.run(command, shell=True, cwd=cwd, env=variables, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.decode().splitlines()


def install(project, venv, package, installer="pip", settings=""):
    """This Python has a setuptools that makes editable installs with no network."""
    python = programs.TOOLS / "python-runners/old/bin/python"
    programs.require(python, "Python 3.8", "make python-runners")
    layout = {f"{package}/__init__.py": SHOP, "pyproject.toml": PYPROJECT + settings}
    commit_all(write(project, layout | {".gitignore": "*.egg-info\n"}))
    sh(f"{python} -m venv --without-pip --system-site-packages {venv}", project)
    sh(f". {venv}/bin/activate && {INSTALL[installer]} && shop", project)


async def start(project, *checks):
    """As a run does it. Returns the worktree, and the variables of its checks."""
    got = {}

    async def prepare(made):
        await dependencies.clone(made.original, made.root)
        environment = workdir.environment(made.workdir)
        asked = (made.original, made.root, checks)
        environment = environment.with_variables(await dependencies.variables(environment, *asked))
        got.update(environment.variables)

    return await creation.create(project, "Goal", table.CACHES, prepare), got


@pytest.mark.parametrize(
    ("installer", "package", "kept"),
    [
        ("pip", "src/shop", "inside"),
        ("pip", "shop", "behind a link"),
        ("uv", "src/shop", "behind a link"),
        ("uv", "shop", "inside"),
    ],
)
async def test_a_cloned_environment_loads_the_worktree_and_installs_into_itself(
    workspace, tmp_path, monkeypatch, installer, package, kept
):
    if installer == "uv":
        toolchains.use(monkeypatch, "uv")
    venv = workspace / ".venv" if kept == "inside" else tmp_path / "env"
    install(workspace, venv, package, installer)
    if kept != "inside":
        (workspace / ".venv").symlink_to(venv)
    stale = write(venv, {"lib/__pycache__/plugin.cpython-38-pytest-6.2.5.pyc": ""})
    before = files(workspace), files(stale)

    made, variables = await start(workspace, "shop")

    own = [str(made.root / package / "__init__.py"), str(made.root / ".venv")]
    assert "PYTHONPATH" not in variables
    assert sh("shop", made.root, variables) == own
    assert sh(". .venv/bin/activate && shop", made.root) == own
    assert not list(made.root.rglob("*-pytest-*.pyc"))
    [origin] = made.root.glob(".venv/lib/*/*/shop-*/direct_url.json")
    assert json.loads(origin.read_text())["url"] == made.root.as_uri()
    assert sh(f"{INSTALL[installer]} && shop", made.root, variables) == own
    assert not await removal.unsaved(made)
    assert (files(workspace), files(venv)) == before


async def test_an_activated_environment_made_through_a_link_is_cloned(
    workspace, tmp_path, monkeypatch
):
    (tmp_path / "alias").symlink_to(workspace)
    install(workspace, tmp_path / "alias/env", "src/shop")
    write(workspace, {"env/.gitignore": "*"})
    monkeypatch.setenv("PATH", f"{tmp_path}/alias/env/bin:{os.environ['PATH']}")
    made, variables = await start(workspace, "shop")
    assert sh("shop", made.root, variables) == [
        str(made.root / name) for name in ("src/shop/__init__.py", "env")
    ]


@pytest.mark.parametrize(("package", "activated"), [("src/shop", True), ("shop", False)])
async def test_an_environment_outside_is_led_to_the_worktree(
    workspace, tmp_path, monkeypatch, package, activated
):
    install(workspace, tmp_path / "env", package)
    check = "sh -c shop" if activated else f"{tmp_path}/env/bin/shop"
    if activated:
        monkeypatch.setenv("PATH", f"{tmp_path}/env/bin:{os.environ['PATH']}")

    made, variables = await start(workspace, check)

    assert sh(check, made.root, variables)[0] == str(made.root / package / "__init__.py")
    unled = variables | {"PYTHONPATH": ""}
    assert sh(check, made.root, unled)[0] == str(workspace / package / "__init__.py")


async def test_what_a_checks_script_starts_or_sets_counts_too(workspace, tmp_path):
    install(workspace, tmp_path / "home/env", "src/shop")
    scripts = {
        "check.sh": f"# In {workspace}\n. ~/env/bin/activate\nshop\n",
        "Makefile": "ENV = $(HOME)/env\ntest:\n\tPYTHONPATH=$(CURDIR)/tests $(ENV)/bin/shop\n",
        "home.sh": f"cd {workspace}\n",
    }
    made, variables = await start(write(workspace, scripts), "sh check.sh")
    assert sh("sh check.sh", made.root, variables)[0] == str(made.root / "src/shop/__init__.py")
    for check, said in (("make test", r"tests:\$PYTHONPATH"), ("sh home.sh", r"home\.sh names")):
        with pytest.raises(Refusal, match=said):
            await start(workspace, check)


async def test_an_install_that_no_variable_can_lead_there_is_refused(workspace, tmp_path):
    renamed = '[tool.setuptools]\npackages = ["shop"]\npackage-dir = {shop = "code_"}\n'
    install(workspace, tmp_path / "env", "code_", settings=renamed)
    with pytest.raises(Refusal, match=f"loads `shop` from {workspace}/code_"):
        await start(workspace, f"{tmp_path}/env/bin/shop")
    assert await removal.usage() == []


async def test_a_python_that_cannot_answer_is_refused_if_a_check_names_it(workspace, monkeypatch):
    commit_all(write(workspace, {"a.py": ""}))
    monkeypatch.setenv("PYTHONHOME", "/nowhere")
    with pytest.raises(Refusal, match="could not say where"):
        await start(workspace, sys.executable)
    made, _ = await start(workspace, "true")
    assert made.is_there


async def test_npm_workspaces_load_the_worktree(workspace, tmp_path):
    def package(folder, name, **more):
        manifest = json.dumps({"name": name, "version": "1.0.0", **more})
        return {f"{folder}/package.json": manifest, f"{folder}/index.js": "console.log(__dirname)"}

    write(tmp_path, package("beside", "beside") | package("extra", "extra"))
    layout = package(".", "top", workspaces=["packages/*"], dependencies={"beside": "../beside"})
    layout |= package("packages/lib", "@shop/lib") | package("packages/app", "app")
    commit_all(write(workspace, layout | {".gitignore": "node_modules\n"}))
    npm = "npm install --offline --no-audit --no-fund --no-update-notifier"
    sh(npm, workspace)
    write(workspace, package("packages/app/node_modules/own", "own"))
    (tmp_path / "global").symlink_to(workspace / "packages/lib")
    (workspace / "node_modules/linked").symlink_to(tmp_path / "global")
    before = files(workspace)

    made, variables = await start(workspace / "packages/app", "npm test")

    def loads(name):
        return sh(f"node -e 'require(\"{name}\")'", made.workdir, variables)[0]

    assert loads("@shop/lib") == loads("linked") == str(made.root / "packages/lib")
    assert loads("own") == str(made.workdir / "node_modules/own")
    assert loads("beside") == str(tmp_path / "beside")
    (made.root / "node_modules/back").symlink_to(workspace / "packages/lib")
    with pytest.raises(Refusal, match="node_modules/back is a link to"):
        await dependencies.variables(workdir.environment(made.root), workspace, made.root, [])
    (made.root / "node_modules/back").unlink()
    sh(
        f"npm pkg delete dependencies && {npm} --install-links {tmp_path}/extra",
        made.root,
        variables,
    )
    assert loads("extra") == str(made.root / "node_modules/extra")
    assert files(workspace) == before


@pytest.mark.parametrize(
    ("check", "named"),
    [
        ("pytest '{project}/tests'", True),
        ("cd {project};make", True),
        ("cc -I{project}/include a.c", True),
        ("pytest --rootdir={alias}", True),
        ("make -C ~/my\\ app", True),
        ('cd "$HOME"/"my app" && make', True),
        ('cd "$RALPH_PROJECT" && make', True),
        ("pytest tests ./my app", False),
        ("pytest '{project}-old' '{project}.bak' '/srv{project}'", False),
        ("~/bin/check /usr/bin/env", False),
    ],
)
def test_a_check_that_names_the_project_is_told(tmp_path, check, named):
    project = write(tmp_path / "home/my app", {"a": ""})
    (tmp_path / "alias").symlink_to(project)
    text = check.format(project=project, alias=tmp_path / "alias")
    assert dependencies.names_folder(text, project) == named


def test_variables_follow_only_to_what_the_copy_has(tmp_path):
    old, new = tmp_path / "old", write(tmp_path / "old/copy", {"src/a.py": ""})
    given = {"A": f"{old}/src:{old}/tools:{new}/src", "B": "/usr", "RALPH_PROJECT": str(old)}
    given["UV_PROJECT_ENVIRONMENT"] = "/srv/env"
    assert dependencies.moved_variables(given, old, new) == {
        "A": f"{new}/src:{old}/tools:{new}/src",
        "UV_PROJECT_ENVIRONMENT": ".venv",
    }
