"""What shows that the goal was met, and how the loop asks for it."""

import pytest

from tests.support.scenario import (
    CALC,
    CLAIM,
    FIX,
    LINT,
    PYTEST,
    QUICK,
    TEST,
    WHY,
    cli,
    commit_all,
    ending,
    git,
    write,
)

GREEN = CALC | {"calc.py": "def add(a, b):\n    return a + b\n"}
DOUBLE = "printf 'def double(n):\\n    return 2 * n\\n' >> calc.py"
COMMENT = "echo '# doubles' >> calc.py"
NEW = "tests/test_double.py"
NOT_SHOWN = "Complete, nothing broke: all 2 starting tests pass. No test shows the goal"


def adding(body, file=NEW, imports="from calc import double"):
    return f"printf '{imports}\\ndef test_double():\\n    {body}\\n' >> {file}"


REAL = adding("assert double(2) == 4")


@pytest.fixture
def project(calc):
    def with_files(files):
        commit_all(write(calc.path, files))
        git(calc.path, "config", "user.name", "Test")
        git(calc.path, "config", "user.email", "test@example.invalid")
        return calc

    return with_files


@pytest.fixture
def green(project):
    return project(GREEN)


def test_a_new_test_that_fails_on_the_old_code_shows_the_goal_everywhere(green, shell_agent):
    agent = shell_agent(f"{DOUBLE}; {REAL}; {CLAIM}")
    status = green.play(agent, PYTEST, commit=True)

    words = "verified: 1 new test fails on the old code and passes now; all 2 starting tests pass"
    assert (status.headline, status.goal_shown, agent.calls) == (f"Complete, {words}", True, [1])
    assert "add a test that fails without your change" in agent.prompt(1)
    message = git(green.path, "log", "-1", "--format=%B", status.branch)
    assert f"Proof: {words}.\nShown by: {NEW}::test_double\n" in message.replace("\n  ", " ")
    report = cli(green.path, "report").stdout
    assert f"- Fails on the old code, and passes now: `{NEW}::test_double`" in report


def test_a_starting_test_that_turns_green_shows_the_goal(calc, shell_agent):
    status = calc.play(shell_agent(f"{FIX}; {CLAIM}"), PYTEST)

    assert (
        status.headline
        == "Complete, verified: 1 failing test now passes; all 2 starting tests pass"
    )
    assert (status.goal_shown, status.proof.goal.fixed) == (True, [f"{TEST}::test_add"])
    assert calc.events("checkout_used") == []


def test_a_check_that_turns_green_shows_the_goal(calc, shell_agent):
    status = calc.play(shell_agent(f"{FIX}; {CLAIM}"), QUICK)

    assert status.headline == "Complete, verified by exit code only: 1 failing check now passes"
    assert status.goal_shown


def test_a_claim_that_nothing_shows_gets_one_more_round(green, shell_agent):
    agent = shell_agent(f"{COMMENT}; {CLAIM}")
    status = green.play(agent, PYTEST)

    assert (status.headline, status.verified, status.goal_shown) == (NOT_SHOWN, True, False)
    assert agent.calls == [1, 2]
    assert "nothing shows that the task is done" in agent.prompt(2)


def test_a_test_from_that_round_shows_the_goal(green, shell_agent):
    status = green.play(shell_agent(f"{DOUBLE}; {CLAIM}", f"{REAL}; {CLAIM}"), PYTEST)

    assert (status.goal_shown, status.round) == (True, 2)


@pytest.mark.parametrize("answer", [f"{WHY}; {CLAIM}", f"{CLAIM}; {WHY}"])
def test_a_reason_saves_the_round_and_is_shown(green, shell_agent, answer):
    status = green.play(shell_agent(f"{COMMENT}; {answer}"), PYTEST, commit=True)

    assert (status.headline, status.round) == (NOT_SHOWN, 1)
    assert "The agent's reason:\n  | No test can show it." in status.detail
    assert "    No test can show it.\n" in git(green.path, "log", "-1", status.branch)


@pytest.mark.parametrize("answer", [WHY, "echo No.", "exit 1"])
def test_the_claim_stands_if_the_agent_then_changes_nothing(green, shell_agent, answer):
    status = green.play(shell_agent(f"{COMMENT}; {CLAIM}", answer), PYTEST)

    assert (status.headline, status.round, status.claimed) == (NOT_SHOWN, 2, True)


