import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_server.host.lint import problems
from ralph_server.host.taskfiles.task_file import parse_plan

FAULTY = {
    "Budget.YML": (
        "budget:\n  hours: 2 weeks\n  tokens: 500000\n  dolars: 3\n",
        {2: "hours", 3: "MILLIONS", 4: "Did you mean dollars?"},
    ),
    "ralph-server.toml": (
        'max_turn = 3\npermissions = "auto"\nflow = "rlar"\n[budget]\nhours = -1\n',
        {1: "Did you mean maxTurns?", 2: "may not set", 5: "budget.hours"},
    ),
    "PRD.json": (
        '{"userStories": [\n'
        '{"id": "A", "title": "a", "dependsOn": ["A"]},\n'
        '{"id": "A", "title": "b"},\n'
        '{"id": "C", "title": "c",\n'
        ' "dependsOn": ["Z"],\n'
        ' "pases": true}]}',
        {2: "cycle", 3: "already used", 5: "depends on Z", 6: "Did you mean passes?"},
    ),
}


@pytest.mark.parametrize("name", FAULTY)
def test_every_problem_is_reported_at_once_on_its_line(name):
    text, expected = FAULTY[name]
    found = problems(name, text)
    assert [problem.line for problem in found] == list(expected)
    assert all(expected[problem.line] in problem.cause for problem in found)


def test_a_slip_in_a_plans_key_is_reported_but_stops_no_run():
    text = '{"userStories": [{"title": "a", "prority": 1, "subtasks": [], "estimated_hours": 2}]}'
    assert [problem.cause for problem in problems("prd.json", text)] == [
        "unknown key prority. Did you mean priority?"
    ]
    assert len(parse_plan("prd.json", text).items) == 1


def test_a_slip_in_the_lists_own_key_is_reported():
    (problem,) = problems("prd.json", '{"userStorys": [{"title": "a"}]}')
    assert "Did you mean userStories?" in problem.cause


@pytest.mark.parametrize(("name", "text"), [("package.json", "{"), ("budget.yaml", "\n")])
def test_other_files_and_blank_ones_have_no_problems(name, text):
    assert problems(name, text) == []


KEYSTROKES = [*"[]{}\"':,=\n\r\t&*!%|>\\#.-\0\ud800\x85\ufeff", '"\\U99999999"', "nan", "9" * 5000]


@settings(max_examples=400)
@given(
    st.sampled_from(list(FAULTY)),
    st.lists(st.tuples(st.integers(0, 170), st.integers(0, 9), st.sampled_from(KEYSTROKES))),
)
def test_whatever_is_typed_gives_problems_inside_the_file(name, edits):
    text = FAULTY[name][0]
    for start, length, typed in edits[:3]:
        text = text[:start] + typed + text[start + length :]
    last = text.count("\n") + text.count("\r") + 1
    assert all(1 <= problem.line <= last for problem in problems(name, text))
