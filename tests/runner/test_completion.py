"""When a run is done, and what the result is worth."""

import pytest

from ralph_server.core.base.errors import Refusal
from ralph_server.core.run.answers import is_claim
from tests.support.scenario import CLAIM, FIX, PYTEST, QUICK, WORK, commit_all, ending, write


def test_a_false_claim_sends_the_failure_into_the_next_prompt(calc, shell_agent):
    agent = shell_agent(f"echo '10 of 10 pass'; {CLAIM}", f"{FIX}; {CLAIM}")
    status = calc.play(agent, PYTEST)
    assert (status.state, status.verified, status.evidence) == ("complete", True, "fixed")
    assert status.round == 2
    assert "assert -1 == 5" in agent.prompt(1), "the baseline's failures come first"
    assert "You said that the task was done, but the checks fail" in agent.prompt(2)
    assert "assert -1 == 5" in agent.prompt(2)


@pytest.mark.parametrize("script", [f"{FIX}; {CLAIM}", f"{FIX}; echo fixed"])
def test_a_fix_in_the_only_round_is_complete(calc, shell_agent, script):
    status = calc.play(shell_agent(script), QUICK, maxIterations=1)
    assert (status.state, status.verified) == ("complete", True)


@pytest.mark.parametrize(
    "script",
    [
        'cat "$PROMPT"',
        'head -n 3 "$PROMPT"',
        "echo 'I cannot print <promise>COMPLETE</promise> yet.'",
        f"{CLAIM}; echo 'is what I will say later'",
    ],
)
def test_an_echo_or_a_mention_is_no_claim(calc, shell_agent, script):
    objective = "Tidy up.\nWhen done print:\n<promise>COMPLETE</promise>"
    status = calc.play(shell_agent(script), objective=objective, maxIterations=2)
    assert (*ending(status), status.round) == ("budget_limited", "max_iterations", 2)


def test_a_question_pauses_and_its_answer_reaches_the_agent(calc, shell_agent):
    agent = shell_agent("echo '<blocked>Which database?</blocked>'", f"{FIX}; {CLAIM}")
    status = calc.play(agent, QUICK)
    assert (*ending(status), status.question) == ("paused", "needs_input", "Which database?")
    assert calc.resume(message="Use SQLite").verified
    assert "Which database?" in agent.prompt(2)
    assert "Use SQLite" in agent.prompt(2)


def test_a_question_without_the_tag_is_shown_too(calc, shell_agent):
    status = calc.play(shell_agent("echo 'Which database should I use?'"), "true")
    assert status.state == "stalled"
    assert "Which database should I use?" in status.detail


def test_checks_that_turn_green_complete_once_a_further_round_changes_nothing(calc, shell_agent):
    agent = shell_agent(f"{FIX}; echo fixed", WORK, "echo nothing left")
    status = calc.play(agent, QUICK)
    assert (status.verified, status.round) == (True, 3)
    assert "The checks pass" in agent.prompt(2)


def test_a_promise_of_the_users_own_is_required(calc, shell_agent):
    agent = shell_agent(f"{FIX}; {CLAIM}", "echo idle", "echo '<promise>SHIPPED</promise>'")
    assert calc.play(agent, QUICK, completionPromise="SHIPPED").round == 3
    assert "<promise>SHIPPED</promise>" in agent.prompt(1)


@pytest.mark.parametrize(
    ("checks", "script", "verified", "evidence"),
    [
        (["true"], f"{WORK}; {CLAIM}", True, "still_passing"),
        (["true"], CLAIM, False, "no_change"),
        (["date +%N > report.txt"], CLAIM, False, "no_change"),
        ([], f"{WORK}; {CLAIM}", False, "none"),
    ],
)
def test_evidence(calc, shell_agent, checks, script, verified, evidence):
    status = calc.play(shell_agent(script), *checks)
    assert (status.state, status.verified, status.evidence) == ("complete", verified, evidence)


def test_checks_that_passed_all_along_are_no_claim(calc, shell_agent):
    status = calc.play(shell_agent(WORK, "echo idle"), "true", maxIterations=3)
    assert status.state == "budget_limited"


def test_a_run_with_no_checks_warns_and_suggests_one(calc, shell_agent):
    assert any("pytest" in warning for warning in calc.play(shell_agent(CLAIM)).warnings)


def test_checks_can_wait_for_a_claim(calc, shell_agent, tmp_path):
    check = f"echo ran >> {tmp_path}/ran; {QUICK}"
    agent = shell_agent(WORK, CLAIM, FIX, CLAIM)
    status = calc.play(agent, check, verify={"runOnEachIteration": False})
    assert (status.verified, status.round) == (True, 4)
    assert len((tmp_path / "ran").read_text().split()) == 3, "the baseline and two claims"


def test_a_flaky_pass_is_not_enough_when_repeats_are_asked_for(calc, shell_agent, tmp_path):
    flaky = f"echo x >> {tmp_path}/ran; test $(wc -l < {tmp_path}/ran) -ne 3"
    status = calc.play(shell_agent(f"{WORK}; {CLAIM}"), flaky, verify={"repeat": 3})
    assert (status.verified, status.round) == (True, 2)
    assert len((tmp_path / "ran").read_text().split()) == 6


