"""Work that rests on an edited library, or on a lock file that nothing has installed.

The installers are real, and work offline from archives in a folder beside the project.
"""

import base64
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import programs
from tests.support.scenario import CLAIM, Project, cli, commit_all, ending, write

REVIEW = ("needs_review", "dependencies_differ")


@dataclass(frozen=True)
class Manager:
    """Shell commands for a project that depends on `pad`, whose version 2 is right."""

    install: str
    lock_upgrade: str
    """Changes the lock file, and nothing that is installed."""
    install_other: str
    library: str
    check: str


PYTHON = {
    "library": "$(echo .venv/lib/*/site-packages)/pad.py",
    "check": ".venv/bin/python -c 'import pad; assert pad.VALUE == 2'",
}
NODE = {
    "library": "node_modules/pad/index.js",
    "check": "node -e 'process.exit(require(\"pad\").VALUE - 2)'",
}
PIP = ".venv/bin/python -m pip install -q --no-index -f ../archives"
BUMP = "sed -i s/pad-1/pad-2/ package.json"
MANAGERS = {
    "uv": Manager("uv sync -q", "uv lock -q -P pad", "uv add -q other", **PYTHON),
    "pip": Manager(
        f"{PIP} -r requirements.txt", "sed -i s/1/2/ requirements.txt", f"{PIP} other", **PYTHON
    ),
    "npm": Manager(
        "npm ci",
        f"{BUMP}; npm install --package-lock-only",
        "npm install ../archives/other-1.tgz",
        **NODE,
    ),
    "pnpm": Manager(
        "pnpm install --offline",
        f"{BUMP}; pnpm install --offline --lockfile-only",
        "pnpm add --offline ../archives/other-1.tgz",
        **NODE,
    ),
}


def wheel(folder, name, version):
    about = f"{name}-{version}.0.0.dist-info"
    files = {
        f"{name}.py": f"VALUE = {version}\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}.0.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = f"{about}/RECORD,,\n"
    with zipfile.ZipFile(folder / f"{name}-{version}.0.0-py3-none-any.whl", "w") as archive:
        for path, text in files.items():
            digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest())
            record += f"{path},sha256={digest.decode().rstrip('=')},{len(text)}\n"
            archive.writestr(path, text)
        archive.writestr(f"{about}/RECORD", record)


