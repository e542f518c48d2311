"""The sample project in each kind of repository. Its tests read the file that the kind concerns."""

import shutil
from pathlib import Path

from tests.support import programs
from tests.support.scenario import CALC, commit_all, git, write

DATA = "data/rates.txt"
READS_DATA = f"def test_rates():\n    assert open('{DATA}').read().startswith('plain')\n"
FILES = CALC | {
    ".gitignore": "__pycache__/\n",
    DATA: "plain\n",
    "tests/test_rates.py": READS_DATA,
}


def identify():
    write(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})


def plain(folder):
    commit_all(write(folder, FILES))
    return folder


def subfolder(folder):
    project = write(folder / "packages/calc", FILES)
    commit_all(write(folder, {"packages/other/readme.txt": "other\n"}))
    return project


def _clone_without_blobs(folder, *options):
    """Its origin is then out of reach, as on a train."""
    origin = write(folder.with_name("origin"), FILES | {"far/away.txt": "old\n"})
    commit_all(origin)
    commit_all(write(origin, {"far/away.txt": "new\n"}))
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(origin, "clone", "-q", "--filter=blob:none", *options, origin.as_uri(), str(folder))


def _go_offline(folder):
    git(folder, "remote", "set-url", "origin", str(folder.with_name("nowhere")))
    return folder


def partial(folder):
    _clone_without_blobs(folder)
    return _go_offline(folder)


def sparse(folder):
    commit_all(write(folder, FILES | {"far/away.txt": "far\n"}))
    git(folder, "sparse-checkout", "set", "--sparse-index", "tests", "data")
    return folder


def partial_and_sparse(folder):
    _clone_without_blobs(folder, "--sparse")
    git(folder, "sparse-checkout", "set", "tests", "data")
    return _go_offline(folder)


def encrypted(folder):
    programs.require(shutil.which("git-crypt"), "git-crypt", "make git-filters")
    git(write(folder, FILES), "init", "-q")
    git(folder, "crypt", "init")
    commit_all(write(folder, {".gitattributes": "data/* filter=git-crypt diff=git-crypt\n"}))
    return folder


def lfs(folder):
    programs.require(shutil.which("git-lfs"), "Git LFS", "make git-filters")
    git(write(folder, FILES), "init", "-q")
    git(folder, "lfs", "install", "--local")
    git(folder, "lfs", "track", "data/*")
    commit_all(folder)
    return folder


def submodule(folder):
    inner = write(folder.with_name("inner"), {"rates.txt": "plain\n"})
    commit_all(inner)
    git(write(folder, {name: text for name, text in FILES.items() if name != DATA}), "init", "-q")
    git(folder, "-c", "protocol.file.allow=always", "submodule", "-q", "add", str(inner), "data")
    commit_all(folder)
    return folder


def safecrlf(folder):
    """Git refuses to add a file with the line ends that an agent writes."""
    commit_all(write(folder, {name: text.replace("\n", "\r\n") for name, text in FILES.items()}))
    git(folder, "config", "core.autocrlf", "true")
    git(folder, "config", "core.safecrlf", "true")
    git(folder, "add", "--renormalize", ".")
    commit_all(folder)
    return folder


KINDS = (subfolder, partial, sparse, partial_and_sparse, encrypted, lfs, submodule, safecrlf)
