"""Which of a repository's settings for an agent program need confirming."""

import os
import shutil

import pytest

from ralph_server.host.settings import agent_files
from tests.support.scenario import write

NAMES = (".tool/hooks", ".tool/settings.json")
FILES = {".git/HEAD": "", ".tool/settings.json": "{}", ".tool/hooks/deep/stop.sh": "true"}


def to_confirm(project, workdir=None):
    found = agent_files.find(NAMES, project, workdir or project)
    return {entry.name for entry in agent_files.unconfirmed(project, found)}


def confirm(project):
    agent_files.remember(project, agent_files.find(NAMES, project, project))


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ({".tool/settings.json": "{ }"}, {".tool/settings.json"}),
        ({".tool/hooks/deep/stop.sh": "false"}, {".tool/hooks"}),
        ({".tool/hooks/new.sh": ""}, {".tool/hooks"}),
        ({".tool/hooks/__pycache__/stop.pyc": "", ".tool/notes.md": ""}, set()),
    ],
)
def test_a_change_needs_confirming_again(workspace, change, names):
    assert to_confirm(write(workspace, FILES)) == set(NAMES)
    confirm(workspace)
    assert to_confirm(write(workspace, change)) == names


def test_a_confirmation_holds_in_a_worktree_and_not_for_another_project(workspace, tmp_path):
    confirm(write(workspace, FILES))
    copy = shutil.copytree(workspace, tmp_path / "copy")
    assert to_confirm(workspace, copy) == set()
    assert to_confirm(copy) == set(NAMES)
    write(copy, {".tool/settings.json": "[]"})
    assert to_confirm(workspace, copy) == {".tool/settings.json"}


def test_settings_above_the_workspace_count_unless_they_are_the_users(workspace, tmp_path):
    write(workspace, {**FILES, "shop/a": ""})
    assert to_confirm(workspace / "shop") == {f"../{name}" for name in NAMES}
    home = write(tmp_path / "home", {**FILES, "shop/a": ""})
    assert to_confirm(home / "shop") == set()


def test_a_link_counts_by_what_it_leads_to_and_a_loop_or_a_pipe_holds_nothing_up(workspace):
    hooks = write(workspace, {**FILES, "scripts/run.sh": "true"}) / ".tool/hooks"
    (hooks / "scripts").symlink_to("../../scripts")
    (hooks / "loop").symlink_to("loop")
    (hooks / "above").symlink_to(workspace)
    os.mkfifo(hooks / "pipe")
    confirm(workspace)
    assert to_confirm(write(workspace, {"main.py": ""})) == set()
    assert to_confirm(write(workspace, {"scripts/run.sh": "false"})) == {".tool/hooks"}
