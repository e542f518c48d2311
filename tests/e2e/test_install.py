"""The package works where users put it: outside the checkout, with only what it declares."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import OUTER_ENV, ROOT
from tests.support.scenario import commit_all


def install(*command):
    done = subprocess.run([*map(str, command)], env=OUTER_ENV, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_the_demo(tmp_path, workspace, source):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / "ralph_server", clone / "ralph_server")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    if source == "wheel":
        install(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", clone)
        (package,) = (tmp_path / "dist").glob("*.whl")
    else:
        commit_all(clone)
        package = f"git+{clone.as_uri()}"
    venv = tmp_path / "venv"
    install(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-compile"]
    install(*pip, "-c", ROOT / "constraints.txt", package)
    shutil.rmtree(clone)

    def ralph(*words):
        command = [venv / "bin/ralph-server", *words]
        return subprocess.run(
            command, cwd=workspace, capture_output=True, text=True, check=True
        ).stdout

    assert "Complete, verified" in ralph("demo")
    plugin = Path(ralph("nvim-path").strip())
    assert plugin.is_relative_to(venv)
    assert (plugin / "lua/ralph_server/init.lua").is_file()
