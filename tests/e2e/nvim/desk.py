"""A user's setup: a project with a failing test, a scripted model, and Neovim with the plugin."""

import contextlib
import os
import re
import subprocess

import psutil

from tests.e2e.nvim.editor import PATIENCE_SECONDS, Editor
from tests.support import programs
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import use

PLUGIN = programs.ROOT / "ralph_server" / "nvim"
HELP = PLUGIN / "doc" / "ralph_server.txt"
MANUAL = programs.ROOT / "docs" / "neovim.md"
VERSIONS = re.findall(
    r"\d[\d.]+", re.search(r"NVIM_VERSIONS :=.*", (programs.ROOT / "make/nvim.mk").read_text())[0]
)

BROKEN = "def double(n):\n    return n\n"
HALF_FIXED = "def double(n):\n    return n + 1\n"
FIXED = "def double(n):\n    return 2 * n\n"
TESTS = """\
import unittest

from calc import double


class DoubleTest(unittest.TestCase):
    def test_one(self):
        self.assertEqual(double(1), 2)

    def test_five(self):
        self.assertEqual(double(5), 10)
"""
WEAKENED = TESTS.replace("double(5), 10", "double(5), 6")
# With no bytecode, an edit of the same size within one second is still seen.
CHECK = "python -B -m unittest -q"
GOAL = f':Ralph goal fix double --verify "{CHECK}"'
ONLY_AGENT = "vim.g.ralph_server = { settings = { agent = 'openai/scripted' } }"
# With an empty list, a goal that gives no check starts with none, and is not offered one.
SETTINGS = ONLY_AGENT.replace("' }", "', verify = { commands = {} } }")


def write(content, path="calc.py"):
    return use("write_file", path=path, content=content)


def snippet(holding):
    """The Lua block of the manual or the help that holds this text."""
    blocks = re.findall(r"```lua\n(.*?)```", MANUAL.read_text(), re.S)
    blocks += re.findall(r">lua\n(.*?)^<", HELP.read_text(), re.S | re.M)
    (block,) = (block for block in blocks if holding in block)
    return block


class Desk:
    def __init__(self, program, folder, home):
        self.program = program
        self.folder = folder
        self.home = home
        self._editors = []
        self._closing = contextlib.ExitStack()
        (folder / "calc.py").write_text(BROKEN)
        (folder / "test_calc.py").write_text(TESTS)

    def script(self, *steps, **options):
        model = self._closing.enter_context(ScriptedModel(*steps, **options))
        os.environ.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY="scripted-key")
        return model

    def open(self, *files, init=SETTINGS, plugin=PLUGIN):
        load = f"vim.opt.runtimepath:append([[{plugin}]])" if plugin else ""
        (self.home / "init.lua").write_text(f"{load}\n{init}\n")
        command = [self.program, "--embed", "-ni", "NONE", "-u", self.home / "init.lua", *files]
        self._editors.append(editor := Editor(command, self.folder))
        return editor

    def read(self, name):
        return (self.folder / name).read_text()

    def git(self, *words):
        return subprocess.check_output(["git", *words], cwd=self.folder, text=True)

    def commit(self):
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.com")
        self.git("add", ".")
        self.git("commit", "-qm", "Start")

    def log(self):
        """The run's log as the terminal prints it."""
        return subprocess.check_output(["ralph-server", "log"], cwd=self.folder, text=True)

    def servers(self, editor):
        children = psutil.Process(editor.process.pid).children()
        return [child for child in children if "serve" in child.cmdline()]

    def quit(self, editor, command=":qa"):
        """Quit, and wait for the server, which outlives Neovim by a moment."""
        servers = self.servers(editor)
        editor.quit(command)
        editor.until(lambda: not any(map(_is_alive, servers)))

    def close(self):
        with self._closing:
            for editor in self._editors:
                if editor.process.poll() is None:
                    servers = self.servers(editor)
                    editor.process.kill()
                    editor.process.wait(PATIENCE_SECONDS)
                    for server in servers:
                        with contextlib.suppress(psutil.NoSuchProcess):
                            server.terminate()


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
