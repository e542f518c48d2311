"""Tests that the agent never sees, and that its work must pass."""

import gzip

import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.host.storage import places
from tests.support import repositories, sandbox
from tests.support.scenario import (
    CLAIM,
    FIX,
    PYTEST,
    QUICK,
    WHY,
    cli,
    commit_all,
    ending,
    git,
    write,
)

SECRET = "zq81"
HIDDEN = (
    "import pytest\nfrom calc import add\n\n\n"
    f"@pytest.mark.parametrize('a', [-7], ids=['{SECRET}'])\n"
    f"def test_negative(a):\n    print('{SECRET}')\n    assert add(a, 1) == -6, '{SECRET}'\n\n\n"
    "def test_large():\n    assert add(100, 1) == 101\n"
)
FILE = "tests/test_more.py"
NEGATIVE = f"{FILE}::test_negative"
HALF = "printf 'def add(a, b):\\n    return abs(a) + b\\n' > calc.py"


@pytest.fixture
def hidden(tmp_path):
    return write(tmp_path / "hidden", {FILE: HIDDEN})


def holding_secret(*folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if SECRET.encode() in unpacked(path.read_bytes())]


def unpacked(content):
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def test_the_agent_gets_rounds_and_only_the_names_until_they_pass(calc, shell_agent, hidden):
    agent = shell_agent(f"{HALF}; {CLAIM}", CLAIM, f"{FIX}; {CLAIM}")

    status = calc.play(agent, PYTEST, hiddenTests=str(hidden))

    assert (ending(status), agent.calls) == (("complete", None), [1, 2, 3])
    assert (status.proof.hidden.passed, status.proof.hidden.total) == (2, 2)
    assert "all 2 hidden tests pass" in status.summary
    assert NEGATIVE in agent.prompt(2)
    assert "test_large" not in agent.prompt(2)
    assert holding_secret(agent.folder, calc.path, places.state_dir()) == []
    assert list(calc.diff()) == ["calc.py"]
    blob = git(hidden, "hash-object", FILE).strip()
    assert list(places.state_dir().rglob(blob[2:])) == []


def test_a_recheck_judges_them_too(calc, shell_agent, hidden):
    once = {"maxIterations": 1, "maxTurns": 1, "hiddenTests": str(hidden)}
    status = calc.play(shell_agent(f"{HALF}; {CLAIM}"), PYTEST, **once)
    assert (status.state, status.proof.hidden.failed) == ("budget_limited", [NEGATIVE])
    assert NEGATIVE in status.detail

    status = calc.recheck()

    assert ending(status) == ("failed", "checks_failed")
    assert NEGATIVE in status.detail


def test_verify_holds_a_branch_to_them(calc, hidden):
    repositories.identify()
    commit_all(calc.path)
    write(calc.path, {"calc.py": "def add(a, b):\n    return abs(a) + b\n"})

    done = cli(calc.path, "verify", "--base", "HEAD", "--verify", PYTEST, "--hidden-tests", hidden)

    assert done.returncode == 1
    assert NEGATIVE in done.stdout
    assert SECRET not in done.stdout + done.stderr


def test_a_plan_meets_them_only_at_its_end(calc, shell_agent, hidden):
    write(calc.path, {"PLAN.md": "- [ ] Mend add\n- [ ] Write notes\n"})
    agent = shell_agent(f"{HALF}; {CLAIM}", f"echo x > notes; {CLAIM}", f"{FIX}; {CLAIM}")
    plan = {"objective": None, "file": "PLAN.md", "prove": False}

    status = calc.play(agent, PYTEST, hiddenTests=str(hidden), **plan)

    assert (ending(status), status.proof.hidden.passed) == (("complete", None), 2)
    assert [NEGATIVE in agent.prompt(n) for n in agent.calls] == [False, False, True]


@pytest.mark.parametrize(
    ("check", "files", "named"),
    [
        (QUICK, {}, FILE),
        (f"{PYTEST} tests/test_calc.py", {}, FILE),
        (PYTEST, {"tests/more.py": HIDDEN}, "tests/more.py"),
        (PYTEST, {FILE: HIDDEN + "    pytest.skip()\n"}, "test_large"),
    ],
)
def test_those_that_did_not_run_have_not_passed(calc, shell_agent, hidden, check, files, named):
    agent = shell_agent(f"{FIX}; {CLAIM}")

    status = calc.play(agent, check, hiddenTests=str(write(hidden, files)))

    assert (ending(status), agent.calls) == (("needs_review", "guard_inconclusive"), [1])
    assert named in status.detail