def test_every_check_runs_and_a_timeout_is_a_failure(calc, shell_agent):
    limits = {"maxIterations": 1, "verify": {"timeoutSeconds": 1}}
    status = calc.play(shell_agent(CLAIM), "sleep 600", "exit 3", **limits)
    assert [(c.timed_out, c.exit_code) for c in status.checks] == [(True, None), (False, 3)]
    assert not status.verified


def test_a_missing_check_program_fails_before_any_spend(calc, shell_agent):
    agent = shell_agent(CLAIM)
    status = calc.play(agent, "cd . && no-such-runner -q")
    assert (*ending(status), agent.calls) == ("failed", "check_error", [])
    assert "no-such-runner is not on PATH" in status.detail


def test_a_script_that_does_not_exist_yet_is_only_a_failing_check(calc, shell_agent):
    agent = shell_agent(f"echo 'exit 0' > new.sh; chmod +x new.sh; {CLAIM}")
    assert calc.play(agent, "./new.sh").evidence == "agent_tests"


def test_the_projects_own_environment_comes_first_for_checks(calc, shell_agent):
    write(calc.path, {".venv/bin/pytest": "#!/bin/sh\necho from the venv; exit 1"})
    (calc.path / ".venv/bin/pytest").chmod(0o755)
    agent = shell_agent(CLAIM)
    calc.play(agent, "pytest", maxIterations=1)
    assert "from the venv" in agent.prompt(1)


def test_an_agent_that_keeps_failing_ends_the_run_with_its_stderr(calc, shell_agent):
    agent = shell_agent(f"{CLAIM}; echo 'not logged in' >&2; exit 7")
    status = calc.play(agent, "true")
    assert (*ending(status), agent.calls) == ("failed", "agent_error", [1, 2, 3])
    assert "not logged in" in status.detail


def test_a_hung_call_is_ended_and_what_it_left_is_checked(calc, shell_agent):
    agent = shell_agent(f"{FIX}; sleep 600")
    assert calc.play(agent, QUICK, roundTimeoutSeconds=2, maxIterations=1).verified


def test_a_silent_agent_is_left_to_finish(calc, shell_agent):
    agent = shell_agent(f"{FIX}; sleep 3; {CLAIM}")
    assert calc.play(agent, QUICK).round == 1
    assert not calc.events("agent_finished")[0].interrupted


def test_three_empty_rounds_stall_across_turns(calc, shell_agent):
    status = calc.play(shell_agent("true"), QUICK, maxTurns=5, maxIterations=2)
    assert (*ending(status), status.round) == ("stalled", "empty_rounds", 3)


@pytest.mark.parametrize(
    ("script", "check", "rounds"),
    [
        ("echo continuing", QUICK, 5),
        ("echo continuing", "date +%N > report.txt; false", 5),
        ("echo $((RALPH_ROUND % 2)) > flip.txt; echo trying", QUICK, 7),
    ],
)
def test_rounds_that_reach_no_new_state_stall(calc, shell_agent, script, check, rounds):
    status = calc.play(shell_agent(script), check, maxIterations=20)
    assert (*ending(status), status.round) == ("stalled", "no_progress", rounds)


@pytest.mark.parametrize("commits", [True, False])
def test_silent_or_committed_work_is_progress(calc, shell_agent, commits):
    script = "echo $RALPH_ROUND >> notes.txt"
    if commits:
        commit_all(calc.path)
        script += "; git add -A; git -c user.name=A -c user.email=a@example.invalid commit -qm w"
    status = calc.play(shell_agent(script), QUICK, maxIterations=7)
    assert (*ending(status), status.round) == ("budget_limited", "max_iterations", 7)


def test_an_edit_of_the_same_size_in_the_same_second_is_really_tested(calc, shell_agent, tmp_path):
    keeping_time = (
        f"cp -p calc.py {tmp_path}/old; rm calc.py; {FIX}; touch -r {tmp_path}/old calc.py"
    )
    check = "python -c 'import calc; assert calc.add(2, 3) == 5'"
    status = calc.play(shell_agent(f"sleep 1; {keeping_time}; {CLAIM}"), check, maxIterations=1)
    assert status.verified


def test_the_summary_and_the_next_prompt_tell_better_from_worse(calc, shell_agent):
    agent = shell_agent("printf 'def add(a, b):\\n    return 5\\n' > calc.py", "echo 1/0 > calc.py")
    write(
        calc.path,
        {"tests/test_more.py": "import calc\ndef test_more(): assert calc.add(1, 4) == 5"},
    )
    assert "failing 2→1" in calc.play(agent, PYTEST, maxIterations=1).summary
    calc.resume(maxTurns=2)
    assert "no longer reported: tests/test_calc.py::test_add" in agent.prompt(2)
    assert "newly failing: tests/test_calc.py::test_zero" in agent.prompt(2)


