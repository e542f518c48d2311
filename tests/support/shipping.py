"""A repository whose check runs scripts and lints what git tracks, and a fresh clone of it."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.scenario import Project, commit_all, git, write

CHECK = "sh check.sh"
_SCRIPT = """\
set -e
for part in src/*.sh; do . "./$part"; done
if git grep -q 'B[A]D'; then echo A tracked file is bad.; exit 1; fi
"""
_LOCAL = ("-c", "protocol.file.allow=always")


def make_repository(top, folder=".", submodule=False):
    """Return a project at `folder` of a new repository, which also has a package `shared`."""
    write(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
    write(top, {".gitignore": "lib/\n.env\n", "shared/base.sh": "true\n"})
    files = {"check.sh": _SCRIPT, "src/base.sh": "true\n", "plan.md": "- [ ] A\n- [ ] B\n"}
    project = write(top / folder, files)
    git(top, "init", "-q")
    if submodule:
        origin = write(top.with_name("vendor"), {"base.sh": "true\n"})
        commit_all(origin)
        git(project, *_LOCAL, "submodule", "add", "-q", str(origin), "vendor")
    commit_all(top)
    return Project(project)


def clone(project, branch):
    """Return the project's folder in a fresh clone of a branch."""
    top = Path(git(project.path, "rev-parse", "--show-toplevel").strip())
    target = Path(tempfile.mkdtemp(dir=top.parent))
    git(top, "clone", "-q", "--no-local", "--branch", branch, str(top), str(target))
    if (target / ".gitmodules").exists():
        subprocess.run(["git", *_LOCAL, "submodule", "update", "-q", "--init"], cwd=target)
    return target / project.path.relative_to(top)


def passes(folder, with_files=(), of=None):
    """Return whether the check passes in a folder, once it has been given files `of` another."""
    for name in with_files:
        shutil.copyfile(of / name, folder / name)
    return subprocess.run(CHECK, shell=True, cwd=folder).returncode == 0