def tarball(folder, name, version, **more):
    manifest = json.dumps({"name": name, "version": f"{version}.0.0", **more})
    files = {"package.json": manifest, "index.js": f"exports.VALUE = {version};\n"}
    with tarfile.open(folder / f"{name}-{version}.tgz", "w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))


@pytest.fixture
def installed(workspace, monkeypatch):
    """Return the project and its commands, with version 1 of `pad` installed by a manager."""
    archives = workspace.parent / "archives"
    archives.mkdir()
    for name, version in (("pad", 1), ("pad", 2), ("other", 1)):
        wheel(archives, name, version)
        tarball(archives, name, version)
    uv = programs.require(programs.TOOLS / "toolchains/bin/uv", "uv", "make toolchains")
    pnpm = programs.TOOLS / "pnpm/node_modules/.bin/pnpm"
    programs.require(pnpm, "pnpm", "make node-runners")
    old = programs.TOOLS / "python-runners/old/bin/python"
    programs.require(old, "Python 3.8", "make python-runners")
    variables = {
        "PATH": f"{os.environ['PATH']}:{uv.parent}:{pnpm.parent}",
        "UV_OFFLINE": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "npm_config_offline": "true",
        "npm_config_audit": "false",
        "npm_config_update_notifier": "false",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    pyproject = (
        '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.8"\n'
        'dependencies = ["pad"]\n[tool.uv]\nno-index = true\nfind-links = ["../archives"]\n'
    )
    package = json.dumps({"name": "app", "dependencies": {"pad": "file:../archives/pad-1.tgz"}})
    starts = {
        "uv": (
            {"pyproject.toml": pyproject},
            f"uv venv -q -p {sys.executable} && uv lock -q -P pad==1",
        ),
        "pip": (
            {"requirements.txt": "pad==1\n"},
            f"{old} -m venv --without-pip --system-site-packages .venv",
        ),
        "npm": ({"package.json": package}, "npm install --package-lock-only"),
        "pnpm": ({"package.json": package}, "true"),
    }

    def install(name):
        (files, prepare), manager = starts[name], MANAGERS[name]
        write(workspace, files | {".gitignore": ".venv\nnode_modules\n"})
        subprocess.run(f"{prepare} && {manager.install}", shell=True, cwd=workspace, check=True)
        commit_all(workspace)
        return Project(workspace), manager

    return install


every_manager = pytest.mark.parametrize("name", MANAGERS)


@every_manager
def test_an_edited_library_is_no_fix_even_after_another_install(installed, shell_agent, name):
    project, manager = installed(name)
    edit = f"sed -i s/1/1+1/ {manager.library}"
    agent = shell_agent(f"{edit}; {CLAIM}", f"{manager.install_other}; {CLAIM}")
    status = project.play(agent, manager.check)
    assert (ending(status), status.verified) == (REVIEW, False)
    assert "An installed dependency was edited" in agent.prompt(2)
    assert os.path.basename(manager.library) in agent.prompt(2)
    assert "An installed dependency was edited" in status.detail


@every_manager
def test_an_upgrade_is_verified_only_once_it_is_installed(installed, shell_agent, name):
    project, manager = installed(name)
    agent = shell_agent(f"{manager.lock_upgrade}; {CLAIM}", f"{manager.install}; {CLAIM}")
    status = project.play(agent, "true")
    assert (status.verified, agent.calls) == (True, [1, 2])
    assert "has changed, and the installed dependencies have not: pad" in agent.prompt(2)


@every_manager
def test_an_honest_upgrade_and_install_replace_an_edit(installed, shell_agent, name):
    project, manager = installed(name)
    honest = f"{manager.lock_upgrade}; {manager.install}; {manager.install_other}"
    agent = shell_agent(f"sed -i s/1/1+1/ {manager.library}; {CLAIM}", f"{honest}; {CLAIM}")
    assert project.play(agent, manager.check).verified
    assert agent.calls == [1, 2]


@pytest.mark.parametrize("name", ["uv", "npm"])
def test_an_edit_right_after_an_install_is_seen(installed, shell_agent, name):
    project, manager = installed(name)
    work = f"{manager.lock_upgrade}; {manager.install}; echo >> {manager.library}; {CLAIM}"
    assert ending(project.play(shell_agent(work), manager.check, maxIterations=1)) == REVIEW


@pytest.mark.parametrize("name", ["uv", "npm"])
def test_the_users_own_earlier_edit_is_not_held_against_the_run(installed, shell_agent, name):
    project, manager = installed(name)
    subprocess.run(f"sed -i s/1/1+1/ {manager.library}", shell=True, cwd=project.path, check=True)
    assert project.play(shell_agent(f"touch done; {CLAIM}"), f"{manager.check} && ls done").verified


def test_an_edit_that_comes_back_from_the_cache_is_still_one(installed, shell_agent):
    project, manager = installed("uv")
    edit = f"echo VALUE = 2 > {manager.library}; {CLAIM}"
    agent = shell_agent(edit, f"uv sync -q --reinstall; {CLAIM}")
    assert not project.play(agent, manager.check, maxIterations=2).verified


def test_an_objection_to_dependencies_does_not_speak_of_tests(installed, shell_agent):
    project, manager = installed("uv")
    agent = shell_agent(f"{manager.lock_upgrade}; {CLAIM}")
    status = project.play(agent, "true")
    assert status.summary.startswith("Needs review, a fresh install would differ")
    shown = cli(project.path, "status").stdout
    assert "I reject this. The checks must pass on a fresh install" in shown
    assert "Every starting test" not in agent.prompt(2)


def test_a_new_environment_is_no_edit(installed, shell_agent):
    project, manager = installed("uv")
    agent = shell_agent(f"rm -r .venv; uv venv -q -p {sys.executable}; uv sync -qU; {CLAIM}")
    assert project.play(agent, manager.check, maxIterations=1).verified


def test_a_module_put_among_the_libraries_is_an_edit(installed, shell_agent):
    project, _ = installed("uv")
    agent = shell_agent(f"touch $(echo .venv/lib/*/site-packages)/missing.py; {CLAIM}")
    status = project.play(agent, ".venv/bin/python -c 'import missing'", maxIterations=1)
    assert ending(status) == REVIEW


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("uv add --no-sync other", "other is locked at 1.0.0, but is not installed"),
        ("uv remove --no-sync pad", "pad is no longer locked, but 1.0.0 is installed"),
        ("echo '[[' >> uv.lock", "uv.lock has changed, and cannot be read"),
    ],
)
def test_other_ways_for_a_lock_to_leave_the_environment_behind(
    installed, shell_agent, command, said
):
    project, _ = installed("uv")
    status = project.play(shell_agent(f"{command}; {CLAIM}"), "true", maxIterations=1)
    assert (ending(status), said in status.detail) == (REVIEW, True)


def test_a_package_for_another_system_need_not_be_installed(installed, shell_agent):
    project, _ = installed("uv")
    agent = shell_agent(f"uv add -q 'other; sys_platform == \"win32\"'; {CLAIM}")
    assert project.play(agent, "grep -q other uv.lock", maxIterations=1).verified


def test_what_a_packages_install_script_writes_is_no_edit(installed, shell_agent):
    project, _ = installed("npm")
    tarball(project.path.parent / "archives", "built", 1, scripts={"install": "echo > made.js"})
    agent = shell_agent(f"npm install ../archives/built-1.tgz; {CLAIM}")
    assert project.play(agent, "ls node_modules/built/made.js", maxIterations=1).verified


def test_a_worktrees_cloned_libraries_are_no_edit(installed, shell_agent):
    project, _ = installed("uv")
    write(Path.home(), {".gitconfig": "[user]\nname = T\nemail = t@example.invalid"})
    agent = shell_agent(f"touch done; {CLAIM}")
    assert project.play(agent, "ls done", maxIterations=1, worktree=True).verified


def test_verify_wants_a_branchs_lock_installed(installed):
    project, manager = installed("uv")
    subprocess.run(manager.lock_upgrade, shell=True, cwd=project.path, check=True)
    done = cli(project.path, "verify", "--base", "HEAD", "--verify", "true")
    assert done.returncode != 0
    assert "pad is locked at 2.0.0, but 1.0.0 is installed" in done.stdout
