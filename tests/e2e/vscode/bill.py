"""Goals and model steps for the demo's project, in which two of three tests fail."""

import subprocess

from ralph_server.demo import project
from tests.support.model.demo import DEMO_STEPS
from tests.support.model.steps import use

CHECK = "python3 -m unittest"
OBJECTIVE = "Split a bill without losing a cent"
GOAL = f'/goal {OBJECTIVE} --verify "{CHECK}"'
ORIGINAL = project.FILES["bill.py"]

READ, WRONG_FIX, FALSE_CLAIM, RIGHT_FIX, CLAIM = DEMO_STEPS
FIX = (WRONG_FIX, RIGHT_FIX, CLAIM)
"""All in one round."""


def write(path, content):
    return use("write_file", path=path, content=content)


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True)


def commit_all(folder):
    git(folder, "init", "-q", "-b", "main")
    git(folder, "config", "user.name", "Test")
    git(folder, "config", "user.email", "test@example.com")
    (folder / ".gitignore").write_text("__pycache__\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "-m", "Start")
