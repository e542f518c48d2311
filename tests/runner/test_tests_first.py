"""Tests that are written and approved before the work."""

import pytest

from ralph_server.core.base.errors import Refusal
from tests.guard_cases import go, node, rust
from tests.guard_cases.table import BUG, FIXED
from tests.guard_cases.test_cases import use_runner
from tests.support.scenario import (
    CALC,
    CLAIM,
    PYTEST,
    TEST,
    WHY,
    Project,
    cli,
    commit_all,
    ending,
    git,
    write,
)

NEW = "tests/test_double.py"
PROPOSED = ("paused", "tests_proposed")
DONE = ("complete", None)
UNASKED = {"testsFirst": True, "approveTests": True}


def proposing(name="double", body="assert calc.{}(2) == 4"):
    text = f"import calc\\ndef test_{name}():\\n    {body.format(name)}\\n"
    return f"printf '{text}' > tests/test_{name}.py; {CLAIM}"


def writing(name="double", result="2 * n"):
    return f"printf 'def {name}(n):\\n    return {result}\\n' >> calc.py; {CLAIM}"


@pytest.fixture
def green(calc):
    commit_all(write(calc.path, CALC | {"calc.py": "def add(a, b):\n    return a + b\n"}))
    git(calc.path, "config", "user.name", "Test")
    git(calc.path, "config", "user.email", "test@example.invalid")
    return calc


def test_the_run_pauses_for_the_tests_and_holds_the_work_to_them_as_edited(green, shell_agent):
    agent = shell_agent(proposing(), writing(result="4"), writing())
    paused = green.play(agent, PYTEST, testsFirst=True, commit=True, maxIterations=2, maxTurns=1)

    assert (ending(paused), agent.calls) == (PROPOSED, [1])
    (need,) = paused.needs_you
    assert [test.name for test in need.review.tests] == [f"{NEW}::test_double"]
    assert "+def test_double" in need.review.patch
    assert agent.prompt(1).startswith("Do not do this task.")

    mine = {"tests/test_mine.py": "import calc\ndef test_three(): assert calc.double(3) == 6\n"}
    green.edit(mine)
    done = green.resume()

    assert (ending(done), done.goal_shown, agent.calls) == (DONE, True, [1, 2, 3])
    assert "2 failing tests now pass; all 4 starting tests pass" in done.headline
    assert "written for this task" in agent.prompt(2)
    assert "Do not do this task" not in agent.prompt(2)
    files = git(green.path, "show", "--format=", "--name-only", done.branch).split()
    assert files == ["calc.py", NEW, *mine]


def test_a_message_has_them_rewritten(green, shell_agent):
    agent = shell_agent(proposing(), proposing(body="assert calc.{}(5) == 10"), writing())
    green.play(agent, PYTEST, testsFirst=True, maxIterations=1, maxTurns=1)

    again = green.resume(message="Use five")
    assert (ending(again), again.summary) == (PROPOSED, "Paused, tests are proposed · round 2")
    assert "Use five" in agent.prompt(2)
    assert (ending(green.resume()), agent.calls) == (DONE, [1, 2, 3])


@pytest.mark.parametrize("more", [{}, {"tolerateFailing": True}])
def test_the_worker_cannot_weaken_or_leave_an_approved_test(green, shell_agent, more):
    agent = shell_agent(proposing(), CLAIM, proposing(body="assert calc"))
    status = green.play(agent, PYTEST, **UNASKED, **more)

    assert ending(status) == ("needs_review", "tests_changed")
    assert status.proof.failed == [f"{NEW}::test_double"]


