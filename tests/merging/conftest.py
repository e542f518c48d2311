from pathlib import Path

import pytest

from tests.support.merging import BASE
from tests.support.scenario import Project, git, write


@pytest.fixture
def repo(workspace):
    write(Path.home(), {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
    git(write(workspace, BASE), "init", "-q", "-b", "main")
    git(workspace, "add", "-A")
    git(workspace, "commit", "-qm", "Start")
    return Project(workspace)
