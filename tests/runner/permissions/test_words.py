"""A command that is called harmless gives its program the words that were judged."""

import random
import subprocess

import pytest

from ralph_server.core.base import shell
from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.runner.agent.permissions.commands import CommandRules, question_about
from tests.support.scenario import write

PLAIN = ["a", "b", "c.py", "d/", "é", " ", " ", " ", "*", "'a b'", '"a b"', "''", "\\ ", "."]
SIGNS = [*"'\"\\$~#{},[]?!=:^%;&|()<\t\n\xa0", "\\\\", '"a$"', '"$a"', '"\\$"', "$'a'", " 2>&1"]
# The shell finds no program, and in place of `ls` it has one that prints its words to the test.
# That one first waits for the stage before it to end.
PROBE = r"""PATH=/nonexistent; exec 3>&1; ls() { read -r _; printf '%s\0' "$@" >&3; }; """


@pytest.mark.parametrize("program", ["bash", "sh"])
def test_the_words_of_a_harmless_command_are_those_that_a_real_shell_gives(tmp_path, program):
    files = ["a", "ab", "a b", "c.py", "d/a", "d/.b", "é", "[a]", "a*", ".b"]
    place = Place(write(tmp_path, dict.fromkeys(files, "")), tmp_path)
    terms, chance, compared = CommandRules([], [], frozenset(), place), random.Random(13), 0
    for _ in range(2_500):
        pieces = chance.choices(PLAIN * 2 + SIGNS, k=chance.randint(1, 8))
        command = "ls first " + "".join(pieces) + chance.choice(["", " 2>&1 | ls second"])
        if question_about(command, terms) is not None:
            continue
        stages = shell.read(command).stages
        judged = [argument for words in stages for argument in place.arguments(words[1:])]
        argv = [program, "-c", PROBE + command]
        ran = subprocess.run(argv, cwd=tmp_path, input=b"", capture_output=True)
        given = ran.stdout.decode().split("\0")[:-1]
        # The order of a glob's matches is the locale's.
        assert (sorted(given), ran.stderr) == (sorted(judged), b""), command
        compared += 1
    assert 500 < compared < 2_000
