"""Jobs in a real terminal."""

import os
import pty
import re
import select
import subprocess

from tests.support.jobs import SUITE, planned
from tests.support.model.steps import claim, use
from tests.support.scenario import PATIENCE, cli
from tests.support.warm import RALPH


def test_a_prompt_is_answered_here_after_one_was_answered_elsewhere(tmp_path, scripted):
    project = planned(tmp_path / "p", "a")
    model = scripted(use("run", command="touch a.txt"), use("run", command="touch b.txt"), claim())
    words = ["run", "--file", "PLAN.md", "--jobs", "2", "--verify", SUITE, "-a", "openai/m"]
    ours, theirs = pty.openpty()
    streams, screen = dict.fromkeys(("stdin", "stdout", "stderr"), theirs), bytearray()

    def wait_for(text, times=1):
        while screen.count(text.encode()) < times:
            assert select.select([ours], [], [], PATIENCE)[0], screen.decode()
            screen.extend(os.read(ours, 4096))

    command, env = [*RALPH, *words, "--base-url", model.url], {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, cwd=project.path, env=env, **streams) as process:
        try:
            wait_for("[3] no? ")
            cli(project.path, *project.status().needs_you[0].steps[0].command.split()[1:])
            wait_for("[3] no? ", 2)
            os.write(ours, b"1\n")
            wait_for("Complete, ")
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert not re.search(r"\?25l\r\x1b\[2K\x1b\[1A", screen.decode()), "a line of the log is erased"
    assert "item-a asks to run touch b.txt" in screen.decode()
    assert "  item-a: needs permission" in screen.decode()