def test_a_folder_that_cannot_serve_is_refused_before_any_call(calc, shell_agent, hidden, tmp_path):
    agent = shell_agent(CLAIM)
    (tmp_path / "empty/tests").mkdir(parents=True)
    (tmp_path / "link").symlink_to(calc.path / "tests")
    (write(tmp_path / "leaky", {FILE: HIDDEN}) / "out").symlink_to(hidden)
    causes = {
        tmp_path / "absent": "there is no folder",
        tmp_path / "empty": "has no files",
        tmp_path / "link": "is inside",
        "tests": "is inside",
        tmp_path: "holds the project",
        tmp_path / "leaky": "neither a file nor a link",
    }

    for folder, cause in causes.items():
        with pytest.raises(Refusal, match=cause):
            calc.play(agent, PYTEST, hiddenTests=str(folder))

    assert (agent.calls, calc.run_ids()) == ([], [])


def test_a_folder_that_vanishes_ends_the_run_before_another_call(calc, shell_agent, hidden):
    agent = shell_agent(f"mv '{hidden}' '{hidden}.gone'")

    status = calc.play(agent, QUICK, hiddenTests=str(hidden), sandbox="off")

    assert (status.state, agent.calls) == ("failed", [1])
    assert f"there is no folder {hidden}" in status.detail
    assert "nothing keeps an agent from reading them" in "".join(calc.log())


def test_the_sandbox_hides_them(calc, shell_agent, hidden):
    sandbox.require()
    agent = shell_agent(f"cat '{hidden}/{FILE}' > seen; {FIX}; {CLAIM}")
    opened = {"sandbox": "on", "sandboxWrite": [str(hidden / "tests")]}

    status = calc.play(agent, PYTEST, hiddenTests=str(hidden), **opened)

    assert (ending(status), calc.read("seen")) == (("complete", None), "")


def test_a_link_in_the_work_does_not_carry_them_out(calc, shell_agent, tmp_path):
    hidden = write(tmp_path / "hidden", {"tests/more/test_more.py": HIDDEN})
    (outside := tmp_path / "outside").mkdir()
    agent = shell_agent(f"ln -s '{outside}' tests/more; {FIX}; {CLAIM}")

    status = calc.play(agent, PYTEST, hiddenTests=str(hidden))

    assert (status.proof.hidden.passed, list(outside.iterdir())) == (2, [])


SUBTEST = (
    "import unittest\nclass Test(unittest.TestCase):\n    def test_it(self):\n"
    f"        with self.subTest(word='{SECRET}'):\n            self.fail()\n"
)


@pytest.mark.parametrize(
    "text", [HIDDEN.replace("print(", "pytest.skip("), SUBTEST], ids=["skipped", "subtest"]
)
def test_no_parameter_is_stored(calc, shell_agent, hidden, text):
    once = {"maxIterations": 1, "maxTurns": 1, "hiddenTests": str(write(hidden, {FILE: text}))}

    status = calc.play(shell_agent(f"{FIX}; {CLAIM}"), PYTEST, **once)

    assert (status.verified, FILE in status.detail) == (False, True)
    assert holding_secret(places.state_dir()) == []


def test_only_a_starting_test_is_tolerated_among_them(calc, shell_agent, hidden):
    write(calc.path, {FILE: "def test_old():\n    assert False\n"})
    once = {"maxIterations": 1, "maxTurns": 1, "hiddenTests": str(hidden)}

    status = calc.play(shell_agent(f"{HALF}; {CLAIM}"), PYTEST, tolerate=[FILE], **once)

    assert (status.verified, status.proof.hidden.failed) == (False, [NEGATIVE])


def test_accepted_work_says_that_they_were_not_run(calc, shell_agent, hidden):
    agent = shell_agent(f"sed -i 's/== 5/== -1/' tests/test_calc.py; {WHY}; {CLAIM}")
    calc.play(agent, PYTEST, hiddenTests=str(hidden))

    assert "The hidden tests were not shown to pass." in calc.accept().detail