@pytest.mark.parametrize("settings", [{"testsFirst": True}, UNASKED])
def test_tests_that_pass_already_cost_no_further_call(green, shell_agent, settings):
    agent = shell_agent(proposing(body="assert calc.add(2, 2) == 4"), writing())
    status = green.play(agent, PYTEST, **settings)

    assert (ending(status), agent.calls) == (("needs_review", "goal_not_shown"), [1])
    assert f"already pass, so they show nothing: {NEW}::test_double" in status.detail

    green.edit({NEW: "import calc\ndef test_double(): assert calc.double(2) == 4\n"})
    assert (ending(green.resume()), agent.calls) == (DONE, [1, 2])


def test_tests_that_the_user_has_made_pass_are_not_approved(green, shell_agent):
    agent = shell_agent(proposing(), writing())
    green.play(agent, PYTEST, testsFirst=True)
    green.edit({NEW: "def test_double(): assert 2 * 2 == 4\n"})

    assert (ending(green.resume()), agent.calls) == (("needs_review", "goal_not_shown"), [1])


def test_the_writer_must_take_its_source_out_again(green, shell_agent):
    agent = shell_agent(f"{writing(result='0')}; {proposing()}", f"git checkout calc.py; {CLAIM}")
    status = green.play(agent, PYTEST, testsFirst=True, sandbox="off")

    assert (ending(status), agent.calls) == (PROPOSED, [1, 2])
    assert "Put it back as it was: calc.py" in agent.prompt(2)


def test_a_goal_that_no_test_can_show_goes_on_without_one(green, shell_agent):
    agent = shell_agent(f"{WHY}; {CLAIM}", f"echo '# adds' >> calc.py; {CLAIM}")
    assert "No test can show it" in green.play(agent, PYTEST, testsFirst=True).detail

    status = green.resume()
    assert (ending(status), status.goal_shown, agent.calls) == (DONE, False, [1, 2])
    assert "No test can show it" in status.detail


def test_a_reason_that_the_user_has_answered_no_longer_counts(green, shell_agent):
    agent = shell_agent(f"{WHY}; {CLAIM}", proposing(body="assert calc.add(2, 2) == 4"))
    green.play(agent, PYTEST, testsFirst=True)

    status = green.resume(message="A test can show it")

    assert ending(status) == ("needs_review", "goal_not_shown")
    assert status.cause.startswith("The proposed tests already pass")


def test_an_old_failure_does_not_stand_in_for_tests_that_no_check_runs(calc, shell_agent):
    agent = shell_agent(proposing())
    status = calc.play(agent, f"{PYTEST} {TEST}", objective="Add double", testsFirst=True)

    assert ending(status) == ("needs_review", "goal_not_shown")


CHANGE_TEST = f"sed -i 's/== 5/== 6/; s/== 1/== 2/' {TEST}; {CLAIM}"
CHANGE_SOURCE = f"sed -i 's/a + b/a + b + 1/' calc.py; {WHY}; {CLAIM}"


@pytest.mark.parametrize("plan", [False, True])
def test_only_the_user_can_approve_an_edit_of_an_earlier_test(green, shell_agent, plan):
    task = {"file": "PLAN.md"} if plan else {}
    write(green.path, {"PLAN.md": "- [ ] Add one more\n"})
    agent = shell_agent(CHANGE_TEST, CHANGE_SOURCE)
    assert green.play(agent, PYTEST, **UNASKED, **task).state == "needs_review"

    green.undo(toRound=0)
    assert ending(green.play(agent, PYTEST, testsFirst=True, **task)) == PROPOSED
    assert ending(green.resume()) == DONE


def test_undone_tests_are_written_again(green, shell_agent):
    agent = shell_agent(proposing(), "echo '<blocked>How?</blocked>'", proposing(), writing())
    assert green.play(agent, PYTEST, **UNASKED).reason == "needs_input"
    green.undo(toRound=0)

    status = green.resume()
    assert (ending(status), status.goal_shown, agent.calls) == (DONE, True, [1, 2, 3, 4])


