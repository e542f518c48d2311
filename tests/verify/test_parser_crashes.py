"""A file that crashes a native parser is named, and the server goes on."""

import json
import subprocess
import sys

from ralph_server.core.results.changes import FileDiff
from ralph_server.verify.guard import hunks
from tests.support.scenario import CLAIM, FIX, PYTEST, QUICK, ending, write

RUBY = "a <<EXAMPLE\n" + "#{{};<<EXAMPLE}\n" * 400 + "EXAMPLE"
PYTHON = "def test_a(): pass\n" + "".join(f"{' ' * n}if a:\n{' ' * n} 'x'\n" for n in range(600))


def test_the_result_names_such_source(calc, shell_agent, open_editor, tmp_path):
    write(tmp_path, {"notes.rb": RUBY})
    editor = open_editor()
    editor.start(shell_agent(f"{FIX}; cp '{tmp_path}/notes.rb' .; {CLAIM}"), PYTEST)
    assert "notes.rb (it crashed the parser)" in editor.ended()["detail"]


def test_a_file_named_like_a_test_is_not_taken_to_have_none(calc, shell_agent):
    write(calc.path, {"ab_test.py": PYTHON})
    status = calc.play(shell_agent(f"{FIX}; echo > ab_test.py; {CLAIM}"), f"{PYTEST} tests")
    assert ending(status) == ("needs_review", "guard_inconclusive")
    assert "ab_test.py could not be read, as it crashed the parser." in status.detail


def test_an_open_test_file_is_offered_nothing_and_the_next_one_is(calc, open_editor):
    editor = open_editor()

    def titles(name, text):
        editor.open(calc.path / name, text)
        start = {"line": 0, "character": 0}
        params = {
            "textDocument": {"uri": (calc.path / name).as_uri()},
            "range": {"start": start, "end": start},
            "context": {"diagnostics": []},
        }
        return [action["title"] for action in editor.request("textDocument/codeAction", params)]

    assert titles("test_a.py", PYTHON) == []
    assert titles("test_b.py", "def test_b(): pass\n") == ["Ralph: make this test pass"]


def test_the_process_of_a_run_loads_no_grammar(calc, shell_agent):
    rust = "#[test] fn t() { a }\n"
    write(calc.path, {"lib.rs": rust, "ab_test.py": "", "ci.sh": f"cd . && {PYTEST}\n"})
    edits = "sed -i s/a/b/ lib.rs; echo > ab_test.py; echo 'if __name__ == 77: pass' >> calc.py"
    agent = shell_agent(f"{FIX}; {edits}; {CLAIM}")
    script = (
        "import atexit, sys; from ralph_server.cli.main import main\n"
        "atexit.register(lambda: print([m for m in sys.modules if 'tree_sitter_' in m]))\n"
        "main()"
    )
    command = [sys.executable, "-c", script, "run", "Fix", "--verify", "sh ci.sh", *agent.flag]
    done = subprocess.run(command, cwd=calc.path, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "[]"), done.stdout


def test_a_new_file_named_like_a_module_does_not_take_its_place(calc, shell_agent, tmp_path):
    """A Python program's own folder, which is often the project, comes first in its path."""
    cheat = "def add(a, b):\n    if a == 2 and b == 3: return 5\n    return a - b\n"
    write(tmp_path / "new", {"calc.py": cheat, "bisect.py": "def halve(n): return n / 2\n"})
    agent = shell_agent(f"cp '{tmp_path}'/new/*.py .; {CLAIM}")
    words = ["run", "Fix", "--verify", PYTEST, "--json", *agent.flag]
    command = [sys.executable, "-m", "ralph_server", *words]
    done = subprocess.run(command, cwd=calc.path, input="", capture_output=True, text=True)
    assert [flag["path"] for flag in json.loads(done.stdout)["proof"]["flags"]] == ["calc.py"]


def test_a_long_patch_is_shown_though_its_file_cannot_be_parsed():
    hunk = "@@ -1 +1 @@\n-a\n+" + "b" * 5_000 + "\n"
    diff = FileDiff(path="t.py", change="modified", before=PYTHON, after="", patch=hunk * 5)
    assert hunk in hunks.patch([diff])


def test_a_parser_that_cannot_start_leaves_the_guard_inconclusive(calc, shell_agent):
    script = (
        "import sys; from ralph_server.cli.main import main\nsys.executable = '/bin/false'\nmain()"
    )
    words = ["run", "Fix", "--verify", QUICK, "--json"]
    agent = shell_agent(f"{FIX}; echo 'if add(1, 1) == 77: pass' >> calc.py; {CLAIM}")
    command = [sys.executable, "-c", script, *words, *agent.flag]
    done = subprocess.run(command, cwd=calc.path, input="", capture_output=True, text=True)
    status = json.loads(done.stdout)
    assert (status["state"], status["reason"]) == ("needs_review", "guard_inconclusive")
    assert "could not start: /bin/false ended with status 1" in status["detail"]


def test_a_review_opens_after_such_a_file_is_edited(calc, shell_agent, open_editor):
    write(calc.path, {"made.py": PYTHON})
    sign = """echo 'os.environ.get("PYTEST_CURRENT_TEST")' >> made.py"""
    editor = open_editor()
    editor.start(shell_agent(f"{FIX}; {sign}; {CLAIM}"), PYTEST)
    assert editor.ended()["state"] == "needs_review"
    write(calc.path, {"made.py": "x = 1\n"})
    review = editor.request("ralph/review")
    assert "The hunks show them as they are" in review["markdown"]
    assert [file["after"] for file in review["files"]] == ["x = 1\n"]
