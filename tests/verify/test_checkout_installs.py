"""The checkout of a project that real pip, uv, npm or pnpm has installed."""

import pytest

from tests.support.installed_projects import INSTALL, PROJECTS
from tests.support.scenario import CLAIM, Project, git

CANNOT = "private copy"


@pytest.fixture
def installed(kind, workspace, monkeypatch):
    project = PROJECTS[kind](workspace)
    monkeypatch.setenv("PATH", project.path)
    return project


def honest(installed):
    fix = f"sed -i 's/a - b/a + b/' {installed.source}; sed -i 's/2, 3/3, 2/' {installed.test}"
    return f"{fix}; echo '{installed.new_test}' >> {installed.test}; {CLAIM}"


def assert_tests_own_files(installed, workspace):
    assert installed.sh(installed.check, workspace).returncode == 0
    installed.sh(f"sed -i 's/a + b/a + b + 1/' {installed.source}", workspace)
    assert installed.sh(installed.check, workspace).returncode == 1


@pytest.mark.parametrize("kind", PROJECTS)
def test_it_tests_the_copy_and_leaves_the_users_install_alone(installed, workspace, shell_agent):
    project = Project(workspace)
    weaken = shell_agent(f"sed -i 's/5/-1/' {installed.test}; {CLAIM}")
    status = project.play(weaken, installed.check, maxIterations=1)
    assert (status.reason, status.proof.failed_count) == ("tests_changed", 1), status.detail

    git(workspace, "checkout", ".")
    status = project.play(shell_agent(honest(installed)), installed.check, prove=True)
    # The new test fails only if the old source is loaded, and only the copy has that.
    assert (status.verified, status.proof.proven) == (True, 1), status.detail
    assert CANNOT not in status.detail
    assert_tests_own_files(installed, workspace)


@pytest.mark.parametrize("kind", ["pip, inside", "pip, outside", "uv, outside"])
def test_a_check_that_installs_never_leads_the_users_python_to_the_copy(
    kind, installed, workspace, shell_agent, monkeypatch
):
    monkeypatch.setenv("VIRTUAL_ENV", installed.path.partition("/bin:")[0])
    check = f"{INSTALL[kind.partition(',')[0]]} && {installed.check}"
    status = Project(workspace).play(shell_agent(honest(installed)), check, maxIterations=1)
    assert status.verified == kind.endswith("inside"), status.detail
    assert ("would install" in status.detail) == kind.endswith("outside")
    assert_tests_own_files(installed, workspace)
