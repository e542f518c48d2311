"""What the guard reads from a check's command line, and from the tasks behind it."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_server.ecosystems.languages import make
from ralph_server.verify.check_command import Tree, is_one_command, simple_commands
from tests.support.scenario import write

MAKEFILE = """\
TOOL ?= ruff
TOOL ?= other
FLAGS := -q
FLAGS += -x
.PHONY: all lint test
all: lint test  # Everything.
lint: ; @$(TOOL) check .
test: lint
\t# The quick ones first.
\tpytest ${FLAGS} \\
\t\t-k "$$HOME"

# Then the rest.
\t+true
"""


@pytest.mark.parametrize("targets", [[], ["test"], ["lint", "all"]])
def test_the_commands_behind_a_target_are_those_that_make_prints(tmp_path, targets):
    (tmp_path / "Makefile").write_text(MAKEFILE)
    printed = subprocess.check_output(["make", "-ns", *targets], cwd=tmp_path, text=True)
    lines = [line.split() for line in printed.replace("\\\n", "").splitlines() if line[0] != "#"]
    read_task = make.ECOSYSTEM.programs.task_readers["make"]
    task = read_task(["make", *targets], ".", {"Makefile": MAKEFILE.encode()})
    assert [command.split() for command in task.commands] == lines


@pytest.mark.parametrize(
    ("command", "lints_only"),
    [
        ("cd api && ruff check . && uv run --extra x mypy .", True),
        ("# Types.\nnpx tsc --noEmit", True),
        ("make lint", True),
        ("ruff check . && pytest", False),
        ("mypy . && uv run --extra mypy pytest", False),
        ("echo done", False),
    ],
)
def test_a_lone_linter_is_recognised(command, lints_only):
    assert Tree("/project", (), {}).read(command).lints_only == lints_only


@pytest.mark.parametrize(
    ("command", "is_one"),
    [
        ("cd api && mvn test | tail", True),
        ("npm test", True),
        ("sh one.sh", True),
        ("mvn test && mypy", False),
        ("make test", False),
        ("sh two.sh", False),
    ],
)
def test_commands_are_counted_behind_tasks_and_scripts(tmp_path, command, is_one):
    scripts = json.dumps({"scripts": {"test": "ava"}})
    files = {"one.sh": "#!/bin/sh\nset -e\nctest\n", "two.sh": "ctest\nsh one.sh\n"}
    write(tmp_path, files | {"Makefile": MAKEFILE, "package.json": scripts})
    assert is_one_command(command, tmp_path) == is_one


PIECES = [*MAKEFILE.split(" "), *"\n\t:=$()'\"#;&|\\%", "make", "cd", "-C", "-f", "A = $(A)$(A)\n"]
JUMBLE = st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join)


@given(JUMBLE, JUMBLE)
def test_any_jumble_can_be_read(command, makefile):
    texts = {"Makefile": f"{MAKEFILE}{makefile}".encode(), "package.json": makefile.encode()}
    for check in (command, "make", f"make {command}", "npm test"):
        assert Tree("/project", texts, texts).read(check).scripts <= texts.keys()


@pytest.mark.parametrize(
    ("script", "programs"),
    [
        ("pytest >log -q 2>&1 tests", ["pytest -q tests"]),
        ("while a; do b; done; case $1 in x) c;; esac", ["a", "b", "c"]),
        ("! grep -q 'x y' a.py", ["grep -q x y a.py"]),
        ("diff - <(sh want.sh) # sh other.sh", ["diff -", "sh want.sh"]),
        ("pytest == x && y =~ z $ w", ["pytest == x", "y =~ z $ w"]),
        ("pytest $(ls tests) a`b c` && x", ["pytest $(ls tests) a`b c`", "ls tests", "b c", "x"]),
        ("X=`sh ci.sh`", ["sh ci.sh"]),
        ("bash <<END\npytest -x\nEND\n", ["bash", "pytest -x"]),
        ("sh ci.sh; if (", ["sh ci.sh"]),
    ],
)
def test_a_script_s_programs_are_told_from_its_syntax(script, programs):
    assert [" ".join(words) for words in simple_commands(script)] == programs


def test_a_pipeline_that_does_not_end_is_read_up_to_the_limit():
    assert list(simple_commands("a |\n" * 50_000)) == [["a"]] * 1_001
