"""Projects whose tests reach their source through an install, made by the real installers.

Each has a bug, `a - b` for `a + b`, and a test that expects `add(2, 3)` to be 5.
"""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support import programs
from tests.support.scenario import commit_all, write

PYPROJECT = """
[build-system]
requires = []
build-backend = "setuptools.build_meta"
[project]
name = "shop"
version = "1"
"""
INSTALL = {
    "pip": "python -m pip install -q --no-index --no-build-isolation -e .",
    "uv": "uv pip install -q --offline --no-build-isolation -e .",
    "npm": "npm install --offline --no-audit --no-fund --no-update-notifier",
    "pnpm": "pnpm install --offline",
}


@dataclass(frozen=True)
class Installed:
    check: str
    source: str
    test: str
    new_test: str
    """Added to the test file, it fails for as long as the bug is there."""
    path: str
    """The PATH that its user has."""

    def sh(self, command, folder):
        variables = {**os.environ, "PATH": self.path}
        return subprocess.run(command, shell=True, cwd=folder, env=variables, capture_output=True)


def _path_with(*folders):
    return os.pathsep.join([*map(str, folders), os.environ["PATH"]])


def _finish(project, folder, *commands):
    for command in commands:
        done = project.sh(command, folder)
        assert done.returncode == 0, done.stdout + done.stderr
    commit_all(folder)
    return project


def python(folder, installer, venv):
    """An editable install of a src layout. This Python's setuptools needs no network for that."""
    base = programs.TOOLS / "python-runners/old/bin/python"
    programs.require(base, "Python 3.8", "make python-runners")
    uv = programs.require(programs.TOOLS / "toolchains/bin/uv", "uv", "make toolchains")
    project = Installed(
        check="python -m pytest -q -p no:cacheprovider -p no:xdist",
        source="src/shop/__init__.py",
        test="tests/test_shop.py",
        new_test="def test_new(): assert add(1, 1) == 2",
        path=_path_with(venv / "bin", Path(uv).parent),
    )
    files = {
        ".gitignore": "*.egg-info\n.venv\n__pycache__\n",
        "pyproject.toml": PYPROJECT,
        project.source: "def add(a, b):\n    return a - b\n",
        project.test: "from shop import add\ndef test_add(): assert add(2, 3) == 5\n",
    }
    make = f"{base} -m venv --without-pip --system-site-packages {venv}"
    install = f". {venv}/bin/activate && {INSTALL[installer]}"
    return _finish(project, write(folder, files), make, install)


def node(folder, manager):
    """A workspace of two packages, of which one tests the other."""
    pnpm = programs.TOOLS / "pnpm/node_modules/.bin/pnpm"
    programs.require(pnpm, "pnpm", "make node-runners")
    project = Installed(
        check="npm test -w app" if manager == "npm" else "pnpm --filter app test",
        source="packages/lib/index.js",
        test="packages/app/app.test.js",
        new_test='test("new", () => assert.equal(add(1, 1), 2));',
        path=_path_with(pnpm.parent),
    )
    needs = {"lib": "*" if manager == "npm" else "workspace:*"}
    manifests = {
        ".": {"name": "top", "private": True, "workspaces": ["packages/*"]},
        "packages/lib": {"name": "lib", "version": "1.0.0"},
        "packages/app": {"name": "app", "dependencies": needs, "scripts": {"test": "node --test"}},
    }
    files = {f"{at}/package.json": json.dumps(manifest) for at, manifest in manifests.items()} | {
        ".gitignore": "node_modules\n",
        "pnpm-workspace.yaml": "packages: [packages/*]\n",
        project.source: "exports.add = (a, b) => a - b;\n",
        project.test: 'const { test } = require("node:test");\n'
        'const assert = require("assert");\nconst { add } = require("lib");\n'
        'test("adds", () => assert.equal(add(2, 3), 5));\n',
    }
    return _finish(project, write(folder, files), INSTALL[manager])


PROJECTS = {
    "pip, inside": lambda folder: python(folder, "pip", folder / ".venv"),
    "pip, outside": lambda folder: python(folder, "pip", folder.with_suffix(".env")),
    "uv, inside": lambda folder: python(folder, "uv", folder / ".venv"),
    "uv, outside": lambda folder: python(folder, "uv", folder.with_suffix(".env")),
    "npm workspaces": lambda folder: node(folder, "npm"),
    "pnpm workspaces": lambda folder: node(folder, "pnpm"),
}
