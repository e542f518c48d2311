"""Real tools work inside the sandbox with no flag, and keep their caches in the user's HOME.

The tests of the checkout's builds show the same for Maven, Gradle and CMake.
"""

import json
import os
import shutil
import socket
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from tests.support import built_projects, installed_projects, programs, toolchains
from tests.support.scenario import CLAIM, FIX, Project, write


def verify(project, agent, check):
    status = project.play(agent, check)
    assert (status.verified, status.sandbox) == (True, True), status.detail
    return status


def test_uv(calc, shell_agent, monkeypatch, home):
    toolchains.use(monkeypatch, "uv")
    monkeypatch.setenv("PYTHONPATH", str(Path(pytest.__file__).parents[1]))
    write(calc.path, {".gitignore": "uv.lock\n"})
    status = verify(calc, shell_agent(f"{FIX}; {CLAIM}"), "uv run --offline python -m pytest -q")
    assert status.checks[0].report.runners == ["pytest"]
    assert any((home / ".cache/uv").iterdir())


def test_tox(calc, shell_agent, home):
    tox = programs.require(
        programs.TOOLS / "python-runners/new/bin/tox", "tox", "make python-runners"
    )
    site = Path(pytest.__file__).parents[1]
    settings = f"skip_install = true\nset_env = PYTHONPATH = {site}\ncommands = python -m pytest -q"
    write(calc.path, {"tox.ini": f"[testenv]\n{settings}\n"})
    verify(calc, shell_agent(f"{FIX}; {CLAIM}"), f"{tox} -e py")
    assert list(home.glob("**/virtualenv/*"))


@pytest.mark.parametrize(("manager", "cache"), [("npm", ".npm"), ("pnpm", ".local/share/pnpm")])
def test_an_agent_installs_a_package_and_the_user_goes_on_with_it(
    workspace, shell_agent, monkeypatch, home, tmp_path, manager, cache
):
    made = installed_projects.node(workspace, manager)
    monkeypatch.setenv("PATH", made.path)
    for name in ("first", "second", "third"):
        folder = write(
            tmp_path / name, {"package.json": json.dumps({"name": name, "version": "1.0.0"})}
        )
        with tarfile.open(tmp_path / f"{name}.tgz", "w:gz") as archive:
            archive.add(folder, "package")
    add = "npm install --offline --no-audit" if manager == "npm" else "pnpm add -w --offline"
    assert made.sh(f"{add} {tmp_path}/first.tgz", workspace).returncode == 0
    work = f"{add} {tmp_path}/second.tgz && sed -i 's/a - b/a + b/' {made.source} && {CLAIM}"
    verify(Project(workspace), shell_agent(work), made.check)
    later = made.sh(f"{add} {tmp_path}/third.tgz", workspace)
    assert later.returncode == 0, later.stdout
    assert not list(workspace.glob("**/.pnpm-store"))
    assert (workspace / "node_modules/second").exists()
    assert any((home / cache).iterdir())


@pytest.mark.parametrize(
    ("built", "cache"),
    [(built_projects.GO, "go/pkg"), (built_projects.CARGO, ".cargo")],
    ids=["go", "cargo"],
)
def test_go_and_cargo(workspace, shell_agent, monkeypatch, home, built, cache):
    toolchains.use(monkeypatch, built.program)
    fetch = {"go": 'mkdir -p "$(go env GOMODCACHE)/cache"', "cargo": "cargo fetch"}[built.program]
    verify(
        Project(built.make(workspace)), shell_agent(f"{fetch} && {built.fix}; {CLAIM}"), built.check
    )
    assert any((home / cache).iterdir())


@pytest.fixture
def postgres():
    """Commands that start and query a new server. It refuses to run as root."""
    found = next(Path("/usr/lib/postgresql").glob("*/bin"), None)
    folder = programs.require(found, "PostgreSQL", "make sandbox")
    data, is_root = tempfile.mkdtemp(), os.geteuid() == 0
    if is_root:
        shutil.chown(data, "postgres")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    run = f"cd / && {'/usr/sbin/runuser -u postgres -- ' if is_root else ''}{folder}"
    subprocess.run(f"{run}/initdb -N -A trust -U test {data}", shell=True, check=True)
    control = f"{run}/pg_ctl -D {data} -l {data}/log -o '-F -p {port} -h 127.0.0.1 -k {data}'"
    query = f"{folder}/psql -h 127.0.0.1 -p {port} -U test postgres -tAf sum.sql | grep -x 5"
    stop = f"({control} -m immediate stop)"
    yield f"({control} start)", query, stop
    subprocess.run(stop, shell=True)
    shutil.rmtree(data)


@pytest.mark.parametrize("started_by", ["user", "check"])
def test_a_check_uses_a_database_on_loopback(workspace, shell_agent, postgres, started_by):
    start, query, stop = postgres
    if started_by == "user":
        subprocess.run(start, shell=True, check=True)
    project = Project(write(workspace, {"sum.sql": "select 2 - 3;\n"}))
    check = query if started_by == "user" else f"{start} && {query}; code=$?; {stop}; exit $code"
    verify(project, shell_agent(f"sed -i s/-/+/ sum.sql; {CLAIM}"), check)
