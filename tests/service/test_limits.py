"""Turns, rounds and the allowance."""

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from ralph_server.core.base.errors import Refusal
from ralph_server.core.run.spend import Budget, Spend, Usage, exhausted, runaway
from tests.support.editor import ErrorReply
from tests.support.model.steps import Hold, Say, claim, use
from tests.support.scenario import QUICK, WORK, Gate, ending

DOLLAR = Say("Working.", input_tokens=4, output_tokens=99_999)  # At gpt-4o's list price.


def priced(model):
    return {"agent": "openai/gpt-4o", "baseUrl": model.url}


def test_two_turns_of_three_rounds_are_exactly_six_calls(calc, shell_agent):
    agent = shell_agent(WORK)
    status = calc.play(agent, QUICK, maxTurns=2, maxIterations=3)
    assert (*ending(status), agent.calls) == ("budget_limited", "max_turns", [1, 2, 3, 4, 5, 6])
    assert (status.turn, status.iteration) == (2, 3)
    assert ["The last turn ended" in agent.prompt(n) for n in (3, 4, 5)] == [False, True, False]


def test_resuming_past_a_limit_needs_it_raised_and_keeps_the_count(calc, shell_agent):
    agent = shell_agent(WORK)
    calc.play(agent, QUICK, maxIterations=2)
    with pytest.raises(Refusal, match="--max-turns 2"):
        calc.resume()
    status = calc.resume(maxTurns=2)
    assert "round 3" in status.message
    assert agent.calls == [1, 2, 3, 4]


# Each example starts a server, so shrinking a failure would take many minutes.
@settings(max_examples=4, phases=[Phase.explicit, Phase.generate])
@given(turns=st.integers(1, 3), rounds=st.integers(1, 3), pauses=st.sets(st.integers(1, 8)))
@example(turns=2, rounds=2, pauses={1, 2, 3, 4})
def test_the_number_of_rounds_is_exact_wherever_the_run_is_paused(
    tmp_path_factory, shell_agent, open_editor, turns, rounds, pauses
):
    folder, total = tmp_path_factory.mktemp("project"), turns * rounds
    held = {n: Gate(f"{folder}-gate-{n}") for n in sorted(pauses) if n <= total}
    agent = shell_agent(
        *(f"{WORK}; {held[n].wait}" if n in held else WORK for n in range(1, total + 2))
    )
    editor = open_editor(folder)
    editor.start(agent, maxTurns=turns, maxIterations=rounds)
    for number, gate in held.items():
        gate.reached()
        paused = editor.request("ralph/pause")
        assert (paused["state"], paused["round"]) == ("paused", number)
        editor.request("ralph/resume")
    last = editor.status(state="budget_limited")
    assert (last["round"], last["turn"], last["iteration"]) == (total, turns, rounds)
    with pytest.raises(ErrorReply, match=f"--max-turns {turns + 1}"):
        editor.request("ralph/resume")
    assert agent.calls == list(range(1, total + 1))
    editor.close()


@given(st.lists(st.none() | st.integers(0, 10**6)), st.integers(0, 10**6), st.floats(0, 2))
def test_the_allowance_adds_up(calls, cap, grace):
    spend, budget = Spend(), Budget(output_tokens=cap, grace=grace)
    for tokens in calls:
        spend = spend.plus(Usage(output_tokens=tokens))
    known = [tokens for tokens in calls if tokens is not None]
    assert spend.output_tokens == (sum(known) if known else None)
    assert spend.dollars is None
    assert bool(exhausted(budget, spend)) == (0 < cap <= sum(known))
    assert not runaway(budget, spend) or exhausted(budget, spend)
    assert not runaway(Budget(output_tokens=cap, grace=None), spend)


def test_the_token_cap_is_read_between_rounds(calc, scripted):
    model = scripted(default=Say("Working.", output_tokens=350))
    status = calc.play(model, QUICK, budget={"outputTokens": 1000})
    assert (*ending(status), status.round) == ("budget_limited", "tokens", 3)
    assert (status.spend.output_tokens, status.spend.dollars) == (1050, None)
    with pytest.raises(Refusal, match="--output-tokens"):
        calc.resume(maxTurns=9)
    assert calc.resume(budget={"outputTokens": 1400}).round == 4


def test_hours_never_cut_off_a_call(calc, shell_agent):
    status = calc.play(
        shell_agent(f"sleep 5; {WORK}"), budget={"hours": "5s"}, maxTurns="unlimited"
    )
    assert (*ending(status), status.round) == ("budget_limited", "hours", 1)
    assert calc.read("notes.txt") == "1\n"


@pytest.mark.parametrize(("grace", "spent"), [(0.1, 1200), (None, 2010)])
def test_a_runaway_call_is_cut_off_past_the_grace(calc, scripted, grace, spent):
    model = scripted(*[Say(tool="list_files", output_tokens=100)] * 20, Say("Done looking."))
    status = calc.play(model, QUICK, budget={"outputTokens": 1000, "grace": grace})
    assert (*ending(status), status.round) == ("budget_limited", "tokens", 1)
    assert status.spend.output_tokens == spent


def test_a_fix_made_before_the_cut_still_completes(calc, scripted):
    fix = use("write_file", path="calc.py", content="a + b")
    model = scripted(fix, default=Say(tool="list_files", output_tokens=900))
    assert calc.play(model, QUICK, budget={"outputTokens": 1000}).verified


def test_spend_survives_a_crash(calc, scripted, open_editor):
    hold = Hold()
    model = scripted(*[DOLLAR] * 4, hold, default=DOLLAR)
    editor = open_editor()
    editor.start(model, QUICK, **priced(model), budget={"dollars": 5}, maxIterations=20)
    assert hold.reached.wait(90)
    editor.process.kill()
    editor.close()
    assert calc.status().summary.endswith("$4/$5")
    status = calc.resume()
    assert (*ending(status), status.spend.dollars) == ("budget_limited", "dollars", 5)
    assert status.round == 6


def test_an_unknown_cost_is_not_shown_as_zero(calc, scripted):
    status = calc.play(scripted(claim()))
    assert status.spend.dollars is None
    assert "$" not in status.summary


def test_unlimited_turns_need_a_cap_that_can_be_measured(calc, shell_agent, scripted):
    with pytest.raises(Refusal, match="--hours"):
        calc.play(shell_agent(WORK), maxTurns="unlimited")
    assert calc.play(scripted(claim()), maxTurns="unlimited").state == "complete"
