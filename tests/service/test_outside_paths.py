"""A worktree whose tests load something from beside the repository."""

from pathlib import Path

import pytest

from tests.support import repositories
from tests.support.scenario import (
    CALC,
    CLAIM,
    FIX,
    PYTEST,
    Project,
    cli,
    commit_all,
    ending,
    git,
    write,
)

USES = "\n\ndef test_rate():\n    assert RATE\n"
HELPER = f"from helper import RATE{USES}"
SETTINGS = CALC["pyproject.toml"].replace('["."]', '[".", "../shared"]')
WAYS = {
    "a setting": (PYTEST, {"pyproject.toml": SETTINGS, "tests/test_rate.py": HELPER}),
    "the check": (f"PYTHONPATH=../shared {PYTEST}", {"tests/test_rate.py": HELPER}),
    "the parent on the path": (
        f"PYTHONPATH=.. {PYTEST}",
        {"tests/test_rate.py": f"from shared.helper import RATE{USES}"},
    ),
    "a computed path": (
        PYTEST,
        {
            "tests/test_rate.py": "import sys, pathlib\n"
            f"sys.path.append(str(pathlib.Path(__file__).parents[2] / 'shared'))\n{HELPER}"
        },
    ),
    "a data file": (
        PYTEST,
        {"tests/test_rate.py": "def test_rate():\n    assert open('../shared/helper.py').read()\n"},
    ),
    "a link": (PYTEST, {"tests/test_rate.py": f"from common.helper import RATE{USES}"}),
    "node": ("node tests/rate.js", {"tests/rate.js": "require('../../shared/rate')\n"}),
    "a script": ("sh ../shared/check.sh", {}),
}


@pytest.fixture
def project(calc, tmp_path):
    repositories.identify()
    write(tmp_path / "shared", {"helper.py": "RATE = 1\n", "rate.js": "", "check.sh": ""})
    return calc


@pytest.mark.parametrize("way", WAYS)
def test_it_is_refused_before_any_spend(project, shell_agent, tmp_path, way):
    check, files = WAYS[way]
    if way == "a link":
        (project.path / "common").symlink_to("../shared")
    commit_all(write(project.path, files))
    agent = shell_agent(f"{FIX}; {CLAIM}")
    status = project.play(agent, check, worktree=True, maxIterations=1)
    assert (ending(status), agent.calls) == (("failed", "check_error"), [])
    assert f"needs {tmp_path / 'shared'}" in status.detail
    assert "resume" not in cli(project.path, "status").stdout
    assert (Path(status.workdir).exists(), git(project.path, "branch", "-l", "ralph/*")) == (
        False,
        "",
    )


def test_a_module_that_the_goal_is_to_write_is_no_reason_to_refuse(project, shell_agent):
    files = {"pyproject.toml": SETTINGS, "tests/test_rate.py": f"from rates import RATE{USES}"}
    commit_all(write(project.path, files))
    agent = shell_agent(f"{FIX}; echo RATE = 1 > rates.py; {CLAIM}")
    assert project.play(agent, PYTEST, worktree=True).verified


def test_a_neighbour_that_only_has_the_missing_name_is_no_reason_to_refuse(project, shell_agent):
    commit_all(write(project.path, {"tests/test_rate.py": f"from shared import RATE{USES}"}))
    agent = shell_agent(f"{FIX}; echo RATE = 1 > shared.py; {CLAIM}")
    assert project.play(agent, PYTEST, worktree=True).verified


def test_a_sibling_inside_the_repository_is_in_the_worktree(project, shell_agent, tmp_path):
    top = write(tmp_path / "top", {"shared/helper.py": "RATE = 1\n"})
    write(top / "calc", CALC | WAYS["a setting"][1])
    commit_all(top)
    assert (
        Project(top / "calc").play(shell_agent(f"{FIX}; {CLAIM}"), PYTEST, worktree=True).verified
    )