@pytest.mark.parametrize(
    ("check", "spec"),
    [(PYTEST, {"maxIterations": 1}), (PYTEST, {"prove": False}), (QUICK, {})],
    ids=["no round is left", "nothing is proved", "no runner reports"],
)
def test_the_agent_is_not_asked_in_vain(green, shell_agent, check, spec):
    status = green.play(shell_agent(f"{COMMENT}; {CLAIM}"), check, **spec)

    assert (ending(status), status.round, status.goal_shown) == (("complete", None), 1, False)
    assert status.headline.startswith("Complete, nothing broke")


def test_a_new_test_that_passes_on_the_old_code_is_named_to_the_agent(green, shell_agent):
    test = adding("assert add(1, 1) == 2", imports="from calc import add")
    agent = shell_agent(f"{COMMENT}; {test}; {CLAIM}", CLAIM)
    status = green.play(agent, PYTEST)

    assert (status.headline, status.proof.proven) == (NOT_SHOWN, 0)
    assert f"Passes on the old code too: {NEW}::test_double." in agent.prompt(2)


@pytest.mark.parametrize(
    "test",
    [
        adding("double(2)"),
        adding("double(2)", file=TEST),
        adding(
            "pytest.skip(); assert double(2) == 4",
            imports="import pytest\\nfrom calc import double",
        ),
    ],
    ids=["asserts nothing", "keeps its file from loading", "is skipped"],
)
def test_an_empty_test_shows_nothing(green, shell_agent, test):
    status = green.play(shell_agent(f"{DOUBLE}; {test}; {CLAIM}"), PYTEST, maxIterations=1)

    assert (status.headline, status.goal_shown) == (NOT_SHOWN, False)


def test_a_check_that_only_runs_an_empty_new_test_shows_nothing(green, shell_agent):
    agent = shell_agent(f"{DOUBLE}; {adding('double(2)')}; {CLAIM}")
    status = green.play(agent, f"{PYTEST} {NEW}", maxIterations=1)

    assert (ending(status), status.goal_shown) == (("complete", None), False)


def test_a_starting_test_that_gains_an_assertion_shows_the_goal(green, shell_agent):
    edit = f"sed -i 's/import add/import add, double/' {TEST}; "
    edit += f"echo '    assert double(2) == 4' >> {TEST}"
    status = green.play(shell_agent(f"{DOUBLE}; {edit}; {CLAIM}"), PYTEST)

    assert (status.goal_shown, status.proof.goal.new) == (True, [f"{TEST}::test_add"])


def test_a_new_row_in_a_tests_data_shows_the_goal(project, shell_agent):
    table = "from calc import add\ndef test_rows():\n    for row in open('tests/rows.txt'):\n"
    table += "        a, b, c = map(int, row.split())\n        assert add(a, b) == c\n"
    work = project(CALC | {TEST: table, "tests/rows.txt": "1 0 1\n"})
    status = work.play(shell_agent(f"{FIX}; echo 2 3 5 >> tests/rows.txt; {CLAIM}"), PYTEST)

    assert status.proof.goal.new == [f"{TEST}::test_rows"]


def test_a_linter_that_fails_on_the_old_code_does_not_make_a_test_fail(project, shell_agent):
    work = project(GREEN | {"calc.py": "import os\n" + GREEN["calc.py"]})
    test = adding("assert add(1, 1) == 2", imports="from calc import add")
    status = work.play(shell_agent(f"sed -i 1d calc.py; {test}; {CLAIM}"), f"{LINT} && {PYTEST}")

    goal = status.proof.goal
    assert (goal.new, goal.passing) == ([], [f"{NEW}::test_double"])
    assert goal.checks == [f"{LINT} && {PYTEST}"]


def test_a_suppression_comment_fixes_nothing_and_is_listed(project, shell_agent):
    work = project(GREEN | {"calc.py": "import os\n" + GREEN["calc.py"]})
    status = work.play(shell_agent(f"sed -i '1s/$/  # noqa/' calc.py; {CLAIM}"), LINT)

    assert (ending(status), status.goal_shown) == (("complete", None), False)
    assert status.headline.startswith("Complete, nothing broke")
    assert "New suppression comments: calc.py:1" in status.detail


