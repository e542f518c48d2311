"""A project whose main branch moves while a run works on it."""

import shlex

from tests.support.scenario import CLAIM, UNITTEST, git, write

ADD = "def add(a, b):\n    return a + b\n"
DOUBLE = "\n\ndef double(a):\n    return add(a, a)\n"
NEGATE = "\n\ndef negate(a):\n    return -a\n"


def case(name, check):
    head = "import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n"
    return f"{head}    def test_{name}(self):\n        self.assertTrue({check})\n"


BASE = {
    ".gitignore": "__pycache__/\n",
    "calc.py": ADD,
    "test_add.py": case("add", "calc.add(2, 3) == 5"),
    "notes.txt": "one\ntwo\nthree\n",
}
WORK = {"calc.py": ADD + DOUBLE, "test_double.py": case("double", "calc.double(4) == 8")}
THEIRS = {"calc.py": ADD + NEGATE, "test_negate.py": case("negate", "calc.negate(4) == -4")}
BOTH = {"calc.py": ADD + NEGATE + DOUBLE}


def writing(files):
    return "; ".join(f"printf %s {shlex.quote(text)} > {name}" for name, text in files.items())


def claiming(files):
    return f"{writing(files)}; {CLAIM}"


def agent_for(shell_agent, *merging, work=WORK):
    """Does the work in a run's round 1. A merge's own calls begin at its round 2."""
    return shell_agent(claiming(work), *merging or ["exit 1"])


def play(repo, agent, check=UNITTEST, **spec):
    status = repo.play(agent, check, objective="Add double", **{"worktree": True, **spec})
    assert status.state == "complete", status.detail
    return status


def commit(repo, files, message="Move on"):
    git(write(repo.path, files), "add", "-A")
    git(repo.path, "commit", "-qm", message)


def tip(repo, name):
    return git(repo.path, "rev-parse", name).strip()


def branches(repo):
    return git(repo.path, "branch", "--format=%(refname:short)").split()
