import os

from ralph_server.host.worktrees import creation
from tests.support.scenario import git


async def nothing(worktree):
    pass


async def create(workspace, title="Fix it", prepare=nothing):
    return await creation.create(workspace, title, ["__pycache__/"], prepare)


def files(folder):
    found = (p for p in folder.rglob("*") if ".git" not in p.parts)
    return {
        str(p.relative_to(folder)): os.readlink(p)
        if p.is_symlink()
        else (p.read_bytes(), p.stat().st_mode)
        for p in found
        if p.is_symlink() or p.is_file()
    }


def users_side(repo):
    """All that is the user's in git, and their files."""
    refs = [x for x in git(repo, "for-each-ref").splitlines() if "heads/ralph/" not in x]
    own = [(repo / ".git" / name).read_bytes() for name in ("HEAD", "index", "config")]
    return refs, own, files(repo)


def status(folder):
    return git(folder, "--no-optional-locks", "status", "--porcelain", "-uall").splitlines()


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path