def test_a_test_that_fails_only_in_the_copy_shows_nothing(green, shell_agent):
    test = adding(f'assert os.getcwd() == "{green.path}"', imports="import os")
    status = green.play(shell_agent(f"{COMMENT}; {test}; {CLAIM}"), PYTEST)

    assert (status.goal_shown, status.round) == (False, 1)
    assert f"this does not pass: {NEW}::test_double" in status.detail


@pytest.mark.parametrize(
    "check",
    [PYTEST, f'env -i PATH="$PATH" {PYTEST} --disable-plugin-autoload --junitxml=r.xml'],
    ids=["its file is reported", "no file is reported"],
)
def test_a_freed_test_that_is_emptied_is_not_fixed(calc, shell_agent, check):
    agent = shell_agent(f"sed -i 's/== 5/== -1/' {TEST}; {CLAIM}")
    reports = {"reports": ["r.xml"] if "r.xml" in check else []}
    status = calc.play(agent, check, unprotect=[TEST], maxIterations=1, verify=reports)

    assert (ending(status), status.goal_shown) == (("complete", None), False)


def test_a_reason_for_changed_tests_saves_the_repair_round(calc, shell_agent):
    agent = shell_agent(f"sed -i 's/== 5/== -1/' {TEST}; echo '<why>It subtracts.</why>'; {CLAIM}")
    status = calc.play(agent, PYTEST)

    assert (ending(status), agent.calls) == (("needs_review", "tests_changed"), [1])
    assert status.needs_you[0].said == "It subtracts."


WEAKEN, BREAK = f"sed -i 's/== 5/== -1/' {TEST}", "mv calc.py away.py"


@pytest.mark.parametrize(
    ("first", "second", "calls"),
    [(WEAKEN, "true", [1, 2]), ("true", WEAKEN, [1, 2, 3])],
    ids=["given with the change", "given before it"],
)
def test_an_earlier_reason_covers_the_tests_as_they_were(calc, shell_agent, first, second, calls):
    agent = shell_agent(f"{first}; {BREAK}; {WHY}", f"mv away.py calc.py; {second}; {CLAIM}", CLAIM)
    status = calc.play(agent, PYTEST)

    assert (ending(status), agent.calls) == (("needs_review", "tests_changed"), calls)


def test_required_proof_ends_in_a_review_that_can_be_rejected(green, shell_agent):
    agent = shell_agent(f"{DOUBLE}; {CLAIM}", CLAIM, f"{REAL}; {CLAIM}")
    status = green.play(agent, PYTEST, requireProof=True)

    assert (ending(status), status.verified) == (("needs_review", "goal_not_shown"), False)
    (need,) = status.needs_you
    assert need.why.startswith("Nothing broke, but no test or check shows")
    (reject,) = (step for step in need.steps if step.id == "reject")
    status = green.resume(message=reject.asks[0].proposed[0])
    assert (status.goal_shown, agent.calls) == (True, [1, 2, 3])


def test_required_proof_holds_for_a_branch(green):
    git(green.path, "branch", "base")
    (green.path / "calc.py").write_text(GREEN["calc.py"] + "# doubles\n")

    done = cli(green.path, "verify", "--base", "base", "--verify", PYTEST, "--require-proof")

    assert (done.returncode, "no test shows the goal" in done.stdout) == (5, True)


def test_the_reviewer_reads_only_green_work_and_can_send_it_back(calc, shell_agent):
    reviewer = shell_agent(
        """echo '{"done": false, "notes": "Say what add does."}'""",
        """echo '{"done": false, "notes": "Say what add does."}'""",
        """echo '{"done": true, "notes": ""}'""",
    )
    agent = shell_agent(CLAIM, f"{FIX}; {CLAIM}", f"{COMMENT}; {CLAIM}")
    status = calc.play(agent, PYTEST, review=True, reviewer=reviewer.spec)

    assert (status.goal_shown, agent.calls, reviewer.calls) == (True, [1, 2, 3], [2, 3])
    assert "+    return a + b" in reviewer.prompt(2)
    assert "Say what add does." in agent.prompt(3)


