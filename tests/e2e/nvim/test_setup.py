"""Installing and configuring: the manual's snippets, health, help and completion."""

import re
import shutil
import subprocess

import pytest

from ralph_server.agents.registry import BACKENDS
from ralph_server.core.settings.flows import FLOWS
from ralph_server.service.input.flags import FLAGS, PLAN_FLAGS, RESUME_FLAGS, VERIFY_FLAGS
from tests.e2e.nvim.desk import CHECK, FIXED, MANUAL, PLUGIN, SETTINGS, snippet, write
from tests.support import programs
from tests.support.model.steps import claim


@pytest.mark.every_neovim
def test_the_manuals_plain_lsp_configuration_runs_a_goal(desk):
    desk.script(write(FIXED), claim())
    subprocess.run(["git", "init", "-q"], cwd=desk.folder, check=True)
    nvim = desk.open("calc.py", init=snippet("vim.lsp.config"), plugin=None)
    assert nvim.lua("return vim.fn.exists(':Ralph')") == 0
    nvim.until(lambda: nvim.lua("return #vim.lsp.get_clients()"))

    nvim.type(f':Goal fix double --agent openai/scripted --verify "{CHECK}"')
    nvim.sees("Complete, verified")
    assert desk.read("calc.py") == FIXED
    nvim.sees("return 2 * n")


@pytest.mark.every_neovim
def test_the_manuals_install_snippet_gives_the_command_help_and_health(desk):
    nvim = desk.open(init=f"{snippet('nvim-path')}\n{SETTINGS}", plugin=None)
    nvim.type(":help :Ralph-undo")
    nvim.sees("ralph_server.txt", ":Ralph undo [round]")

    nvim.type(":silent checkhealth ralph_server")
    nvim.sees("speaks protocol 1", "OK Agent: openai/scripted")
    assert not re.search("ERROR|WARNING", "\n".join(nvim.lines()))


def test_the_help_has_current_tags_and_every_subcommand_and_map(desk):
    copy = shutil.copytree(PLUGIN / "doc", desk.home / "doc", ignore=shutil.ignore_patterns("tags"))
    nvim = desk.open()
    nvim.lua("vim.cmd.helptags(...)", str(copy))
    tags = (PLUGIN / "doc" / "tags").read_text()
    assert tags == (copy / "tags").read_text(), "Run: make nvim-tags"

    for name in nvim.completions("Ralph "):
        assert f":Ralph-{name}\t" in tags
    named = set(re.findall(r":Ralph (\w+)", MANUAL.read_text()))
    assert named <= set(nvim.completions("Ralph "))
    maps = re.findall(r"<Plug>\(ralph-\S+", nvim.lua("return vim.fn.execute('nmap')"))
    assert "<Plug>(ralph-menu)" in maps
    assert [keys for keys in maps if f"{keys}\t" not in tags] == []


@pytest.mark.every_neovim
def test_completion_is_in_step_with_the_server(desk):
    (desk.folder / "Makefile").write_text("test:\n\ttrue\n")
    nvim = desk.open()

    def long_names(flags):
        return sorted(name for flag in flags for name in flag.names if name.startswith("--"))

    assert nvim.completions("Ralph st") == ["start", "status", "steer", "step"]
    assert nvim.completions("Ralph goal fix it --") == long_names(FLAGS)
    assert nvim.completions("Ralph resume -") == sorted([*long_names(RESUME_FLAGS), "--run"])
    assert nvim.completions("Ralph plan x --") == long_names(PLAN_FLAGS)
    assert nvim.completions("Ralph verify main --") == long_names(VERIFY_FLAGS)
    assert nvim.completions("Ralph accept ") == ["--item", "--run"]
    assert nvim.completions("Ralph goal x -f ") == sorted(FLOWS)
    agents = nvim.completions("Ralph goal x --agent ")
    assert [agent.rstrip("/") for agent in agents] == sorted(BACKENDS)
    assert nvim.completions("Ralph goal --file ca") == ["calc.py"]
    assert desk.servers(nvim) == []
    nvim.until(lambda: '"make test"' in nvim.completions("Ralph goal x --verify ma"))


def test_a_missing_server_gets_an_install_hint_that_names_the_clone(desk):
    nvim = desk.open(init="require('ralph_server').setup({ cmd = { 'no-such-server' } })")
    nvim.type(":Ralph goal fix it")
    nvim.sees("Cannot find the program no-such-server", "pipx install")

    nvim.type(":silent checkhealth ralph_server")
    nvim.sees("ERROR Cannot find the program no-such-server")
    nvim.loses_sight_of("╭ Ralph")
    assert f"pipx install '{programs.ROOT}'" in "\n".join(nvim.lines())


def test_a_wrong_option_a_wrong_setting_and_a_wrong_program_are_named(desk):
    nvim = desk.open(init="vim.g.ralph_server = { agent = 'claude' }")
    nvim.type(":Ralph status")
    nvim.sees("vim.g.ralph_server.agent is not an option")

    nvim.type(":lua vim.g.ralph_server = { cmd = { 'ralph-server', 'sevre' } }")
    nvim.type(":Ralph status")
    nvim.sees("the server stopped (exit code 2)")

    nvim.type(":lua vim.g.ralph_server = { settings = { maxTurn = 2 } }")
    nvim.type(":Ralph goal fix it")
    nvim.sees("maxTurn: unknown field", "vim.g.ralph_server.settings", "edit the line")

    nvim.type(":lua vim.g.ralph_server = nil")
    nvim.type(":Ralph goal fix it")
    nvim.sees("agent: none was given")