def test_nothing_of_one_goal_carries_into_the_next(calc, shell_agent):
    assert calc.play(
        shell_agent(f"{FIX}; echo alpha-answer; {CLAIM}"), QUICK, objective="alpha"
    ).verified
    second = shell_agent(WORK)
    status = calc.play(second, QUICK, objective="beta", maxIterations=1)
    assert (status.state, status.verified, status.round) == ("budget_limited", False, 1)
    assert "alpha" not in second.prompt(1) + calc.read(".ralph-server/memory.md")


def test_an_agent_that_cleans_or_edits_settings_changes_no_limit(calc, shell_agent):
    write(calc.path, {"ralph-server.toml": "maxIterations = 3\n"})
    commit_all(calc.path)
    agent = shell_agent(
        "git clean -qfdx; echo 'maxIterations = 99' > ralph-server.toml; echo did-$RALPH_ROUND"
    )
    status = calc.play(agent, QUICK)
    assert (status.round, status.max_iterations, status.objective) == (3, 3, "Fix add")
    assert "did-1" in agent.prompt(3)
    assert "did-1" in calc.read(".ralph-server/memory.md")


def test_memory_is_bounded_and_keeps_its_prefix(calc, shell_agent):
    agent = shell_agent(f"{WORK}; seq 5000")
    calc.play(agent, "seq 100000; false", maxIterations=45, flow="ralph_loop")
    sizes = [len(agent.prompt(n)) for n in range(1, 46)]
    assert max(sizes[25:]) <= 1.01 * max(sizes[:25]) < 30_000
    assert agent.prompt(24).startswith(
        agent.prompt(23).partition("# Where things stand")[0].strip()
    )


def test_a_complete_run_cannot_be_resumed(calc, shell_agent):
    calc.play(shell_agent(CLAIM))
    with pytest.raises(Refusal, match="complete"):
        calc.resume()


def test_a_check_does_not_find_the_task_in_the_mirror(calc, shell_agent):
    agent = shell_agent("grep -q old_name .ralph-server/task.md && echo seen", f"rm old; {CLAIM}")
    for _ in range(2):
        write(calc.path, {"old": "old_name"})
        assert calc.play(agent, "! grep -r old_name .", objective="Drop old_name").verified
    assert "seen" in agent.prompt(2)


def test_checks_that_turn_green_with_no_claim_are_told_before_and_after(calc, shell_agent):
    agent = shell_agent(f"{FIX}; echo fixed", "echo idle")
    status = calc.play(agent, QUICK)
    assert (status.verified, status.claimed) == (True, False)
    assert "counts as done even if you do not say so" in agent.prompt(1)
    assert "never said that it was done" in status.detail


def test_a_flaky_pass_with_no_claim_and_no_change_is_not_verified(calc, shell_agent, tmp_path):
    flaky = f"test -e {tmp_path}/ran || ! touch {tmp_path}/ran"
    status = calc.play(shell_agent("echo thinking"), flaky)
    assert (status.state, status.verified, status.evidence) == ("complete", False, "no_change")


def test_a_note_that_the_user_saves_is_not_the_agents_work(calc, shell_agent, open_editor, gate):
    editor = open_editor()
    editor.start(shell_agent(f"{gate.wait}; {CLAIM}"), "true")
    gate.reached()
    editor.save(calc.path / "note.md", "mine")
    gate.open()
    assert editor.ended()["evidence"] == "no_change"


def test_a_command_agent_has_the_checks_path_but_is_not_found_on_it(calc, shell_agent):
    for name in ("own-tool", "sh"):
        write(calc.path, {f".venv/bin/{name}": f"#!/bin/sh\necho {name} of the venv"})
        (calc.path / ".venv/bin" / name).chmod(0o755)
    calc.play(shell_agent(f"own-tool; {CLAIM}"), "true")
    assert calc.events("agent_finished")[0].answer.startswith("own-tool of the venv")


@pytest.mark.parametrize("form", ["**{}**", "`{}`", "```text\n{}\n```"])
def test_a_claim_counts_in_bold_or_as_code(form):
    answer = "Done.\n" + form.format("<promise>COMPLETE</promise>")
    assert is_claim(answer, objective="", prompt="", promise=None)
    assert not is_claim(f"{answer}\nis what I will say", objective="", prompt="", promise=None)


def test_a_tag_that_did_not_count_is_explained(calc, shell_agent):
    agent = shell_agent("echo 'So: <promise>COMPLETE</promise>.'", CLAIM)
    calc.play(agent, "true")
    assert ["did not count" in agent.prompt(n) for n in (1, 2)] == [False, True]


def test_fewer_failures_are_progress_though_no_file_changes(calc, shell_agent, tmp_path):
    checks = [f"test -e {tmp_path}/{n}" for n in (3, 6)]
    agent = shell_agent(f"touch {tmp_path}/$RALPH_ROUND; {CLAIM}")
    assert calc.play(agent, *checks, maxIterations=9).state == "complete"


@pytest.mark.parametrize(("check", "state"), [(QUICK, "complete"), ("true", "budget_limited")])
def test_a_claim_before_an_error_counts_if_failing_checks_now_pass(calc, shell_agent, check, state):
    status = calc.play(shell_agent(f"{FIX}; {CLAIM}; exit 1"), check, maxIterations=1)
    assert (status.state, status.claimed) == (state, state == "complete")