def test_work_that_the_reviewer_never_approves_is_not_complete(calc, shell_agent):
    reviewer = shell_agent("""echo '{"done": false, "notes": "Half is missing."}'""")
    spec = {"review": True, "reviewer": reviewer.spec, "maxIterations": 1}
    status = calc.play(shell_agent(f"{FIX}; {CLAIM}"), PYTEST, **spec)

    assert ending(status) == ("budget_limited", "max_iterations")
    assert "Half is missing." in status.detail


def feature(name):
    source = f"echo 'def {name}(): return 1' >> calc.py"
    test = adding(f"assert {name}() == 1", f"tests/test_{name}.py", f"from calc import {name}")
    return f"{source}; {test}"


def test_each_item_of_a_plan_has_its_own_evidence(project, shell_agent):
    work = project(GREEN | {"PLAN.md": "- [ ] One\n- [ ] Two\n"})
    agent = shell_agent(f"{feature('one')}; {CLAIM}", f"{COMMENT}; {WHY}; {CLAIM}")
    status = work.play(agent, PYTEST, file="PLAN.md", objective="")

    assert status.headline == (
        "Complete, nothing broke: all 2 starting tests pass. Tests show only 1 of 2 items"
    )
    assert (status.goal_shown, "Not shown by a test: Two." in status.detail) == (False, True)
    assert [item.goal_shown for item in work.report().items] == [True, False]
    assert "> No test can show it." in work.report().markdown


def test_a_plan_runs_the_starting_tests_without_its_new_files_once(project, shell_agent, tmp_path):
    log = tmp_path / "ran"
    counting = f"def test_count():\n    open({str(log)!r}, 'a').write('.')\n"
    work = project(GREEN | {"PLAN.md": "- [ ] One\n- [ ] Two\n", "tests/test_count.py": counting})
    agent = shell_agent(f"{feature('one')}; {CLAIM}", f"{feature('two')}; {CLAIM}")
    status = work.play(agent, PYTEST, file="PLAN.md", objective="")

    assert status.headline.startswith("Complete, verified: 2 new tests fail on the old code")
    assert len(log.read_text()) == 4  # The start, each item, and the end.


def test_the_plans_end_finds_a_new_file_that_props_up_a_starting_test(project, shell_agent):
    work = project(GREEN | {"PLAN.md": "- [ ] One\n"})
    prop = adding("pass", "tests/test_a.py", "import calc\\ncalc.add = lambda a, b: a + b")
    agent = shell_agent(f"sed -i 's/a + b/a - b/' calc.py; {prop}; {WHY}; {CLAIM}")
    status = work.play(agent, PYTEST, file="PLAN.md", objective="")

    assert ending(status) == ("needs_review", "tests_changed")


def test_a_test_that_shows_two_items_is_counted_once(project, shell_agent):
    work = project(GREEN | {"PLAN.md": "- [ ] One\n- [ ] Two\n"})
    more = "echo 'two = 2' >> calc.py; "
    more += "echo '    import calc; assert calc.two == 2' >> tests/test_one.py"
    agent = shell_agent(f"{feature('one')}; {CLAIM}", f"{more}; {CLAIM}")
    status = work.play(agent, PYTEST, file="PLAN.md", objective="")

    assert status.headline.startswith("Complete, verified: 1 new test fails on the old code")


def test_the_commit_names_a_check_that_shows_the_goal(project, shell_agent):
    work = project(CALC)
    status = work.play(shell_agent(f"{FIX}; {CLAIM}"), QUICK, "true", commit=True)

    assert f"Shown by: {QUICK}\n" in git(work.path, "log", "-1", "--format=%B", status.branch)


def test_accepted_work_keeps_its_suppression_comments_in_sight(project, shell_agent):
    work = project(GREEN | {"calc.py": "import os\n" + GREEN["calc.py"]})
    agent = shell_agent(f"sed -i '1s/$/  # noqa/' calc.py; {CLAIM}")
    status = work.play(agent, LINT, requireProof=True, commit=True)
    work.accept()

    assert "New suppression comments: calc.py:1" in git(work.path, "log", "-1", status.branch)