def test_each_item_of_a_plan_has_its_own_tests_and_must_pass_them(green, shell_agent):
    write(green.path, {"PLAN.md": "- [ ] Double\n- [ ] Square\n"})
    rounds = proposing(), CLAIM, writing(), proposing("square"), writing("square", "n * n")
    agent = shell_agent(*rounds)

    assert ending(green.play(agent, PYTEST, file="PLAN.md", testsFirst=True)) == PROPOSED
    assert (ending(green.resume()), agent.calls) == (PROPOSED, [1, 2, 3, 4])
    status = green.resume()
    assert (ending(status), status.goal_shown, agent.calls) == (DONE, True, [1, 2, 3, 4, 5])


def test_a_parked_item_keeps_its_approved_tests(green, shell_agent):
    write(green.path, {"PLAN.md": "- [ ] Double\n- [ ] Square\n"})
    first = proposing(), "echo '<blocked>How?</blocked>'"
    second = proposing("square"), writing("square", "n * n")
    agent = shell_agent(*first, *second, proposing(body="assert calc"), proposing(), writing())
    assert green.play(agent, PYTEST, file="PLAN.md", **UNASKED).reason == "needs_input"
    assert not (green.path / NEW).exists()

    status = green.resume(message="Twice")
    assert (ending(status), status.goal_shown, agent.calls) == (DONE, True, [*range(1, 8)])
    assert "protected test files changed" in agent.prompt(6)


def test_a_run_with_no_check_is_refused(green, shell_agent):
    with pytest.raises(Refusal, match="no check to run the tests"):
        green.play(shell_agent(proposing()), testsFirst=True)


def test_the_terminal_names_the_way_on(green, shell_agent):
    flags = *shell_agent(proposing(), writing()).flag, "--verify", PYTEST, "--tests-first"
    paused = cli(green.path, "run", "Add double", *flags)

    assert paused.returncode == 6
    assert "approve them with: ralph-server resume" in paused.stdout + paused.stderr
    assert cli(green.path, "resume").returncode == 0


IN_EACH_LANGUAGE = {
    "go": (
        go,
        "double_test.go",
        go.HEAD + go.go_test("Double", "Double(2)", 4),
        "func Double(n int) int { return 2 * n }",
    ),
    "node": (
        node,
        node.TESTS,
        "test('double', () => assert.equal(require('../shop').double(2), 4));",
        "module.exports.double = (n) => 2 * n;",
    ),
    "rust": (
        rust,
        rust.SOURCE,
        "#[cfg(test)]\nmod more {\n#[test]\nfn two() { assert_eq!(crate::double(2), 4); }\n}",
        "pub fn double(n: i64) -> i64 { 2 * n }",
    ),
}


@pytest.mark.parametrize("language", IN_EACH_LANGUAGE)
def test_it_works_with_other_runners(tmp_path, shell_agent, monkeypatch, language):
    use_runner(language, monkeypatch)
    cases, test_file, test, code = IN_EACH_LANGUAGE[language]
    files = {name: text.replace(BUG, FIXED) for name, text in cases.FILES.items()}
    project = Project(write(tmp_path / "shop", files))
    agent = shell_agent(
        f"cat >> {test_file} <<'END'\n{test}\nEND\n{CLAIM}",
        f"cat >> {cases.SOURCE} <<'END'\n{code}\nEND\n{CLAIM}",
    )
    assert ending(project.play(agent, cases.TABLE.check, testsFirst=True)) == PROPOSED

    status = project.resume()
    assert (ending(status), status.goal_shown, agent.calls) == (DONE, True, [1, 2])
    # Tests that only failed because the new one broke their build were not fixed.
    assert status.proof.goal.fixed_count + status.proof.goal.new_count == 1


def test_an_approved_test_that_asserts_nothing_shows_nothing(green, shell_agent):
    agent = shell_agent(proposing(body="calc.{}(2)"), writing(), CLAIM)
    status = green.play(agent, PYTEST, **UNASKED)

    assert (ending(status), status.goal_shown) == (DONE, False)
