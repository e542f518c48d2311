"""Which shell wrappers are taken off a command before the user's rules see it."""

import shutil

import pytest

from ralph_server.agents.actions import bare


@pytest.mark.parametrize("shell", ["bash", "/bin/sh", "/usr/bin/zsh", "/nix/store/x/bin/zsh"])
def test_a_system_shell_or_the_users_own_is_taken_off(shell, monkeypatch):
    monkeypatch.setenv("SHELL", "/nix/store/x/bin/zsh")

    assert bare(f"{shell} -lc 'pytest -q'") == "pytest -q"


def test_the_shell_on_path_is_taken_off():
    assert bare(f"{shutil.which('sh')} -c 'pytest -q'") == "pytest -q"


@pytest.mark.parametrize(
    "command",
    ["./bash -lc pytest", "/bin/python -c pytest", "bash -lc pytest more", "bash -lc 'pytest"],
)
def test_anything_else_is_shown_whole(command):
    assert bare(command) == command
