import json

import pytest

from ralph_server.core.errors import FileProblem
from ralph_server.host.taskfiles.plans import parse_plan


def prd(*stories, key="userStories"):
    """One story a line, from line 2."""
    return f'{{"{key}": [\n' + ",\n".join(map(json.dumps, stories)) + "\n]}"


def only(**fields):
    (item,) = parse_plan("prd.json", prd({"title": "Cart", **fields})).items
    return item


def test_stories_go_by_priority_once_their_dependencies_are_done():
    plan = parse_plan(
        "prd.json",
        prd(
            {"id": "A", "title": "Pay", "priority": 1, "passes": False, "dependsOn": [3]},
            {"id": "B", "title": "Docs", "passes": False},
            {"id": 3, "title": "Cart", "priority": "low", "verify": "make cart"},
        ),
    )
    item = plan.next_item()
    assert (item.id, item.line, item.check) == ("3", 4, "make cart")
    assert plan.next_item(blocked=["3"]).id == "B"


def test_the_agent_is_told_every_field_but_the_tick():
    item = only(acceptanceCriteria=["Adds", "Removes"], notes="", passes=False, owner={"a": 1})
    assert item.text == 'title: Cart\nacceptanceCriteria:\n- Adds\n- Removes\nowner: {"a": 1}'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("work.json", prd({"title": "Cart", "completed": False}, key="tasks")),
        ("stdin", prd({"title": "Cart"})),
        ("PRD.JSON", prd({"Title": "Cart"}, key="user_stories")),
        ("features.json", '[{"description": "Cart", "passes": false}]'),
    ],
)
def test_a_plan_is_told_by_its_content(name, text):
    assert [(item.id, item.done) for item in parse_plan(name, text).items] == [("cart", False)]


@pytest.mark.parametrize(
    "text", ['{"goal": "Fix it"}', '{"tasks": {"dev": "deno run"}}', '{"tasks": [{"label": "a"}]}']
)
def test_other_json_is_a_prompt(text):
    assert parse_plan("notes.json", text) is None


@pytest.mark.parametrize(
    ("fields", "done"),
    [
        *(({"passes": value}, False) for value in (False, "false", "No", 0, None, "")),
        *(({"passes": value}, True) for value in (True, "TRUE", "yes", 1)),
        ({"status": "done"}, True),
        ({"status": "done", "passes": False}, False),
    ],
)
def test_ticks_as_people_write_them(fields, done):
    assert only(**fields).done is done


@pytest.mark.parametrize(
    ("written", "priority"), [(0, 0), ("2", 2), (1.5, 1.5), ("P1", 1), ("High", 1), (None, None)]
)
def test_priorities(written, priority):
    assert only(priority=written).priority == priority


A, B = {"id": "A", "title": "a"}, {"id": "B", "title": "b"}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (prd(A, A), 3, "id A is already used on line 2"),
        (prd(A, B | {"dependsOn": ["Z"]}), 3, "depends on Z"),
        (prd(A | {"dependsOn": "B"}, B | {"dependsOn": ["A"]}), 2, "A → B → A"),
        (prd(A, B | {"passes": "almost"}), 3, "true or false"),
        (prd(A | {"passes": True, "completed": False}), 2, "disagree"),
        (prd(A | {"priority": "soon"}), 2, "priority should be"),
        (prd(A | {"verify": 5}), 2, "shell command"),
        (prd(A, "b"), 3, "should be an object"),
        (prd({"passes": False}), 2, "title"),
        (prd(), 1, "list of items"),
        ('{"tasks": [{"title": "a"}],\n"userStories": [{"title": "b"}]}', 2, "second list"),
        ('{"tasks": [{"title": "a", "passes": true,\n"passes": false}]}', 2, "twice"),
        ('{"tasks": [\n{"title": "a"},\n]}', 2, "remove the comma"),
        ('{"tasks": [\n{"title": “a”}]}', 2, "straight double quotes"),
        ('{"tasks": [\n{"title": "a"}\n\n', 2, "ends before"),
        (f"```json\n{prd(A)}\n```", 1, "code fence"),
        (prd(A) + "\n}", 4, "after the end"),
        ("[" * 500_000, 1, "20 levels"),
        (prd(*[{"title": "a"}] * 2001), 2002, "2000 items"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_broken_plan_is_refused_with_its_line_and_cause(text, line, cause):
    with pytest.raises(FileProblem, match=rf"prd\.json:{line}: .*{cause}"):
        parse_plan("prd.json", text)
